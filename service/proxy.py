"""Takes a proxy's word for the scheme and the path prefix that its client sees."""

import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

_PREFIX = re.compile(r"(/[\w~-][\w.~-]*)+", re.ASCII)


class Forwarded:
    """Anyone may send these headers: they change only the links in the sender's own answer."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            if headers.get("x-forwarded-proto") == "https":
                scope["scheme"] = "https"
            if _PREFIX.fullmatch(prefix := headers.get("x-forwarded-prefix", "").rstrip("/")):
                scope["root_path"], scope["path"] = prefix, prefix + scope["path"]
        await self._app(scope, receive, send)
