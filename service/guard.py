"""Who may ask: with a token, whoever has it; without, this machine's own pages and programs."""

import hashlib
import hmac
import ipaddress
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, unquote, unquote_plus, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from detector.common.errors import TextualityError
from service.errors import refusal

_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "X-Frame-Options": "DENY",
    # An <img> on another site sends no Origin.
    "Cross-Origin-Resource-Policy": "same-origin",
}
# A IIIF manifest paints its canvases with the files or their thumbnails.
_SHARED_PATHS = re.compile(r"/annotations|/iiif/.*|/images/\d+/(file|thumbnail)")
_SIGN_IN = (Path(__file__).parent / "web" / "sign-in.html").read_text("utf-8")
_SIGN_IN_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'"
_LONGEST_FORM = 4096


@dataclass(frozen=True)
class Access:
    token: str | None = None
    origins: tuple[str, ...] = ()
    """Sites whose pages may fetch annotations and IIIF answers, with the token if there is one."""


def origin_of(url: str) -> str:
    """Returns a site's address as browsers write it in an Origin header."""
    try:
        parts = urlsplit(url.strip())
        usual, port = {"http": 80, "https": 443}[parts.scheme], parts.port
        host = (parts.hostname or "").encode("idna").decode()
    except (ValueError, KeyError):
        host = ""
    if not host or "*" in host:
        raise TextualityError(f"An origin is one site, such as https://viewer.example, not {url}")
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, usual) else f":{port}")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _is_local(request: Request, origins: tuple[str, ...]) -> bool:
    host = request.headers.get("host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    return is_loopback(name) and request.headers.get("origin") in (None, f"http://{host}", *origins)


def _path(scope: Scope) -> str:
    return str(scope["path"].removeprefix(scope.get("root_path", "")))


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


async def _typed_token(request: Request) -> str:
    declared = request.headers.get("content-length", "")
    if not declared.isdecimal() or int(declared) > _LONGEST_FORM:
        return ""
    return parse_qs((await request.body()).decode(errors="replace")).get("token", [""])[0].strip()


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._token, self._origins = app, access.token, access.origins
        self._pass = hashlib.sha256(f"cookie:{access.token}".encode()).hexdigest()
        # Cookies ignore ports, so two services on one host need two names.
        self._cookie = "textuality-" + hashlib.sha256(self._pass.encode()).hexdigest()[:8]
        self._sharing = CORSMiddleware(
            self._checked, access.origins, allow_headers=["Authorization"], allow_credentials=True
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        shared, headers = self._shares(scope), _HEADERS
        referrer = Headers(scope=scope).get("referer", "")
        if shared and referrer.startswith(tuple(f"{origin}/" for origin in self._origins)):
            headers = headers | {"Cross-Origin-Resource-Policy": "cross-origin"}

        async def protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
                if shared:
                    MutableHeaders(scope=message).add_vary_header("Referer")
            await send(message)

        await (self._sharing if shared else self._checked)(scope, receive, protected)

    def _shares(self, scope: Scope) -> bool:
        reads = scope["method"] in ("GET", "HEAD", "OPTIONS")
        return bool(self._origins and reads and _SHARED_PATHS.fullmatch(_path(scope)))

    async def _checked(self, scope: Scope, receive: Receive, send: Send) -> None:
        early = await self._early_answer(Request(scope, receive))
        await (early or self._app)(scope, receive, send)

    async def _early_answer(self, request: Request) -> Response | None:
        if not self._token:
            local = _is_local(request, self._origins if self._shares(request.scope) else ())
            return None if local else refusal(403, "A foreign Host or Origin is refused.")
        if _path(request.scope) == "/":
            return await self._sign_in(request, self._token)
        if _path(request.scope) == "/healthz" or self._is_known(request, self._token):
            return None
        message = "Send the token as `Authorization: Bearer TOKEN`, or open the web page."
        return refusal(401, message, {"WWW-Authenticate": "Bearer"})

    def _is_known(self, request: Request, token: str) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        site = request.headers.get("sec-fetch-site", "same-origin")
        own_page = request.method == "GET" or site == "same-origin"
        return (scheme.lower() == "bearer" and _same(bearer, token)) or (
            own_page and _same(request.cookies.get(self._cookie, ""), self._pass)
        )

    async def _sign_in(self, request: Request, token: str) -> Response | None:
        """Trades the token, from the link or the form, for a cookie. The rest of the link stays."""
        pairs = request.scope["query_string"].decode(errors="replace").split("&")
        linked = [pair.removeprefix("token=") for pair in pairs if pair.startswith("token=")]
        # A link that was typed has its "+" for itself, and one that was encoded for a space.
        given = [decode(text) for text in linked for decode in (unquote, unquote_plus)]
        if request.method == "POST":
            given.append(await _typed_token(request))
        known = self._is_known(request, token)
        if known and not given:
            return None
        if not known and not any(_same(text, token) for text in given):
            headers = {"WWW-Authenticate": "Bearer", "Content-Security-Policy": _SIGN_IN_POLICY}
            return HTMLResponse(
                _SIGN_IN.replace(" hidden", "") if given else _SIGN_IN, 401, headers
            )
        view = "&".join(pair for pair in pairs if not pair.startswith("token="))
        response = RedirectResponse(f"./?{view}".removesuffix("?"), 303)
        # Without a path, the cookie goes no further than the prefix that a proxy serves us under.
        secure = request.scope["scheme"] == "https"
        response.set_cookie(self._cookie, self._pass, path=None, secure=secure, httponly=True)
        return response
