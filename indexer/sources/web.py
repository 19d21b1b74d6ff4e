"""HTTP for many files at once: a limit for each host, time-outs, and retries of what may pass."""

import asyncio
import atexit
import email.utils
import functools
import io
import math
import os
import re
import resource
import socket
import string
import tempfile
import threading
import time
import urllib.request
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from http.client import responses
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import quote

import aiohttp
from yarl import URL

from detector.common.errors import ImageError, TextualityError, cause
from detector.common.urls import public
from detector.decoding.formats import check_bytes
from indexer.sources.spool import LARGEST_IN_MEMORY, Spool

T = TypeVar("T")

CONNECTIONS, GENTLE_CONNECTIONS = 32, 4
"""Requests at once to one host; to one that renders each image, as IIIF servers do."""
LONGEST_SILENCE, SHORTEST_SILENCE = 30.0, 5.0
"""The seconds that a request may go without a byte: at any host, and at one known to be quick."""
LONGEST_RETRY_AFTER = 60.0
_ATTEMPTS, _THROTTLED_ATTEMPTS, _BACKOFF = 3, 8, 0.25
_KNOWN_AFTER, _OVERDUE_PER_CONNECTION, _GIVE_UP_AFTER = 20, 4, 90.0
_LEAST_BYTES_A_SECOND, _BLOCK, _SHORT_JUMP = 1000, 2**18, 2**20
_PASSING = {408, 425, 429, 500, 502, 503, 504}


class _PassingError(OSError):
    """Worth another attempt, after `wait` seconds if the server says so."""

    def __init__(self, message: str, wait: float | None = None, throttled: bool = False) -> None:
        super().__init__(message)
        self.wait, self.throttled = wait, throttled


class _Host:
    """How many requests a host gets at once, and what its answers so far let us expect."""

    def __init__(self, gentle: bool) -> None:
        self._gentle, most = gentle, _connections()
        self._most = self._limit = min(most, GENTLE_CONNECTIONS) if gentle else most
        self.slots = asyncio.Semaphore(self._most)
        self.answers = self.overdue = 0
        self._typical = self._slowest = self._resumes = 0.0
        self._failing_since = math.inf
        self._refusal, self._floor = "", 1

    @property
    def silence(self) -> float:
        if self._gentle or self.answers < _KNOWN_AFTER:
            return LONGEST_SILENCE
        return min(LONGEST_SILENCE, max(SHORTEST_SILENCE, 4 * self._slowest))

    def is_overdue(self, seconds: float) -> bool:
        """Whether a request this silent should leave its slot, so that stalls hold up nothing."""
        has_room = not self._gentle and self.overdue < _OVERDUE_PER_CONNECTION * self._limit
        return has_room and self.answers >= _KNOWN_AFTER and seconds > 3 * self._typical

    async def turn(self) -> None:
        """Waits out a pause that the host asked for. Raises if it is not worth asking now."""
        while (left := self._resumes - time.monotonic()) > 0:
            if self._refusal:
                raise OSError(self._refusal)
            await asyncio.sleep(left)
        self._refusal = ""

    def answered(self, seconds: float) -> None:
        self.answers += 1
        self._typical += (seconds - self._typical) / min(self.answers, 100)
        self._slowest, self._failing_since = max(self._slowest, seconds), math.inf
        if self._limit < self._most and not self.answers % (4 * self._limit):
            self._limit += 1
            self.slots.release()

    def failed(self, error: OSError, pause: float = 0) -> None:
        """Notes a silence or a 429. A host that gives nothing else for long is left alone."""
        now = time.monotonic()
        self._failing_since = min(self._failing_since, now)
        if pause > LONGEST_RETRY_AFTER or now - self._failing_since > _GIVE_UP_AFTER:
            self._refusal = f"not asked, as its host keeps failing: {error}"
            self._failing_since, pause = math.inf, max(pause, _GIVE_UP_AFTER)
        if now >= self._resumes:
            self._floor = max(1, self._limit // 2)
        self._resumes = max(self._resumes, now + pause)

    def narrow(self) -> bool:
        """Whether the caller's slot is withdrawn. One pause takes at most half of them."""
        withdrawn = self._limit > self._floor
        self._limit -= withdrawn
        return withdrawn


def _connections() -> int:
    text = os.environ.get("TEXTUALITY_CONNECTIONS") or str(CONNECTIONS)
    if not text.isdecimal() or not int(text):
        raise TextualityError(f"TEXTUALITY_CONNECTIONS must be a number from 1 up, not {text}.")
    return int(text)


class _Clock:
    """When a request began, and when and how much it last received."""

    def __init__(self) -> None:
        self.began = self.heard = time.monotonic()
        self.received = 0

    def hear(self, count: int) -> None:
        self.heard, self.received = time.monotonic(), self.received + count

    def check(self, silence: float) -> None:
        now = time.monotonic()
        if now - self.heard > silence:
            raise TimeoutError(f"timed out: the server sent nothing for {silence:.0f} s")
        if now - self.began > 2 * LONGEST_SILENCE + self.received / _LEAST_BYTES_A_SECOND:
            raise TimeoutError("timed out: the server sends too slowly")


_Consume = Callable[[aiohttp.ClientResponse, _Clock], Awaitable[T]]


class _Client:
    """One session on an event loop in a thread of its own, for callers in any thread."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(ThreadPoolExecutor(64))  # Names are resolved there.
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        self._host = functools.lru_cache(10_000)(lambda origin, gentle: _Host(gentle))
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._sockets = asyncio.Semaphore(min(512, files // 2) if files > 0 else 512)
        self._session = self.start(self._open_session()).result()
        atexit.register(self._close, os.getpid())

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    def _close(self, owner: int) -> None:
        if owner == os.getpid():
            self.start(self._session.close()).result()

    async def _open_session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=2),
            timeout=aiohttp.ClientTimeout(),
            headers={"User-Agent": "textuality"},
            cookie_jar=aiohttp.DummyCookieJar(),
            # It costs two hand-overs to a thread for each request.
            trust_env=bool(urllib.request.getproxies()),
            requote_redirect_url=False,
            read_bufsize=_BLOCK,
            max_field_size=2**16,
        )

    async def get(
        self, address: str, consume: _Consume[T], headers: dict[str, str], gentle: bool = False
    ) -> T:
        """Returns what `consume` makes of a successful response."""
        url = _as_typed(address)
        host, attempt = self._host((url.raw_host, url.port), gentle), 0
        while True:
            attempt += 1
            try:
                return await self._attempt(host, url, consume, headers, _BACKOFF * 2**attempt)
            except _PassingError as error:
                wait = _BACKOFF * 2**attempt if error.wait is None else error.wait
                most = _THROTTLED_ATTEMPTS if error.throttled else _ATTEMPTS
                if attempt >= most or wait > LONGEST_RETRY_AFTER:
                    raise OSError(str(error)) from error
            await asyncio.sleep(wait)

    async def _attempt(
        self, host: _Host, url: URL, consume: _Consume[T], headers: dict[str, str], backoff: float
    ) -> T:
        await host.slots.acquire()
        has_slot, overdue = True, False
        try:
            await host.turn()
            async with self._sockets:
                clock = _Clock()
                request = asyncio.create_task(self._request(host, url, consume, headers, clock))
                try:
                    while not (await asyncio.wait([request], timeout=0.25))[0]:
                        clock.check(host.silence)
                        if has_slot and host.is_overdue(time.monotonic() - clock.heard):
                            has_slot, overdue, host.overdue = False, True, host.overdue + 1
                            host.slots.release()
                finally:
                    request.cancel()
                return request.result()
        except TimeoutError as error:
            host.failed(error)
            raise
        except _PassingError as error:
            if error.throttled:
                host.failed(error, backoff if error.wait is None else error.wait)
                has_slot = has_slot and not host.narrow()
            raise
        finally:
            host.overdue -= overdue
            if has_slot:
                host.slots.release()

    async def _request(
        self, host: _Host, url: URL, consume: _Consume[T], headers: dict[str, str], clock: _Clock
    ) -> T:
        if host.answers < 3:
            # Most hosts of a crawled list are asked once, and their sockets would pile up.
            headers = headers | {"Connection": "close"}
        try:
            response = await self._session.get(url, headers=headers)
            try:
                if response.status != 429:
                    host.answered(time.monotonic() - clock.began)
                clock.hear(0)
                if response.status >= 300:
                    raise _refusal(response, str(url))
                return await consume(response, clock)
            except BaseException:
                response.close()
                raise
        except (aiohttp.ClientError, ValueError) as error:
            raise _explained(error) from None


_clients: dict[int, _Client] = {}
_starting = threading.Lock()


def _client() -> _Client:
    """Returns this process's client. A forked process cannot use its parent's thread."""
    with _starting:
        if os.getpid() not in _clients:
            _clients[os.getpid()] = _Client()
        return _clients[os.getpid()]


def _as_typed(address: str) -> URL:
    """Escapes only what cannot be sent at all, since a signature covers the rest byte for byte."""
    try:
        origin, rest = re.split(r"(?<=[^/:])(?=[/?#]|$)", address, maxsplit=1)
        url = URL(
            str(URL(origin)) + quote(rest, string.punctuation, errors="surrogateescape"),
            encoded=True,
        )
        if not url.raw_host or not url.port:
            raise ValueError
    except ValueError:
        raise ImageError("not a valid URL") from None
    return url


def _refusal(response: aiohttp.ClientResponse, address: str) -> Exception:
    status = response.status
    message = f"HTTP {status} {responses.get(status, '')}".strip()
    if status in _PASSING:
        wait = _retry_after(response.headers.get("Retry-After", ""))
        message += f", retry after {wait:,.0f} s" if wait else ""
        return _PassingError(message, wait, throttled=status == 429)
    if status in (400, 401, 403) and public(address) != address:
        return OSError(f"{message}: its signature or password is wrong or has expired")
    return OSError(message) if status >= 500 or status == 407 else ImageError(message)


def _retry_after(value: str) -> float | None:
    """Returns the seconds that a Retry-After header asks for, as a number or as a date."""
    if value.isdecimal():
        return float(value)
    try:
        return max(0, email.utils.parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None


def _explained(error: Exception) -> Exception:
    """Returns the error in our words, since aiohttp's own quote the URL with its secrets."""
    if isinstance(error, aiohttp.ClientConnectorError):
        if isinstance(reason := error.os_error, socket.gaierror):
            return OSError(f"the host name {error.host} cannot be resolved")
        plain = reason.errno and not isinstance(error, aiohttp.ClientSSLError)
        words = os.strerror(reason.errno or 0) if plain else cause(reason)
        return OSError(f"cannot connect to {error.host}:{error.port}: {words}")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return OSError(f"the proxy answered HTTP {error.status}")
    if isinstance(error, aiohttp.TooManyRedirects):
        return ImageError("too many redirects")
    if isinstance(error, ValueError | aiohttp.RedirectClientError):
        return ImageError("not a valid URL, or redirected to one that is not")
    return _PassingError("the connection broke before the answer was whole")


async def _body(response: aiohttp.ClientResponse, clock: _Clock) -> bytes | Spool:
    check_bytes(response.content_length or 0)
    blocks, spool = [], None
    async for block in response.content.iter_any():
        blocks.append(block)
        clock.hear(len(block))
        check_bytes(clock.received)
        if clock.received - len(spool or b"") > LARGEST_IN_MEMORY:
            spool = spool or Spool([])
            spool.extend(blocks)
            blocks = []
    if not spool:
        return b"".join(blocks)
    spool.extend(blocks)
    return spool


def fetch(address: str, *, gentle: bool = False) -> Future[bytes | Spool]:
    """Starts a download, and returns the future of its bytes or, if large, their temporary file.

    It fails with `OSError` for what may pass by the next run, and `ImageError` for what will not.
    """
    client = _client()
    return client.start(client.get(address, _body, {}, gentle))


def download(address: str) -> bytes:
    """Returns the bytes at a URL."""
    data = fetch(address).result()
    return data if isinstance(data, bytes) else Path(data).read_bytes()


class WebFile(io.RawIOBase):
    """A file on the web, read with one request for as long as it is read from front to back.

    A jump, or a broken connection, asks for a range. If the server knows no ranges, the file is
    copied to a temporary one.
    """

    def __init__(self, address: str) -> None:
        self._address, self._client = address, _client()
        self._response: aiohttp.ClientResponse | None = None
        self._copy: IO[bytes] | None = None
        self._position = self._received = 0
        response = self._ask({})
        self._size = None if "Content-Encoding" in response.headers else response.content_length

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            offset += self._keep_copy() if self._size is None else self._size
        elif whence == os.SEEK_CUR:
            offset += self._position
        if offset < 0:
            raise OSError(22, "Invalid argument")
        self._position = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                data = self._read(len(buffer))
                break
            except _PassingError as error:
                self._hang_up()
                if attempt == _ATTEMPTS:
                    raise OSError(str(error)) from error
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._hang_up()
        if self._copy:
            self._copy.close()
        super().close()

    def _read(self, count: int) -> bytes:
        if self._size is not None and self._position >= self._size:
            return b""
        gap = self._position - self._received
        if not self._copy and not (self._response and 0 <= gap <= _SHORT_JUMP):
            self._jump()
        if self._copy:
            self._copy.seek(self._position)
            return self._copy.read(count)
        while self._received < self._position and self._next(self._position - self._received):
            pass
        return self._next(count)

    def _jump(self) -> None:
        if self._size is not None:
            response = self._ask({"Range": f"bytes={self._position}-"})
            if response.status == 206:
                self._received = self._position
                return
        self._keep_copy()

    def _keep_copy(self) -> int:
        """Downloads the whole file, and returns its size."""
        if self._received or not self._response:
            self._ask({})
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        while block := self._next(_BLOCK):
            copy.write(block)
        self._copy, self._size = copy, copy.tell()
        return self._size

    def _ask(self, headers: dict[str, str]) -> aiohttp.ClientResponse:
        async def unread(response: aiohttp.ClientResponse, _: _Clock) -> aiohttp.ClientResponse:
            return response

        self._hang_up()
        request = self._client.get(self._address, unread, headers | {"Accept-Encoding": "identity"})
        self._response, self._received = self._client.start(request).result(), 0
        return self._response

    def _next(self, count: int) -> bytes:
        assert self._response
        read = asyncio.wait_for(self._response.content.read(count), LONGEST_SILENCE)
        try:
            data = self._client.start(read).result()
        except TimeoutError:
            raise _PassingError("timed out: the server stopped sending") from None
        except aiohttp.ClientError as error:
            raise _explained(error) from None
        self._received += len(data)
        return data

    def _hang_up(self) -> None:
        if self._response:
            self._client.loop.call_soon_threadsafe(self._response.close)
            self._response = None
