"""An image in a request's body: raw, or the multipart field `image`. Limited while it streams."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import anyio
from fastapi import HTTPException, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect
from starlette.types import Message

from detector.common.errors import TextualityError, TooLargeError
from service.errors import BusyError

Options = TypeVar("Options", bound=BaseModel)
_SILENT_SECONDS = 20
_BINARY = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"image": _BINARY}, "required": ["image"]}
BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {"schema": _FORM},
            "application/octet-stream": {"schema": _BINARY},
        },
    }
}


@contextmanager
def _limited(request: Request, limit: int) -> Iterator[Request]:
    """Gives the request with a limited body. A slow one holds its bytes, not a queue's place."""
    context, received = request.app.state.context, 0
    too_large = TooLargeError(f"the upload is larger than the limit of {limit:,} bytes")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large

    async def receive() -> Message:
        nonlocal received
        with anyio.fail_after(_SILENT_SECONDS):
            message = await request.receive()
        received += (size := len(message.get("body", b"")))
        context.arriving += size
        if received > limit:
            raise too_large
        if context.arriving > context.heavy.size * limit:
            raise BusyError
        return message

    try:
        yield Request(request.scope, receive)
    finally:
        context.arriving -= received


async def upload(request: Request, limit: int, options: Options) -> tuple[bytes, Options]:
    """Returns the image, and the query's options with those of the form's other fields."""
    with _limited(request, limit) as limited:
        return await _read(limited, options)


async def _read(request: Request, options: Options) -> tuple[bytes, Options]:
    try:
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            return await request.body(), options
        async with request.form(max_files=1, max_fields=16, max_part_size=4096) as form:
            if not isinstance(image := form.get("image"), UploadFile):
                raise TextualityError("The form has no file in a field named image.")
            fields = {name: value for name, value in form.items() if name != "image"}
            return await image.read(), options.model_validate(options.model_dump() | fields)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, "The upload stopped before its end.") from error
    except (ValueError, LookupError) as error:
        raise TextualityError("The multipart form is malformed.") from error
