"""Running the app: listen first, index in the background, and stop cleanly on a signal."""

import logging
import signal
import socket
import threading
from contextlib import nullcontext, suppress

import uvicorn

from detector.common.errors import TextualityError, cause
from indexer import search
from indexer.tasks import warm_up
from service.app import create_app
from service.context import Context
from service.guard import Access
from service.observability import JsonFormatter


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise TextualityError(f"Cannot listen on {host} port {port}: {cause(error)}.") from error


def _warm_up(context: Context) -> None:
    """Loads what the first requests would wait for. They report whatever goes wrong here."""
    with suppress(Exception):
        with context.store.reading() as (connection, snapshot):
            search.warm_up(connection, snapshot)
        models = [context.store.models / snapshot.model] * context.workers.count
        list(context.workers.map(warm_up, models))


def serve(context: Context, listener: socket.socket, access: Access) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("service").setLevel(logging.INFO)
    # Accepted sockets inherit this; without it, small answers wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        create_app(context, access),
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=20,
    )
    server = uvicorn.Server(config)
    # Having stopped, uvicorn raises the signal again for the handler that it found.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
    threading.Thread(target=_warm_up, args=(context,), daemon=True).start()
    with context.job or nullcontext():
        server.run([listener])
