"""The columns of each kind of row. Fixed, so that an empty result has them too."""

from typing import Any

from detector.results import Request
from indexer.query import Query

Columns = dict[str, Any]
"""A column's type is int, float, str or bool, a list of one type, or further columns."""

_POLYGON = [[float]]
HIT: Columns = {
    "id": int,
    "uri": str,
    "page": int,
    "score": float,
    "textuality": float,
    "text_area": float,
    "width": int,
    "height": int,
    "key": str,
}
_LINE = {"polygon": _POLYGON, "score": float}
_SPAN = {"start": int, "end": int, "polygon": _POLYGON}
_READ_LINE = _LINE | {
    **{"text": str, "unread": bool, "script": str, "confidence": float},
    **{"outline": _POLYGON, "words": [_SPAN]},
}


def hit(query: Query) -> Columns:
    columns = dict(HIT)
    if query.is_for_text:
        columns |= {"lines": [_READ_LINE | {"matches": [_SPAN | {"near": bool}]}], "near": bool}
    if query.with_lines:
        columns = columns | {"lines": columns.get("lines", [_READ_LINE]), "error": str}
    columns |= {"pages": int, "taken": str, "time": float, "canvas": str, "canvas_box": [int]}
    if query.keywords:
        columns["term"] = str
    return columns | ({"copies": [int]} if query.fold_copies else {})


def detection(request: Request) -> Columns:
    line = _READ_LINE if request.read else _LINE
    word = {"word": int, "prior": float, "role": str, "scale": float}
    points = {name: [float] for name in ("centre", "top", "bottom")}
    page = {
        "uri": str,
        "page": int,
        "width": int,
        "height": int,
        "textuality": float,
        "lines": [line],
    }
    return page | ({"words": [word | points]} if request.explain else {})
