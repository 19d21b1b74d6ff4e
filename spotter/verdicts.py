"""The hits that a user has accepted or rejected, kept in the index as lines of JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import numpy as np
import sqlalchemy as sql

from detector.common.errors import TextualityError
from indexer.catalog.queries import RECORDS, batches, part_of
from indexer.catalog.schema import images
from indexer.disk import write_whole
from spotter.files import LOCK, VERDICTS
from spotter.matching import SAME_PLACE, overlaps
from spotter.rows import Box, Judgement, Verdict

EXAMPLE = "example:"
"""What the name of a query by example begins with."""


class Mark(NamedTuple):
    query: str
    image: int
    digest: str
    """Of the image's bytes, where the index knew it."""
    box: Box
    verdict: Verdict | None


def _read(folder: Path) -> list[Mark]:
    try:
        return [Mark(**json.loads(line)) for line in (folder / VERDICTS).read_bytes().splitlines()]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError) as error:
        raise TextualityError(f"{folder / VERDICTS} is damaged: mend or remove it.") from error


def record(folder: Path, mark: Mark) -> None:
    """Replaces the verdict on that place for that query. One of None only takes it back."""
    with filelock.FileLock(folder / LOCK):
        marks = [
            old
            for old in _read(folder)
            if old[:2] != mark[:2]
            or overlaps(np.array([old.box]), np.array([mark.box])) <= SAME_PLACE
        ]
        lines = (json.dumps(one._asdict()) + "\n" for one in [*marks, mark] if one.verdict)
        write_whole(folder / VERDICTS, "".join(lines).encode())


def _with_rows(connection: sql.Connection, marks: list[Mark]) -> Iterator[tuple[Mark, Any]]:
    """Leaves out those whose image is gone or has changed."""
    rows = {
        row.id: row
        for batch in batches({mark.image for mark in marks})
        for row in connection.execute(
            RECORDS.where(images.c.id.in_(batch), images.c.error.is_(None))
        )
    }
    for mark in marks:
        if (row := rows.get(mark.image)) and (row.digest or b"").hex().startswith(mark.digest):
            yield mark, row


def marks_of(connection: sql.Connection, folder: Path, query: str) -> list[Mark]:
    """Returns a query's verdicts, oldest first."""
    own = [mark for mark in _read(folder) if mark.query == query]
    return [mark for mark, _ in _with_rows(connection, own)]


def exported(connection: sql.Connection, folder: Path) -> Iterator[Judgement]:
    for (query, image, _, (x1, y1, x2, y2), verdict), row in _with_rows(connection, _read(folder)):
        text = query * (verdict == "accepted" and not query.startswith(EXAMPLE))
        yield Judgement(
            id=image,
            image=part_of(row).uri,
            page=row.page,
            x1=x1,
            y1=y1,
            x2=x2,
            y2=y2,
            text=text,
            query=query,
            verdict=verdict or "rejected",
        )
