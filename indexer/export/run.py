"""An export from start to end. Threads share the files, and processes the masking."""

import functools
import hashlib
import json
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import loky
import numpy as np
import sqlalchemy as sql

from detector.common.errors import ImageError
from detector.results import Request
from indexer.catalog import schema
from indexer.export import naming
from indexer.export.archives import write_archive
from indexer.export.choice import ChosenFile, chosen_files
from indexer.export.destination import Destination
from indexer.export.loose import write_loose
from indexer.export.masker import Masker
from indexer.export.source_lists import SourceLists
from indexer.export.task import Exported, ExportTask, Work, failure
from indexer.job.progress import Progress
from indexer.job.workers import LocalWorkers, NoWorkers, Workers
from indexer.query import Query
from indexer.search import Answer
from indexer.sources import locations, parts
from indexer.store import Store
from indexer.tasks import Detect

_FILES_AT_ONCE, _DOWNLOAD_THREADS, _MASKING_THREADS = 16, 16, 8


def export(
    store: Store,
    query: Query,
    folder: Path,
    progress: Progress,
    *,
    mask: bool = False,
    workers: int | Workers | None = None,
) -> Exported:
    """Writes the samples that `query` chooses to `folder`, or those that it still lacks."""
    with store.reading() as (connection, snapshot), ExitStack() as stack:
        answer = Answer(connection, snapshot, query)
        ids, root = np.unique(answer.ids), naming.index_root(connection)
        head = connection.execute(sql.select(schema.head)).one()
        sources = connection.execute(sql.select(schema.sources)).all()
        # An upper limit promises something of every page, and any other query of one.
        every = query.max_textuality < 1 or query.max_text_area < 1
        plan = json.dumps([head.identity, root, mask, every, hashlib.sha256(ids.data).hexdigest()])
        protected = [str(store.folder), *(source.location for source in sources)]
        destination = stack.enter_context(Destination(folder, plan, protected))

        threads = workers.count if isinstance(workers, Workers) else workers or loky.cpu_count()
        task = ExportTask(destination, root, None, progress)
        if mask:
            if not isinstance(workers, Workers):
                workers = stack.enter_context(
                    NoWorkers() if threads == 1 else LocalWorkers(threads)
                )
            request = Request(read=True, thorough=head.thorough)
            detect = Detect(workers.share(store.models / head.model), request)
            waiting = functools.partial(task.advance, 0)
            task = task._replace(masker=Masker(workers, detect, waiting))
            threads = min(threads, _MASKING_THREADS)
        if not root.startswith("/") and not isinstance(workers, NoWorkers):
            threads = max(threads, _DOWNLOAD_THREADS)

        progress.begin("exporting")
        progress.total = len(ids)
        done = Exported(pending=answer.pending)
        listed = SourceLists(task, {row.id: (row.location, row.options) for row in sources})
        files = chosen_files(connection, ids, every=every)
        _run(_work(task, files, listed, done), threads, done, progress)
        _run(listed.work(), threads, done, progress)
        return done


def _run(work: Iterator[Work], threads: int, done: Exported, progress: Progress) -> None:
    running: deque[Future[Exported]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            for each in work:
                running.append(pool.submit(each))
                while len(running) > 2 * threads:
                    done.add(running.popleft().result())
            while running:
                done.add(running.popleft().result())
        except BaseException:
            progress.stop = True
            pool.shutdown(cancel_futures=True)
            raise


def _work(
    task: ExportTask, files: Iterator[ChosenFile], listed: SourceLists, done: Exported
) -> Iterator[Work]:
    loose: list[ChosenFile] = []
    for file in files:
        done.mixed += file.mixed
        task.progress.discovered += len(file.samples) - file.images
        if not file.samples:
            continue
        if locations.archive_kind(file.part.location):
            yield functools.partial(_archive, task, file)
        elif listed.add(file) and locations.is_web(file.part.location) and not task.masker:
            done.listed += 1  # It came as a row of a list, and leaves as one.
            task.advance()
        else:
            loose.append(file)
            if len(loose) == _FILES_AT_ONCE:
                yield functools.partial(write_loose, task, loose)
                loose = []
    yield functools.partial(write_loose, task, loose)


def _archive(task: ExportTask, file: ChosenFile) -> Exported:
    name, location = task.name(file.part), file.part.location
    if task.destination.has(name):
        task.advance(len(file.samples))
        lacks = task.destination.noted(name)
        return Exported(present=len(file.samples) - len(lacks), failures=lacks)
    write: Callable[[ExportTask, ChosenFile, IO[bytes]], Exported] = write_archive
    if locations.archive_kind(location) == "parquet":
        from indexer.export.parquet import write_parquet

        write = write_parquet
    try:
        parts.check_stamp(file.part)
        with task.destination.writing(name) as target:
            done = write(task, file, target)
            task.destination.note(name, done.failures)
    except (OSError, ImageError) as error:
        task.advance(0)  # The readers take a request to stop for a fault of the file.
        return Exported(failures=[failure(file.part, error)])
    return done
