"""IIIF Content Search 1 and 2, over what the index has spotted and read."""

from enum import IntEnum
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Query, Request

from detector.common.errors import TextualityError
from indexer.job.stages import stage_model
from indexer.output.annotations import annotations, target_by
from indexer.pending import pending
from indexer.query import MAX_QUERY_LENGTH
from indexer.text.stored import READ
from service.context import Context, Shared
from spotter.files import STAGE
from spotter.rows import LIKELY, Spot, SpotList, SpotOptions

router = APIRouter(tags=["iiif"])
_MOST_HITS = 1000
_IGNORED = ("motivation", "date", "user")
Json = dict[str, Any]


class SearchVersion(IntEnum):
    FIRST, SECOND = 1, 2


def _spots(context: Context, words: list[str], folder: str | None) -> SpotList:
    from indexer.query import Query as Search
    from spotter import listing

    with context.store.reading() as (connection, snapshot):
        reads, spots = (stage_model(connection, name) is not None for name in (READ, STAGE))
        if not words or (reads and not spots):
            entries = [
                entry._replace(text=word)
                for word in words
                for entry in listing.printed(
                    connection, snapshot, Search(_MOST_HITS, text=word, folder=folder), word
                )
            ]
            found = listing.rows(connection, snapshot, entries[:_MOST_HITS])
            return SpotList(found, pending(connection, snapshot, "*"), "")
    return context.finder.by_strings(words, SpotOptions(_MOST_HITS, folder=folder, printed=reads))


def _first_version(address: str, items: list[Json], ignored: list[str]) -> Json:
    return {
        "@context": [
            "http://iiif.io/api/presentation/2/context.json",
            "http://iiif.io/api/search/1/context.json",
        ],
        "@id": address,
        "@type": "sc:AnnotationList",
        "within": {"@type": "sc:Layer", "total": len(items), "ignored": ignored},
        "resources": [
            {
                "@id": item["id"],
                "@type": "oa:Annotation",
                "motivation": "sc:painting",
                "resource": {"@type": "cnt:ContentAsText", "chars": item["body"]["value"]},
                "on": item["target"],
            }
            for item in items
        ],
        "hits": [
            {"@type": "search:Hit", "annotations": [item["id"]], "match": item["body"]["value"]}
            for item in items
        ],
    }


def _second_version(address: str, items: list[Json], ignored: list[str]) -> Json:
    context = "http://iiif.io/api/search/2/context.json"
    page = {"@context": context, "id": address, "type": "AnnotationPage", "items": items}
    return page | ({"ignored": ignored} if ignored else {})


@router.get("/iiif/search/{version}")
@router.get("/iiif/search/{version}/{settings:path}")
async def content_search(
    context: Shared,
    request: Request,
    version: SearchVersion,
    settings: str = "",
    q: Annotated[str, Query(max_length=MAX_QUERY_LENGTH)] = "",
) -> Json:
    """The likely hits of any of the words in `q`.

    Viewers add their own query to the address, so `folder=` and `canvas=` go in its path.
    """
    given = dict(parse_qsl(settings))
    if given.keys() - {"folder", "canvas"} or (settings and not given):
        raise TextualityError(
            "The path of a search service ends in folder=...&canvas=..., or neither."
        )
    words = [word for word in q.split() if any(map(str.isalnum, word))]
    spots = await context.heavy.run(_spots, context, words, given.get("folder"))
    served = f"{request.base_url}images/{{}}/file"
    likely: list[Spot] = [
        {"canvas": served.format(spot["id"]), **spot} for spot in spots if spot["score"] >= LIKELY
    ]
    items = list(annotations(likely, target_by(given.get("canvas"))))
    ignored = [name for name in _IGNORED if name in request.query_params]
    form = _first_version if version == SearchVersion.FIRST else _second_version
    return form(str(request.url), items, ignored) | {"pending": spots.pending}
