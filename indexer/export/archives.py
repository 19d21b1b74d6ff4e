"""Tar and zip files with only the chosen samples, each with its caption and metadata."""

import bz2
import copy
import gzip
import io
import itertools
import lzma
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, NamedTuple

from detector.common.errors import ImageError, cause
from detector.decoding.formats import is_image_name, looks_like_media
from indexer.export import tar_blocks
from indexer.export.choice import ChosenFile
from indexer.export.masker import Masked
from indexer.export.naming import sidecars
from indexer.export.task import Exported, ExportTask
from indexer.sources import archives, locations, parts

# Images do not compress, so more effort would gain nothing.
_COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gz": lambda file: gzip.GzipFile("", "wb", 1, file, mtime=0),
    "bz2": lambda file: bz2.BZ2File(file, "wb", compresslevel=1),
    "xz": lambda file: lzma.LZMAFile(file, "wb", preset=0),  # noqa: SIM115
}


class _Held(NamedTuple):
    """A member, with its bytes."""

    name: str
    info: Any
    data: bytes

    @property
    def is_image(self) -> bool:
        return bool(self.data) and (is_image_name(self.name) or looks_like_media(self.data))


_Sample = tuple[str, list[_Held]]


def write_archive(task: ExportTask, file: ChosenFile, target: IO[bytes]) -> Exported:
    is_tar = locations.archive_kind(file.part.location) == "tar"
    compression = archives.compression(file.part) if is_tar else ""
    if is_tar and not (compression or task.masker):
        with (
            archives.unpacking(),
            locations.open_file(file.part.address or file.part.location) as source,
        ):
            if tar_blocks.copy_samples(source, target, file.samples):
                task.advance(len(file.samples))
                return Exported(written=len(file.samples))
        target.seek(0)
        target.truncate()
    done, missing, errors = Exported(), set(file.samples), list[ImageError]()
    samples = _samples(file, is_tar, errors)
    results: Iterator[tuple[_Sample, Masked | ImageError]] = (
        task.masker.map(samples, lambda sample: [m.data for m in sample[1] if m.is_image])
        if task.masker
        else ((sample, []) for sample in samples)
    )
    written, masked, failed = set(), set(), {}
    with _tar(target, compression) if is_tar else _zip(target) as add:
        for (key, members), result in results:
            task.advance(key in missing)
            missing.discard(key)
            if isinstance(result, ImageError):
                failed[key] = members[0].name, cause(result)
                continue
            written.add(key)
            new = iter(result)
            for member in members:
                if member.is_image and (encoded := next(new, None)):
                    member = _Held(member.name + encoded.suffix, member.info, encoded.data)
                    masked.add(key)
                add(member)
    reason = cause(errors[0]) if errors else "the archive no longer holds it"
    lost = [*failed.values(), *((key, reason) for key in sorted(missing))]
    done.failures = [(parts.uri(file.part.location, name), why) for name, why in lost]
    done.written, done.masked = len(written & file.samples - failed.keys()), len(masked)
    return done


def _samples(file: ChosenFile, is_tar: bool, errors: list[ImageError]) -> Iterator[_Sample]:
    """Yields each run of members that have a chosen key. What stops it is added to `errors`."""
    wanted = file.samples
    if not is_tar:
        wanted = wanted | {name for sample in wanted for name in sidecars(sample)}
    key_of = parts.member_key if is_tar else str
    members = archives.members(file.part, links=True)
    try:
        for key, run in itertools.groupby(members, lambda member: key_of(member.name)):
            if key in wanted:
                yield key, [_Held(each.stored_name, each.info, each.read()) for each in run]
    except ImageError as error:
        errors.append(error)


@contextmanager
def _tar(target: IO[bytes], compression: str) -> Iterator[Callable[[_Held], None]]:
    with ExitStack() as stack:
        file = stack.enter_context(_COMPRESSORS[compression](target)) if compression else target
        tar = stack.enter_context(tarfile.TarFile(fileobj=file, mode="w", encoding="utf-8"))

        def add(member: _Held) -> None:
            info = copy.copy(member.info)
            info.name, info.size, info.pax_headers = member.name, len(member.data), {}
            tar.addfile(info, io.BytesIO(member.data))
            tar.members.clear()  # type: ignore[attr-defined]  # It would keep every header.

        yield add


@contextmanager
def _zip(target: IO[bytes]) -> Iterator[Callable[[_Held], None]]:
    with zipfile.ZipFile(target, "w") as archive:

        def add(member: _Held) -> None:
            info = zipfile.ZipInfo(member.name, member.info.date_time)
            info.external_attr = member.info.external_attr
            archive.writestr(info, member.data, member.info.compress_type, 1)

        yield add
