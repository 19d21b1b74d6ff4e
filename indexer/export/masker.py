"""Hands the images of a stream of samples to workers, to be masked."""

import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from detector.common.errors import ImageError, cause
from indexer.job.workers import Workers, renew_deadline
from indexer.tasks import Detect

if TYPE_CHECKING:
    from detector.decoding.picture import Picture
    from detector.encoding import Encoded
    from detector.results import Detection

T = TypeVar("T")
Contents = list[Path | bytes]
Masked = list["Encoded | None"]
"""For each image of a sample, its new file, or None if it shows no text."""


class Masker:
    """Any number of threads may use one."""

    def __init__(self, workers: Workers, detect: Detect, waiting: Callable[[], None]) -> None:
        self._workers, self._waiting = workers, waiting
        self._work = functools.partial(_mask_sample, detect)

    def map(
        self, samples: Iterable[T], contents: Callable[[T], Contents]
    ) -> Iterator[tuple[T, Masked | ImageError]]:
        """Yields the samples in order, and reads only a little ahead."""
        sent: deque[T] = deque()

        def tasks() -> Iterator[Contents]:
            for sample in samples:
                sent.append(sample)
                yield contents(sample)

        for _, result in self._workers.map(self._work, tasks(), self._waiting):
            yield sent.popleft(), result


def _mask_sample(detect: Detect, contents: Contents) -> Masked | ImageError:
    from detector.decoding.document import decoding
    from detector.masking import masked

    def find(picture: "Picture") -> "Detection":
        renew_deadline(picture.width * picture.height)
        return detect(picture)

    try:
        with decoding():
            return [masked(find, content) for content in contents]
    except (ImageError, OSError, MemoryError) as error:
        return ImageError(cause(error))
