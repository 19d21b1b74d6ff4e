"""Running the app: listen first, index in the background, and stop cleanly on a signal."""

import asyncio
import logging
import signal
import socket
import threading
from contextlib import nullcontext, suppress

import uvicorn

from detector.common.errors import TextualityError, cause
from indexer import search
from indexer.job.workers import Workers
from indexer.status import status
from indexer.tasks import warm_up
from service.app import create_app
from service.context import Context
from service.guard import Access
from service.observability import JsonFormatter
from spotter.rows import SpotOptions
from spotter.stage import Spotting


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
            account = status(connection, snapshot, context.store.models, context.stages)
        models = [context.store.models / snapshot.model] * context.workers.count
        # After an install the first compiles for some seconds, while the others make thumbnails.
        context.workers.call(warm_up, models[0])
        list(context.workers.map(warm_up, models))
        if Spotting.name in account["stages"]:
            context.finder.by_strings(["a"], SpotOptions(limit=1))


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, workers: Workers) -> None:
        super().__init__(config)
        self._workers = workers

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Ends the workers once no client waits: they may be far into a task for one that left."""
        ending = asyncio.create_task(super().shutdown(sockets))
        while self.server_state.connections and not ending.done():
            await asyncio.wait([ending], timeout=0.1)
        self._workers.close()
        await ending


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
    server = _Server(config, context.workers)
    # Having stopped, uvicorn raises the signal again for the handler that it found.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
    threading.Thread(target=_warm_up, args=(context,), daemon=True).start()
    with context.job or nullcontext():
        server.run([listener])
