"""An image in a request's body: raw, or the multipart field `image`. Limited while it streams."""

from typing import Any, TypeVar

import anyio
from fastapi import HTTPException, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect
from starlette.types import Message

from detector.common.errors import TextualityError, TooLargeError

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


def _limited(request: Request, limit: int) -> Request:
    received, declared = 0, request.headers.get("content-length", "")
    too_large = TooLargeError(f"the upload is larger than the limit of {limit:,} bytes")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large

    async def receive() -> Message:
        nonlocal received
        # A stalled upload holds a place in the queue.
        with anyio.fail_after(_SILENT_SECONDS):
            message = await request.receive()
        if (received := received + len(message.get("body", b""))) > limit:
            raise too_large
        return message

    return Request(request.scope, receive)


async def upload(request: Request, limit: int, options: Options) -> tuple[bytes, Options]:
    """The image, and the query's options with those of the form's other fields."""
    request = _limited(request, limit)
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
