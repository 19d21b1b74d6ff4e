"""Progress, failures, health and metrics."""

from contextlib import suppress
from typing import Annotated

import prometheus_client as prometheus
import sqlalchemy as sql
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from detector.common.errors import TextualityError
from indexer.job.progress import Progress
from indexer.status import Failure, Status, failures, status
from service.context import Shared

router = APIRouter(tags=["status"])


class Job(BaseModel):
    step: str
    done: int
    total: int | None
    indexed: int
    failed: int
    skipped: int
    warnings: list[str]
    error: str | None

    @classmethod
    def of(cls, progress: Progress) -> "Job":
        return cls.model_validate(vars(progress) | {"total": progress.expected})


class ServiceStatus(Status):
    indexing: bool
    job: Job | None


@router.get("/status")
def index_status(context: Shared) -> ServiceStatus:
    # The job first: once it shows as done, the counts are final.
    job = Job.of(context.progress) if context.progress else None
    with context.store.reading() as (connection, snapshot):
        indexing = bool(job and job.step != "done")
        return ServiceStatus(**status(connection, snapshot), indexing=indexing, job=job)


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
