"""Hits as W3C Web Annotations, the form in which IIIF viewers take highlights."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from indexer.sources import locations

Row = Mapping[str, Any]
CONTEXT = "http://www.w3.org/ns/anno.jsonld"


def target_by(template: str | None) -> Callable[[Row], str]:
    """A canvas from a template with {id}, {name}, {stem} and {page}; without one, the image."""

    def target(hit: Row) -> str:
        if template is None:
            return hit["uri"] if locations.is_url(hit["uri"]) else Path(hit["uri"]).as_uri()
        name = posixpath.basename(hit["uri"].partition("::")[0])
        values = {
            "id": hit["id"],
            "page": hit["page"],
            "name": name,
            "stem": posixpath.splitext(name)[0],
        }
        address = template
        for key, value in values.items():
            address = address.replace(f"{{{key}}}", quote(str(value), safe=""))
        return address

    return target


def _regions(hit: Row) -> Iterator[tuple[list[float], str | None]]:
    if "box" in hit:
        yield hit["box"], hit.get("text")
    elif "lines" in hit:
        for line in hit["lines"]:
            xs, ys = zip(*line["polygon"], strict=True)
            yield [min(xs), min(ys), max(xs), max(ys)], line["text"]
    else:
        yield [0, 0, hit["width"], hit["height"]], None


def annotations(hits: Iterable[Row], target: Callable[[Row], str]) -> Iterator[dict[str, Any]]:
    for hit in hits:
        for box, text in _regions(hit):
            left, top, right, bottom = map(round, box)
            region = f"{left},{top},{right - left},{bottom - top}"
            annotation = {
                "id": f"urn:textuality:{hit['id']}:{region}",
                "type": "Annotation",
                "motivation": "commenting" if text else "highlighting",
                "target": f"{target(hit)}#xywh={region}",
            }
            body = {"type": "TextualBody", "format": "text/plain", "value": text}
            yield annotation | {"body": body} if text else annotation


def annotation_page(identifier: str) -> dict[str, Any]:
    return {"@context": CONTEXT, "id": identifier, "type": "AnnotationPage", "items": []}
