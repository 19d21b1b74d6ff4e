"""The images of IIIF Presentation manifests and collections, versions 2 and 3."""

import json
import re
from collections.abc import Iterator
from typing import Any

from detector.common.errors import ImageError, TooLargeError, cause
from detector.common.urls import public
from detector.decoding.formats import HEAD_BYTES
from indexer.sources import entries, locations, parts
from indexer.sources.entries import Entry, Found, Skipped, Unreadable
from indexer.sources.selection import Selection

MAX_MANIFEST_BYTES = 2**28
_NAME = re.compile(r"manifest|collection|.*\.json(ld)?", re.IGNORECASE)
_IMAGE_SERVICE = re.compile(r"ImageService(\d)|iiif\.io/api/image/(\d)|image-api/(1)")
_WHOLE_IMAGE = {"1": "full/0/native.jpg", "2": "full/0/default.jpg", "3": "max/0/default.jpg"}
_BOX = re.compile(r"xywh=(?:pixel:)?((?:\d{1,9},){3}\d{1,9})")
_NOT_IIIF = "it is no IIIF manifest or collection"

_Node = dict[str, Any]


def is_manifest_name(location: str) -> bool:
    return bool(_NAME.fullmatch(locations.file_name(location)))


def is_manifest(location: str) -> bool:
    """Whether a line of a list names a manifest: on the web by its name, and here by its start."""
    if (path := locations.to_path(location)) is None or not is_manifest_name(location):
        return locations.is_web(location) and is_manifest_name(location)
    try:
        with open(path, "rb") as file:
            return b"api/presentation" in file.read(HEAD_BYTES).replace(b"\\", b"")
    except OSError:
        return False


def canvases(location: str, address: str, chosen: Selection) -> Iterator[Entry]:
    """Yields the images of a manifest in its order, or those of all that a collection holds."""
    ahead, seen = [(location, address)], {location}
    while ahead:
        location, address = ahead.pop()
        try:
            document = _load(address or location)
        except (OSError, ImageError) as error:
            yield Unreadable(location, cause(error), is_folder=True)
            continue
        children = []
        for node in _leaves(document):
            if _kind(node) == "canvas":
                yield from _images(node, location, chosen)
            elif (child := _on_web(_id(node))) is None:
                yield _nameless(location, node, "a manifest")
            elif reason := chosen.exclusion(child[0]):
                yield Skipped(child[0], reason)
            elif child[0] not in seen:
                seen.add(child[0])
                children.append(child)
        ahead += reversed(children)


def _load(address: str) -> _Node:
    with locations.open_file(address, whole=True) as file:
        data = file.read(MAX_MANIFEST_BYTES + 1)
    if len(data) > MAX_MANIFEST_BYTES:
        raise TooLargeError(f"it is larger than the limit of {MAX_MANIFEST_BYTES:,} bytes")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ImageError(f"{_NOT_IIIF}, nor valid JSON (JSON Lines must end in .jsonl)") from error
    if not isinstance(document, dict) or _kind(document) not in ("manifest", "collection"):
        raise ImageError(_NOT_IIIF)
    return document


def _nodes(node: _Node, *fields: str) -> list[_Node]:
    """Returns the objects in these fields. JSON-LD allows one, a list, or just an id."""
    values = [node.get(field) for field in fields]
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return [
        {"id": item} if isinstance(item, str) else item
        for item in items
        if isinstance(item, str | dict)
    ]


def _id(node: _Node) -> str:
    return str(node.get("id") or node.get("@id") or "").strip()


def _kind(node: _Node) -> str:
    return str(node.get("type") or node.get("@type") or "").rpartition(":")[2].lower()


def _on_web(url: str) -> tuple[str, str] | None:
    """A manifest is a stranger's text, so it may not name local files."""
    return locations.resolve(url) if locations.is_web(url) and url.isprintable() else None


def _leaves(document: _Node) -> Iterator[_Node]:
    """Yields a document's canvases, and its references to other documents, in order."""
    ahead = [document]
    while ahead:
        if _kind(node := ahead.pop()) == "canvas":
            yield node
            continue
        inner = _nodes(node, "sequences", "items", "members", "collections", "manifests")
        inner += [{"type": "Canvas"} | canvas for canvas in _nodes(node, "canvases")]
        # A long collection of version 2 comes in pages.
        if inner := inner + _nodes(node, "first", "next"):
            ahead += reversed(inner)
        elif node is not document and _kind(node) != "sequence":
            yield node


def _images(canvas: _Node, manifest: str, chosen: Selection) -> Iterator[Entry]:
    painted = _nodes(canvas, "images") + [
        annotation for page in _nodes(canvas, "items") for annotation in _nodes(page, "items")
    ]
    bodies = [(body, annotation) for annotation in painted for body in _bodies(annotation)]
    if not bodies:
        yield Skipped(_shown(manifest, canvas), "the canvas has no image")
    for body, annotation in bodies:
        if _kind(body) in ("sound", "audio", "text", "textualbody", "model", "dataset"):
            yield Skipped(_shown(manifest, body))
        elif (place := _on_web(_largest(body))) is None:
            yield _nameless(manifest, canvas, "an image")
        elif reason := chosen.exclusion(place[0]):
            yield Skipped(place[0], reason)
        elif isinstance(entry := entries.named(*place, chosen), Found):
            name = parts.storable_key(public(_id(canvas)))
            yield entry._replace(canvas=name + _covered(canvas, annotation))
        else:
            yield entry


def _bodies(annotation: _Node) -> Iterator[_Node]:
    """A choice stands for all its images, and a cropped resource for the whole of its own."""
    ahead = _nodes(annotation, "body", "resource")[::-1]
    while ahead:
        if inner := _nodes(body := ahead.pop(), "items", "default", "item", "source", "full"):
            ahead += reversed(inner)
        elif body != {"id": "rdf:nil"}:
            yield body


def _covered(canvas: _Node, annotation: _Node) -> str:
    """Returns the fragment of the canvas that an annotation paints, or "" if it has no size."""
    target = str(annotation.get("target") or annotation.get("on"))
    whole = f"xywh=0,0,{canvas.get('width')},{canvas.get('height')}"
    box = _BOX.search(target) or _BOX.search(whole)
    return f"#xywh={box[1]}" if box and _id(canvas) else ""


def _largest(image: _Node) -> str:
    """Returns the URL of the whole image from its service, since its own id may be a thumbnail."""
    for service in _nodes(image, "service"):
        described = [service.get(field) for field in ("type", "@type", "profile", "@context")]
        if (api := _IMAGE_SERVICE.search(str(described))) and _id(service):
            base, mark, query = _id(service).partition("?")
            request = _WHOLE_IMAGE.get(api[api.lastindex or 0], _WHOLE_IMAGE["3"])
            return f"{base.removesuffix('/info.json').rstrip('/')}/full/{request}{mark}{query}"
    return _id(image)


def _shown(manifest: str, node: _Node) -> str:
    name = parts.storable_key(public(_id(node)))
    return name if locations.is_web(name) else f"{manifest}#{name}"


def _nameless(manifest: str, node: _Node, what: str) -> Found:
    problem = ImageError(f"{what} is named by something other than an http(s) URL")
    return Found(_shown(manifest, node), "", data=problem)
