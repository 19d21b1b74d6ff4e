"""Who may ask: with a token, whoever has it; without, this machine's own pages and programs."""

import hashlib
import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.errors import refusal

_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "X-Frame-Options": "DENY",
    # An <img> on another site sends no Origin.
    "Cross-Origin-Resource-Policy": "same-origin",
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _is_local(request: Request) -> bool:
    host = request.headers.get("host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    return is_loopback(name) and request.headers.get("origin") in (None, f"http://{host}")


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token
        self._pass = hashlib.sha256(f"cookie:{token}".encode()).hexdigest()
        # Cookies ignore ports, so two services on one host need two names.
        self._cookie = "textuality-" + hashlib.sha256(self._pass.encode()).hexdigest()[:8]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        early = self._early_answer(Request(scope)) if scope["type"] == "http" else None
        await (early or self._app)(scope, receive, protected)

    def _early_answer(self, request: Request) -> Response | None:
        if not self._token:
            return (
                None if _is_local(request) else refusal(403, "A foreign Host or Origin is refused.")
            )
        path = request.scope["path"]
        if path == "/" and _same(request.query_params.get("token", ""), self._token):
            response = RedirectResponse("./", 303)
            response.set_cookie(self._cookie, self._pass, httponly=True, samesite="lax")
            return response
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        own_page = request.method == "GET" or request.headers.get("sec-fetch-site") in (
            None,
            "same-origin",
        )
        if (
            path == "/healthz"
            or (scheme.lower() == "bearer" and _same(bearer, self._token))
            or (own_page and _same(request.cookies.get(self._cookie, ""), self._pass))
        ):
            return None
        message = "Send the token as `Authorization: Bearer TOKEN`, or open /?token=TOKEN."
        return refusal(401, message, {"WWW-Authenticate": "Bearer"})
