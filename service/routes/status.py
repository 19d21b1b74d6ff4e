"""Progress, failures, health and metrics."""

from contextlib import suppress
from typing import Annotated

import prometheus_client as prometheus
import sqlalchemy as sql
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse

from detector.common.errors import NotReadyError, TextualityError
from indexer.status import Failure, Status, failures, status
from service.background import JobStatus
from service.context import Shared

router = APIRouter(tags=["status"])


class ServiceStatus(Status):
    indexing: bool
    job: JobStatus | None
    generation: int
    """Another one after every commit to the index."""
    max_upload: int


@router.get("/status")
def index_status(context: Shared) -> ServiceStatus:
    # The job first: once it shows as done, the counts are final.
    job = context.job.status() if context.job else None
    with context.store.reading() as (connection, snapshot):
        return ServiceStatus(
            **status(connection, snapshot),
            indexing=bool(job and job.step not in ("done", "watching")),
            job=job,
            generation=snapshot.generation,
            max_upload=context.max_upload,
        )


@router.post("/job/retry", status_code=204)
def retry(context: Shared) -> None:
    """Ends the wait of a job that is to be tried again."""
    if not (context.job and context.job.retry_now()):
        raise NotReadyError("No job waits to be tried again.")


@router.get("/failures")
def failed(context: Shared, limit: Annotated[int, Query(ge=1, le=10_000)] = 100) -> list[Failure]:
    with context.store.reading() as (connection, _):
        return list(failures(connection, limit))


@router.get("/healthz")
def health(context: Shared) -> dict[str, str]:
    with context.store.engine.connect() as connection:
        connection.execute(sql.select(1))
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
