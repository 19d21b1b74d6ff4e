"""Starting a job for an `Index`. Searches never import this, nor all that it needs."""

import functools
from collections.abc import Iterable
from pathlib import Path

import sqlalchemy as sql

from indexer.catalog import schema
from indexer.job.options import JobOptions
from indexer.job.progress import Progress
from indexer.job.run import Job, listing_options
from indexer.job.watching import watch
from indexer.job.workers import LocalWorkers, Workers
from indexer.sources.listing import Source
from indexer.store import Store
from textuality.names import Name
from textuality.stages import stages


def find_sources(names: Iterable[Name | Source], options: JobOptions) -> list[Source]:
    """Returns the sources of these names. Raises if one is missing."""
    listing = listing_options(options)
    return [name if isinstance(name, Source) else Source.named(name, **listing) for name in names]


def start_workers(count: int | None, cluster: str | None) -> Workers:
    if cluster:
        from indexer.job.cluster import ClusterWorkers

        return ClusterWorkers(cluster)
    return LocalWorkers(count)


def run_job(
    store: Store,
    sources: list[Source],
    model: Path | None,
    options: JobOptions,
    workers: Workers,
    progress: Progress,
) -> None:
    """Runs one job or, with the option `watch`, one after each change until `progress.stop`."""
    Job(sources, model, stages(options), options).run(store, workers, progress)
    if options.get("watch"):
        later = options | {"rebuild": False, "retry_failed": False}
        again = Job(sources, model, stages(later), later)

        def locations() -> list[str]:
            with store.engine.connect() as connection:
                every = list(connection.scalars(sql.select(schema.sources.c.location)))
            return [source.location for source in sources] or every

        watch(
            functools.partial(again.run, store, workers, progress),
            locations,
            store.folder,
            progress,
        )
    progress.step = "done"
