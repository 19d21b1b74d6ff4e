"""A search as one HTML file that needs nothing else: what was asked, found and not searched."""

import base64
import html
import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import fields
from datetime import UTC, datetime
from typing import IO

import sqlalchemy as sql

from detector.common.errors import printable
from indexer import status
from indexer.catalog.queries import RECORDS, batches, part_of
from indexer.catalog.schema import images, sources, stages
from indexer.hits import Hit, hits_by_id
from indexer.job.workers import CrashError, LocalWorkers, Workers
from indexer.output.exhibits import Exhibit, exhibit
from indexer.output.flat import UNREAD, pieces
from indexer.pending import pending_files
from indexer.query import Query
from indexer.search import Answer
from indexer.segments import ranking
from indexer.sources.parts import Part
from indexer.text.reader import text_index
from indexer.text.scripts import UNREAD_BIT
from indexer.text.stored import READ, StoredLine

MAX_HITS = 10_000
_MOST_CROPS, _MOST_LISTED, _MOST_UNFOLDED = 8, 10_000, 20
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Search report</title>
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
th, td { text-align: left; vertical-align: top; padding: .1rem 1rem .1rem 0 }
td, h3 { overflow-wrap: anywhere } th { font-weight: 500; color: #555 }
article { display: flow-root; border-top: 1px solid #bbb; padding: .8rem 0; break-inside: avoid }
article > img { float: right; margin-left: 1rem } h3 { margin: 0 0 .3rem; font-size: 1rem }
img { max-width: 100% } figure { margin: .6rem 0 0 } .near { background: #ffd9a8 }
</style>
<h1>Search report</h1>
"""


def write_report(answer: Answer, file: IO[bytes], workers: Workers | None = None) -> None:
    with nullcontext(workers) if workers else LocalWorkers() as pool:
        sections = [_HEAD], _search(answer), _not_searched(answer), _hits(answer, pool)
        file.writelines(piece.encode() for piece in itertools.chain(*sections))


def _text(value: object) -> str:
    return html.escape(printable(str(value)))


def _table(rows: Iterable[tuple[object, object]]) -> Iterator[str]:
    yield "<table>\n"
    for name, value in rows:
        yield f'<tr><th dir="auto">{_text(name)}</th><td dir="auto">{_text(value)}</td></tr>\n'
    yield "</table>\n"


def _search(answer: Answer) -> Iterator[str]:
    asked = [
        (field.name.replace("_", " "), value)
        for field in fields(Query)
        if (value := getattr(answer.query, field.name)) != field.default
        and field.name not in ("limit", "keywords")
    ]
    held = answer.connection.scalars(sql.select(sources.c.location).order_by(sources.c.id))
    yield from _table(
        [
            *asked,
            ("hits", f"{answer.total:,}, of which {answer.count:,} are shown"),
            ("images in the index", f"{answer.snapshot.size:,}"),
            *(("source", location) for location in held),
            ("made", datetime.now(UTC).isoformat(" ", "seconds")),
        ]
    )
    if answer.terms:
        yield "<h2>Keywords</h2>\n"
        yield from _table((term, count or "no hits") for term, count in answer.terms.items())


def _listed(title: str, rows: Iterable[tuple[object, object]]) -> Iterator[str]:
    if not (count := len(first := list(itertools.islice(rows, _MOST_LISTED + 1)))):
        yield f"<p>{title}: none.</p>\n"
        return
    size = f"more than these {_MOST_LISTED:,}" if count > _MOST_LISTED else f"{count:,}"
    yield f"<details{' open' * (count <= _MOST_UNFOLDED)}><summary>{title}: {size}</summary>\n"
    yield from _table(first[:_MOST_LISTED])
    yield "</details>\n"


def _named(answer: Answer, ids: list[int]) -> Iterator[tuple[str, str]]:
    for batch in batches(ids):
        for hit in hits_by_id(answer.connection, answer.snapshot, batch).values():
            yield hit["uri"], f"page {hit['page']}" * ("pages" in hit)


def _not_searched(answer: Answer) -> Iterator[str]:
    connection, snapshot, enough = answer.connection, answer.snapshot, _MOST_LISTED + 1
    yield "<h2>Not searched, in the whole index</h2>\n"
    for title, omissions in ("Pending", pending_files), ("Skipped", status.skipped):
        yield from _listed(title, ((x["uri"], x["reason"]) for x in omissions(connection, enough)))
    failures = status.failures(connection, enough)
    yield from _listed("Failed", ((x["uri"], f"page {x['page']}: {x['error']}") for x in failures))
    if answer.stage != READ:
        return
    unread = text_index(connection, snapshot).images_with(UNREAD_BIT)[:enough]
    yield from _listed("With lines that could not be read", _named(answer, unread.tolist()))
    least = connection.scalar(sql.select(stages.c.least_score).where(stages.c.name == READ))
    every = ranking.by_textuality(snapshot)
    passed_over = ranking.below(every, least or 0)[:enough]
    _, ids = ranking.unpack(every.stretch(passed_over.start, passed_over.stop))
    yield from _listed("Not read, as they seem to show no text", _named(answer, ids.tolist()))


def _cropped(hit: Hit) -> list[StoredLine]:
    return [line for line in hit.get("lines", []) if "matches" in line][:_MOST_CROPS]


def _hits(answer: Answer, workers: Workers) -> Iterator[str]:
    waiting: deque[Hit] = deque()

    def tasks() -> Iterator[tuple[Part, list[StoredLine]]]:
        for hit in answer.hits:
            waiting.append(hit)
            record = answer.connection.execute(RECORDS.where(images.c.id == hit["id"])).one()
            yield part_of(record), _cropped(hit)

    yield "<h2>Hits</h2>\n" + "<p>None.</p>\n" * (not answer.count)
    for (part, _), made in workers.map(exhibit, tasks()):
        shown = Exhibit("", [], str(made)) if isinstance(made, CrashError) else made
        yield from _article(waiting.popleft(), part, shown)


def _picture(jpeg: bytes | None, name: str) -> str:
    data = base64.b64encode(jpeg or b"").decode()
    return f'<img alt="{name}" src="data:image/jpeg;base64,{data}">' * bool(jpeg)


def _article(hit: Hit, part: Part, shown: Exhibit) -> Iterator[str]:
    pictures = iter(shown.pictures)
    yield f"<article>{_picture(next(pictures, None), 'The page')}<h3>{_text(hit['uri'])}</h3>\n"
    facts = {
        "keyword": hit.get("term"),
        "match": None if "near" not in hit else "near" if hit["near"] else "exact",
        "id": hit["id"],
        "page": f"{hit['page']} of {hit['pages']}" if "pages" in hit else None,
        "seconds": hit.get("time"),
        "taken": hit.get("taken"),
        "copies": ", ".join(map(str, hit.get("copies", []))),
        "SHA-256": shown.checksum,
        "SHA-256 when indexed began with": part.digest.hex() if shown.error else None,
        "not shown": shown.error,
    }
    yield from _table(fact for fact in facts.items() if fact[1] not in (None, ""))
    for line in hit.get("lines", []):
        matches, texts = line.get("matches", []), list(map(_text, pieces(line)))
        for at, match in enumerate(matches):
            kind = "near" if match["near"] else "exact"
            texts[2 * at + 1] = f'<mark class="{kind}">{texts[2 * at + 1]}</mark>'
        crop = _picture(next(pictures, None), "The line") if matches else ""
        caption = UNREAD if line.get("unread") else "".join(texts)
        yield f'<figure>{crop}<figcaption dir="auto">{caption}</figcaption></figure>\n'
    yield "</article>\n"
