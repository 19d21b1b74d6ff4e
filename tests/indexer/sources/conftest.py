import http.server
import re
import sys
import threading
from contextlib import suppress

import fsspec
import pytest
from moto.server import ThreadedMotoServer

from tests.helpers import free_port


@pytest.fixture
def database_url():
    """Sources are the same for each kind of catalog."""


class Site(http.server.ThreadingHTTPServer):
    """`pages` maps a path to bytes, or to a function that is given the handler."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.requests, self.ranges = {}, [], True
        self.closing = threading.Event()
        self.origin = f"http://127.0.0.1:{self.server_port}"

    def add(self, path, page):
        self.pages[path] = page
        return self.origin + path

    def handle_error(self, *arguments):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*arguments)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        page = self.server.pages.get(self.path.partition("?")[0])
        if callable(page):
            page(self)
        elif page is None:
            self.answer(404)
        elif self.server.ranges and (start := re.search(r"\d+", self.headers.get("Range", ""))):
            self.answer(206, page[int(start[0]) :])
        else:
            self.answer(200, page)

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def s3_port(monkeypatch):
    port = free_port()
    settings = {
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": "dummy",
        "EC2_METADATA_DISABLED": "true",
        "ENDPOINT_URL": f"http://127.0.0.1:{port}",
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    return port


@pytest.fixture
def bucket(s3_port):
    server = ThreadedMotoServer("127.0.0.1", s3_port, verbose=False)
    server.start()
    system = fsspec.filesystem("s3", skip_instance_cache=True)
    system.mkdir("photos")
    yield system
    system.rm("photos", recursive=True)
    server.stop()
