"""Score, detect and read images that are in no index."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar

from PIL import Image

from detector.common.errors import ImageError, cause
from detector.decoding.document import decoding
from detector.decoding.inputs import ImageLike, PlainImage, plain_image
from detector.decoding.picture import Picture
from detector.results import Detection, Method, Request, Score
from detector.word_table import SHIPPED_MODEL
from indexer.job.work import process_page
from indexer.job.workers import LocalWorkers, NoWorkers
from indexer.sources.parts import Part, from_uri
from indexer.tasks import Detect, Rate

T = TypeVar("T")
Folder: TypeAlias = str | os.PathLike[str] | None
MethodName: TypeAlias = Literal["best", "words"]


def score(
    image: ImageLike, *, page: int = 1, thorough: bool = False, model: Folder = None
) -> Score:
    """How likely an image is to show legible text. Arrays are RGB.

    With `thorough`, here and below, every pixel is looked at.
    """
    return process_page(Rate(_model(model), thorough), (_source(image), page))


def detect(
    image: ImageLike,
    *,
    page: int = 1,
    method: MethodName = "best",
    explain: bool = False,
    thorough: bool = False,
    model: Folder = None,
) -> Detection:
    """An image's text lines, in reading order."""
    request = Request(Method(method), explain=explain, thorough=thorough)
    return _detected(Detect(_model(model), request), image, page)


def read(
    image: ImageLike,
    *,
    page: int = 1,
    thorough: bool = False,
    model: Folder = None,
    recogniser: Folder = None,
) -> Detection:
    """An image's text lines, each with its text or marked unread."""
    folder = Path(recogniser).absolute() if recogniser else None
    request = Request(read=True, thorough=thorough)
    return _detected(Detect(_model(model), request, folder), image, page)


def score_many(
    images: Iterable[ImageLike],
    *,
    workers: int | None = None,
    thorough: bool = False,
    model: Folder = None,
) -> Iterator[Score | ImageError]:
    """In order, and lazily. An image that fails gives its error, and the others go on."""
    return _many(functools.partial(score, thorough=thorough, model=_model(model)), images, workers)


def detect_many(
    images: Iterable[ImageLike],
    *,
    workers: int | None = None,
    method: MethodName = "best",
    thorough: bool = False,
    model: Folder = None,
) -> Iterator[Detection | ImageError]:
    work = functools.partial(detect, method=method, thorough=thorough, model=_model(model))
    return _many(work, images, workers)


def read_many(
    images: Iterable[ImageLike],
    *,
    workers: int | None = None,
    thorough: bool = False,
    model: Folder = None,
    recogniser: Folder = None,
) -> Iterator[Detection | ImageError]:
    work = functools.partial(read, thorough=thorough, model=_model(model), recogniser=recogniser)
    return _many(work, images, workers)


def _model(folder: Folder) -> Path:
    return Path(folder).absolute() if folder else SHIPPED_MODEL


def _detected(task: Callable[[Picture], Detection], image: ImageLike, page: int) -> Detection:
    source = _source(image)
    return process_page(task, (source, page)).at(
        source.uri if isinstance(source, Part) else "", page
    )


def _source(image: ImageLike) -> Part | PlainImage:
    plain = plain_image(image)
    return from_uri(plain) if isinstance(plain, str | os.PathLike) else plain


def _sendable(image: ImageLike) -> PlainImage:
    if isinstance(plain := plain_image(image), Image.Image):
        with decoding():
            plain.load()  # Sending would load it too, and its error would end the run.
    return plain


def _attempt(work: Callable[[ImageLike], T], image: ImageLike | ImageError) -> T | ImageError:
    try:
        return image if isinstance(image, ImageError) else work(image)
    except ImageError as error:
        return error
    except OSError as error:
        return ImageError(cause(error))


def _many(
    work: Callable[[ImageLike], T], images: Iterable[ImageLike], count: int | None
) -> Iterator[T | ImageError]:
    with NoWorkers() if count == 1 else LocalWorkers(count) as workers:
        sendable = (_attempt(_sendable, image) for image in images)
        for _, result in workers.map(functools.partial(_attempt, work), sendable):
            yield result
