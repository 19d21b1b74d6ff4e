"""A search's answer in any format."""

from dataclasses import replace
from typing import TYPE_CHECKING

import sqlalchemy as sql

from detector.common.errors import TextualityError
from indexer.output import columns
from indexer.output.files import Output, opened
from indexer.output.formats import Format
from indexer.output.writing import LAYOUT_FORMATS, check_format, chosen_format, write_rows
from indexer.query import Query
from indexer.search import Answer
from indexer.segments.snapshot import Snapshot

if TYPE_CHECKING:
    from indexer.job.workers import Workers

_MANY, _MOST_SCANNED = 5000, 8
"""A scan of the catalog pays for this many hits, if they are this part of the index."""


def write_answer(
    connection: sql.Connection,
    snapshot: Snapshot,
    query: Query,
    kind: Format | None,
    output: Output,
    canvas: str | None = None,
    workers: "Workers | None" = None,
) -> Answer:
    """Answers a query and writes its hits. A report starts workers unless it is given some."""
    kind = chosen_format(kind, output, columns.hit(query))
    if kind in (Format.TEXT, *LAYOUT_FORMATS):
        query = replace(query, with_lines=True)
    if kind == Format.HTML:
        from indexer.output.report import MAX_HITS, write_report

        if (answer := Answer(connection, snapshot, query, workers)).count > MAX_HITS:
            raise TextualityError(
                f"A report holds {MAX_HITS:,} hits at most, not {answer.count:,}: set a limit."
            )
        with opened(output) as file:
            write_report(answer, file, workers)
        return answer
    check_format(kind, names := columns.hit(query), output)
    answer = Answer(connection, snapshot, query, workers)
    if kind == Format.PARQUET and answer.count > max(_MANY, snapshot.size // _MOST_SCANNED):
        from indexer.output import bulk

        if names.keys() == bulk.SCHEMA_NAMES:
            with opened(output) as file:
                bulk.write_ranking(answer, file)
            return answer
    write_rows(answer.hits, names, kind, output, canvas)
    return answer
