"""From what was found to a page of hits: verdicts, printed words, several words, and rows."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, cast

import numpy as np
import sqlalchemy as sql

from indexer.hits import hits_by_id
from indexer.output.annotations import bounds
from indexer.query import Query
from indexer.search import answer
from indexer.segments.snapshot import Snapshot
from spotter import matching
from spotter.matching import Spotted
from spotter.rows import Box, Spot, Verdict
from spotter.verdicts import Mark

_JUDGED = 100.0
"""The log odds of an accepted hit. No other has as much, or as little as a rejected one."""
_READ = {3: 5.0, 2: 0.5, 1: -0.5}
"""The log odds of what was read as the whole word, as part of a longer one, and nearly."""
_LINE_HEIGHTS = 3


class Entry(NamedTuple):
    image: int
    box: Sequence[float]
    odds: float
    query: str
    text: str | None = None
    source: Literal["spotted", "read"] = "spotted"
    verdict: Verdict | None = None


def spotted(found: Spotted, query: str) -> list[Entry]:
    columns = found.images, found.boxes, found.odds.clip(1 - _JUDGED, _JUDGED - 1)
    return [Entry(*row, query) for row in zip(*(c.tolist() for c in columns), strict=True)]  # type: ignore[call-arg]


def printed(
    connection: sql.Connection, snapshot: Snapshot, search: Query, query: str
) -> list[Entry]:
    """Returns the places where `--read` has read a search's text."""
    return [
        Entry(hit["id"], bounds(match["polygon"]), _READ[rank], query, source="read")
        for hit in answer(connection, snapshot, search).hits
        for line in hit.get("lines", [])
        for match in line.get("matches", [])
        for rank in [1 if match["near"] else max(2, min(3, int(hit["score"])))]
    ]


def ranked(entries: list[Entry], marks: Sequence[Mark]) -> list[Entry]:
    """Returns one word's hits, each place once: the accepted first and the rejected last."""
    judged = [Entry(m.image, m.box, _JUDGED, m.query, verdict=m.verdict) for m in marks]
    if not (entries := judged + entries):
        return []
    kept = matching.distinct(
        *(np.array([entry[column] for entry in entries]) for column in range(3))
    )
    listed = [entries[index] for index in kept]
    rejected = [entry._replace(odds=-_JUDGED) for entry in listed if entry.verdict == "rejected"]
    return [entry for entry in listed if entry.verdict != "rejected"] + rejected


def merged(words: Sequence[list[Entry]], together: bool) -> list[Entry]:
    """Returns several words' hits by their odds or, `together`, by their page's worst word."""
    entries = [entry for own in words for entry in own]
    if not together:
        return sorted(entries, key=lambda entry: -entry.odds)
    best = [{entry.image: entry.odds for entry in reversed(own)} for own in words]
    worst = {image: min(own[image] for own in best) for image in set(best[0]).intersection(*best)}
    capped = (e._replace(odds=min(e.odds, worst[e.image])) for e in entries if e.image in worst)
    return sorted(capped, key=lambda entry: (-entry.odds, entry.image))


def _within(box: Sequence[float], width: int, height: int) -> Box:
    x1, y1, x2, y2 = map(round, box)
    x1, y1 = min(max(0, x1), width - 1), min(max(0, y1), height - 1)
    return x1, y1, min(max(x1 + 1, x2), width), min(max(y1 + 1, y2), height)


def rows(connection: sql.Connection, snapshot: Snapshot, entries: Sequence[Entry]) -> list[Spot]:
    hits, spots = hits_by_id(connection, snapshot, list({entry.image for entry in entries})), []
    for image, box, odds, query, text, source, verdict in entries:
        hit, (x1, y1, x2, y2) = hits[image], box
        size, beside = (hit["width"], hit["height"]), _LINE_HEIGHTS * (y2 - y1)
        spot = Spot(
            id=image,
            uri=hit["uri"],
            page=hit["page"],
            box=_within(box, *size),
            score=0.0 if verdict == "rejected" else float(1 / (1 + np.exp(-odds))),
            line=_within((x1 - beside, y1, x2 + beside, y2), *size),
            width=hit["width"],
            height=hit["height"],
            source=source,
            query=query,
        )
        if text is not None:
            spot["text"] = text
        if verdict:
            spot["verdict"] = verdict
        spots.append(cast(Spot, spot | {k: v for k, v in hit.items() if k.startswith("canvas")}))
    return spots
