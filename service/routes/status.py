"""The account of the index, the job's progress, health and metrics."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal

import prometheus_client as prometheus
import sqlalchemy as sql
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import BaseModel, Field

from detector.common.errors import NotReadyError, TextualityError
from indexer.catalog.schema import head
from indexer.output.formats import Format
from indexer.pending import Omission, pending_files
from indexer.search import MAX_ID
from indexer.status import FailedImage, Status, failures, skipped, status
from service.background import JobStatus
from service.context import Shared
from service.downloads import rows_download

_USUAL_ROWS = 100
router = APIRouter(tags=["status"])


class ServiceStatus(Status):
    indexing: bool
    job: JobStatus | None
    identity: str
    """Another one once another index has taken this one's place."""
    generation: int
    """Another one after every commit to the index."""
    max_upload: int


@router.get("/status")
def index_status(context: Shared) -> ServiceStatus:
    # The job first: once it shows as done, the counts are final.
    job = context.job.status() if context.job else None
    with context.store.reading() as (connection, snapshot):
        return ServiceStatus(
            **status(connection, snapshot, context.store.models, context.stages),
            indexing=bool(job and job.step not in ("done", "watching")),
            job=job,
            identity=connection.execute(sql.select(head.c.identity)).scalar_one(),
            generation=snapshot.generation,
            max_upload=context.max_upload,
        )


@router.post("/job/retry", status_code=204)
def retry(context: Shared) -> None:
    """Ends the wait of a job that is to be tried again."""
    if not (context.job and context.job.retry_now()):
        raise NotReadyError("No job waits to be tried again.")


class ListOptions(BaseModel):
    limit: int | None = Field(
        None, ge=1, le=10_000, description=f"By default {_USUAL_ROWS}, and all for a download."
    )
    offset: int = Field(0, ge=0, le=MAX_ID)
    format: Literal["csv", "jsonl", "parquet"] | None = Field(
        None, description="Download the list as such a file."
    )


def _add_list(
    name: str,
    rows: Callable[[sql.Connection, int | None, int], Iterator[Mapping[str, Any]]],
    row: Any,
    description: str,
) -> None:
    @router.get(f"/{name}", name=name, response_model=list[row], description=description)
    def listed(context: Shared, options: Annotated[ListOptions, Query()]) -> Response:
        limit = options.limit or (None if options.format else _USUAL_ROWS)
        with context.store.reading() as (connection, _):
            found = rows(connection, limit, options.offset)
            if options.format:
                return rows_download(name, found, row.__annotations__, Format(options.format))
            return JSONResponse(list(found))


_add_list("failures", failures, FailedImage, "The pages that failed, and why.")
_add_list("skipped", skipped, Omission, "The files that were met and not looked into, and why.")
_add_list("pending", pending_files, Omission, "What queries cannot look into yet, and why.")


@router.get("/healthz")
def health(context: Shared) -> dict[str, str]:
    with context.store.reading():
        return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(context: Shared, request: Request) -> Response:
    own = request.app.state.metrics
    own.queued.set(context.heavy.taken)
    # Metrics matter most while something is down.
    with suppress(sql.exc.DBAPIError, TextualityError), context.store.reading() as (_, snapshot):
        own.images.set(snapshot.size)
    return Response(
        prometheus.generate_latest(own.registry), media_type=prometheus.CONTENT_TYPE_LATEST
    )
