"""The app: its routes, its page, and what every request passes through."""

from importlib import metadata
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from service import errors
from service.context import Context
from service.guard import Guard
from service.observability import Metrics, Observer
from service.routes import detection, images, search, spotting, status

_WEB = Path(__file__).parent / "web"
_PAGE_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; frame-ancestors 'none'"
)


def create_app(context: Context, token: str | None = None) -> FastAPI:
    # FastAPI's own /docs would run a script from the internet beside the user's photos.
    app: FastAPI = FastAPIOffline(
        title="Textuality",
        version=metadata.version("textuality"),
        redoc_url=None,
        responses=errors.RESPONSES,
    )
    app.state.context, app.state.metrics = context, Metrics()
    for routes in (search, detection, spotting, images, status):
        app.include_router(routes.router)
    app.mount("/web", StaticFiles(directory=_WEB))

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(_WEB / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})

    errors.install(app)
    app.add_middleware(Guard, token=token)
    app.add_middleware(Observer, metrics=app.state.metrics)
    return app
