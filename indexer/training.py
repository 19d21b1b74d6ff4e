"""`train words`: a model's words, priors and geometry from the user's own images."""

import functools
import os
import posixpath
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from detector.common.errors import TextualityError
from detector.decoding.picture import Picture
from detector.features.base import FrontEnd
from detector.features.front_ends import open_front_end
from detector.training.observation import Observation, observe
from detector.training.teacher import Teacher
from detector.training.truth import Region, read_truth
from detector.training.words import Trained, learn_words
from detector.word_table import SHIPPED_MODEL
from indexer.job.progress import Progress
from indexer.job.work import Failure, process
from indexer.job.workers import CrashError, Workers
from indexer.sources.listing import Found, Source
from indexer.sources.parts import Part, archive_kind, members

MOST_FILES = 10_000
_VALIDATION_EVERY = 5
_front_end = functools.cache(open_front_end)
_teacher = functools.cache(Teacher)


@dataclass(frozen=True)
class _Observe:
    features: str
    regions: list[Region] | None

    def __call__(self, picture: Picture) -> Observation:
        front_end: FrontEnd = _front_end(self.features, SHIPPED_MODEL)
        regions = _teacher().label_picture(picture) if self.regions is None else self.regions
        return observe(front_end, picture, regions)


def _observe(task: tuple[Part, _Observe]) -> list[Observation | Failure]:
    part, observer = task
    # A truth file's regions are those of a first page.
    return [
        page.result
        for page in process(
            observer, part if observer.regions is None else part._replace(page=1)
        ).pages
    ]


def _files(sources: Sequence[Source]) -> Iterator[Part]:
    for entry in (entry for source in sources for entry in source.entries()):
        if isinstance(entry, Found):
            part = entry.part()
            yield from members(part, lambda: None)[0] if archive_kind(part.location) else [part]


def _regions_of(part: Part, truth: dict[str, list[Region]]) -> list[Region] | None:
    """By the longest ending of the file's path that the truth names."""
    pieces = posixpath.join(part.location, part.member).rstrip("/").split("/")
    endings = ("/".join(pieces[start:]) for start in range(len(pieces)))
    return next((truth[ending] for ending in endings if ending in truth), None)


def _tasks(
    sources: Sequence[Source], features: str, truth_file: Path | None
) -> list[tuple[Part, _Observe]]:
    """An even sample of the files, in a seeded order."""
    truth = read_truth(truth_file) if truth_file else None
    rng, count = random.Random(0), 0
    tasks: list[tuple[Part, _Observe]] = []
    for part in _files(sources):
        regions = None if truth is None else _regions_of(part, truth)
        if truth is None or regions is not None:
            count += 1
            tasks.insert(rng.randrange(count), (part, _Observe(features, regions)))
            del tasks[MOST_FILES:]
    if not tasks:
        raise TextualityError(
            f"{truth_file} names none of the images." if truth_file else "No images found."
        )
    return tasks


def train_words(
    sources: Sequence[Source],
    output: Path,
    features: str,
    truth: Path | None,
    workers: Workers,
    progress: Progress,
) -> Trained:
    if output.exists() and not (output.is_dir() and os.access(output, os.W_OK)):
        raise TextualityError(f"Cannot write a model into {output}.")
    tasks = _tasks(sources, features, truth)
    progress.step, progress.total = "observe", len(tasks)
    observations: list[Observation] = []
    for (part, _), results in workers.map(_observe, tasks):
        progress.done += 1
        for result in [Failure.of(results)] if isinstance(results, CrashError) else results:
            if isinstance(result, Failure):
                progress.warn(f"Left out {part.uri}: {result.error}")
            else:
                observations.append(result)
    progress.step, progress.indexed = "learn", len(observations)
    # Sorted first, so that both sides of the split get their share of the text.
    observations.sort(key=lambda observation: not observation.shows_text)
    validation = observations[::_VALIDATION_EVERY]
    del observations[::_VALIDATION_EVERY]
    trained = learn_words(observations, validation, features)
    trained.save(output, SHIPPED_MODEL)
    return trained
