"""Hits as W3C Web Annotations, the form in which IIIF viewers take highlights."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from indexer.sources import locations

Row = Mapping[str, Any]
CONTEXT = "http://www.w3.org/ns/anno.jsonld"
_IMAGE_REQUEST = re.compile(
    r"([^/]+)/(?:full|square|(?:pct:)?[\d.,]+)/[^/]+/!?[\d.]+"
    r"/(?:default|color|gr[ae]y|bitonal|native)(\.\w+)$"
)
"""The end of a IIIF Image API address: identifier, region, size, rotation, quality and format."""
_IMAGE_SUFFIX = re.compile(r"\.(jp2|jpx|jpe?g|png|p?tiff?)$", re.IGNORECASE)


def file_name(uri: str) -> str:
    """Returns the name of a file or archive member. A IIIF image is named by its identifier."""
    location, _, member = uri.partition("::")
    if member or not locations.is_url(location):
        return posixpath.basename(member or location)
    path = urlsplit(location).path
    if request := _IMAGE_REQUEST.search(path):
        return _IMAGE_SUFFIX.sub("", posixpath.basename(unquote(request[1]))) + request[2]
    return unquote(posixpath.basename(path))


def _own_address(hit: Row) -> str:
    address: str = hit["uri"] if locations.is_url(hit["uri"]) else Path(hit["uri"]).as_uri()
    # The fragment is taken by the region.
    if hit["page"] == 1:
        return address
    return f"{address}{'&' if '?' in address else '?'}page={hit['page']}"


def target_by(template: str | None) -> Callable[[Row], str]:
    """Returns what gives a hit's canvas, by a template with {id}, {name}, {stem} and {page}.

    Without a template it is the canvas that the hit's manifest names, or else the image itself.
    """

    def target(hit: Row) -> str:
        if template is None:
            return hit.get("canvas") or _own_address(hit)
        name = file_name(hit["uri"])
        values = {**hit, "name": name, "stem": posixpath.splitext(name)[0]}
        return re.sub(
            r"{(id|page|name|stem)}", lambda key: quote(str(values[key[1]]), safe=""), template
        )

    return target


def bounds(polygon: Sequence[Sequence[float]]) -> tuple[int, int, int, int]:
    """Returns the left, top, right and bottom of a polygon, in whole pixels from 0."""
    xs, ys = ([max(0, round(value)) for value in axis] for axis in zip(*polygon, strict=True))
    return min(xs), min(ys), max(xs), max(ys)


def _regions(hit: Row) -> Iterator[tuple[Sequence[int], str | None]]:
    if "box" in hit:
        yield hit["box"], hit.get("text")
    elif "lines" in hit:
        for line in hit["lines"]:
            yield bounds(line["polygon"]), line.get("text")
    else:
        yield (0, 0, hit["width"], hit["height"]), None


def _on_canvas(box: Sequence[int], hit: Row) -> Sequence[int]:
    """Returns a box of the image's pixels in the coordinates of its canvas."""
    x, y, width, height = hit["canvas_box"]
    across, down = width / hit["width"], height / hit["height"]
    return bounds([(x + box[i] * across, y + box[i + 1] * down) for i in (0, 2)])


def annotations(hits: Iterable[Row], target: Callable[[Row], str]) -> Iterator[dict[str, Any]]:
    """Yields one for each box or line, as a comment: Mirador hides mere highlights by default."""
    for hit in hits:
        canvas = target(hit)
        for box, text in _regions(hit):
            is_own = canvas == hit.get("canvas") and hit.get("canvas_box")
            left, top, right, bottom = _on_canvas(box, hit) if is_own else box
            region = f"{left},{top},{right - left},{bottom - top}"
            value = text or f"Score {hit.get('score', 1):.2f}"
            yield {
                "id": f"{re.split('[?#]', canvas)[0]}/annotations/{hit['id']}/{region}",
                "type": "Annotation",
                "motivation": "commenting",
                "body": {"type": "TextualBody", "format": "text/plain", "value": value},
                "target": f"{canvas}#xywh={region}",
            }


def annotation_page(identifier: str) -> dict[str, Any]:
    """Returns a page without annotations. `items` is its last key."""
    return {"@context": CONTEXT, "id": identifier, "type": "AnnotationPage", "items": []}
