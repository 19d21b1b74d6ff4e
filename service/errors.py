"""Every error as one JSON object with a message, and never a traceback."""

import logging
from typing import Any

import sqlalchemy as sql
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from detector.common.errors import (
    ImageError,
    NotFoundError,
    NotReadyError,
    TextualityError,
    TooLargeError,
    cause,
)
from detector.common.urls import redacted

_log = logging.getLogger(__name__)


class BusyError(TextualityError):
    def __init__(self) -> None:
        super().__init__("The service is busy: try again shortly.")


class Error(BaseModel):
    error: str


_STATUS = {
    BusyError: 503,
    TooLargeError: 413,
    ImageError: 422,
    NotFoundError: 404,
    NotReadyError: 409,
    TextualityError: 400,
}
_UNAVAILABLE = (sql.exc.OperationalError, sql.exc.InterfaceError, sql.exc.TimeoutError)
RESPONSES: dict[int | str, dict[str, Any]] = {"4XX": {"model": Error}, 503: {"model": Error}}


def refusal(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    retry = {"Retry-After": "1"} if status == 503 else {}
    printable = redacted(message).encode(errors="backslashreplace").decode()
    return JSONResponse({"error": printable}, status, retry | (headers or {}))


def plain_cause(error: Exception) -> str:
    """Returns one line on what went wrong, without a database's statement or its values."""
    if isinstance(error, sql.exc.StatementError):
        # PostgreSQL quotes the statement and the row on the lines after the first.
        first_line = str(error.orig).partition("\n")[0]
        return f"the catalog's database failed: {cause(Exception(first_line))}"
    return cause(error)


async def _answer(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, TextualityError):
        return refusal(
            next(_STATUS[kind] for kind in _STATUS if isinstance(error, kind)), str(error)
        )
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, dict(error.headers or {}))
    if isinstance(error, RequestValidationError):
        return refusal(422, "; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors()))
    if isinstance(error, _UNAVAILABLE):
        _log.warning(plain_cause(error))
        return refusal(503, "The catalog's database is not available.")
    if isinstance(error, OSError):
        status = 404 if isinstance(error, FileNotFoundError) else 409
        return refusal(status, f"The image's file cannot be read now: {cause(error)}")
    return refusal(500, "The service failed: its log has the cause.")


def install(app: FastAPI) -> None:
    for kind in (
        TextualityError,
        HTTPException,
        RequestValidationError,
        *_UNAVAILABLE,
        OSError,
        Exception,
    ):
        app.add_exception_handler(kind, _answer)
