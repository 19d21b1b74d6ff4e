"""Clients that are slow, too many, or gone."""

import os
import signal
import socket
from contextlib import ExitStack, contextmanager

import psutil

from benchmarks.common import eventually, serving
from tests.helpers import SAMPLES

MEME = (SAMPLES / "meme.jpg").read_bytes()


def send(stack, service, request):
    connection = socket.create_connection(("127.0.0.1", service.base_url.port))
    stack.enter_context(connection).sendall(request)


def post(length):
    return b"POST /detect HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % length


def queued(service, count):
    eventually(lambda: f"textuality_queued {count}.0" in service.get("/metrics").text)


@contextmanager
def frozen_workers(service):
    workers = psutil.Process(service.process.pid).children()
    try:
        for worker in workers:
            os.kill(worker.pid, signal.SIGSTOP)
        yield
    finally:
        for worker in workers:
            os.kill(worker.pid, signal.SIGCONT)


def test_slow_uploads_hold_no_place(service):
    with ExitStack() as stack:
        for _ in range(20):
            send(stack, service, post(99) + b"slow")
        assert service.post("/detect", content=MEME).is_success
        queued(service, 0)


def test_a_full_queue_answers_503_and_drops_those_who_leave(service):
    with frozen_workers(service):
        with ExitStack() as stack:
            for _ in range(4):
                send(stack, service, post(len(MEME)) + MEME)
                send(
                    stack,
                    service,
                    b"GET /images/1/lines?explain=1 HTTP/1.1\r\nHost: localhost\r\n\r\n",
                )
            queued(service, 8)
            refused = service.post("/detect", content=MEME)
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
            for path in ("/search", "/images/1/file"):
                assert service.get(path).is_success
        # Only the two that a worker was given already are left, and no worker has run since.
        queued(service, 2)
        eventually(lambda: service.log.read_text().count('"status": 499') >= 6)
    queued(service, 0)


def test_a_stop_does_not_wait_for_work_whose_client_has_left(tmp_path):
    options = "--create", "--workers", 1, "--index", tmp_path / "index"
    with serving(tmp_path / "log", *options) as client, ExitStack() as stack:
        assert client.post("/uploads", content=MEME).is_success
        family = psutil.Process(client.process.pid)
        max(family.children(), key=lambda child: child.memory_info().rss).suspend()
        send(stack, client, post(len(MEME)) + MEME)
        queued(client, 1)
    assert client.process.returncode == 0
    assert '"error"' not in (tmp_path / "log").read_text()
