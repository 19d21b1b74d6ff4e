"""Cancels a request whose client has left, so that work which nobody waits for does not start."""

import asyncio

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Departure:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        body_read, answered, handling = anyio.Event(), False, anyio.CancelScope()

        async def receiving() -> Message:
            message = await receive()
            if not message.get("more_body"):
                body_read.set()
            return message

        async def sending(message: Message) -> None:
            nonlocal answered
            answered = message["type"] == "http.response.body" and not message.get("more_body")
            await send(message)

        async def watch() -> None:
            # Until a body has been read, its reader is the one to notice.
            if scope["method"] not in ("GET", "HEAD"):
                await body_read.wait()
            while (await receive())["type"] != "http.disconnect":
                pass
            if not answered:
                handling.cancel()

        watcher = asyncio.create_task(watch())
        try:
            with handling:
                await self._app(scope, receiving, sending)
        finally:
            watcher.cancel()
