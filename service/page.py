"""Serves the web page and its files."""

from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_WEB = Path(__file__).parent / "web"
# The hash is that of the one style sheet which OpenSeadragon writes into the page.
_POLICY = (
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'; "
    "style-src 'self' 'sha256-9xTiqzfwFaL2SGb1rmr8gysEwVVjIvqWAgmZgqFqpEE='"
)
# A browser that kept some modules over an upgrade would mix two versions.
_ALWAYS_ASK = {"Cache-Control": "no-cache"}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_ALWAYS_ASK)
        return response


def _page() -> str:
    """Returns the page with its first screen's modules named, to be fetched in one round."""
    modules = sorted([*_WEB.glob("*.js"), *_WEB.glob("grid/*.js")])
    links = "".join(
        f'  <link rel="modulepreload" href="web/{path.relative_to(_WEB)}">\n' for path in modules
    )
    return (_WEB / "index.html").read_text("utf-8").replace("</head>", f"{links}</head>")


def install(app: FastAPI) -> None:
    app.mount("/web", _Files(directory=_WEB))
    text = _page()

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(text, headers=_ALWAYS_ASK | {"Content-Security-Policy": _POLICY})
