"""The columns of each kind of row. Fixed, so that an empty result has them too."""

from typing import Any

from detector.results import Request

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
TEXT_HIT: Columns = HIT | {"lines": [{"polygon": _POLYGON, "score": float, "text": str}]}
SPOT: Columns = {"id": int, "uri": str, "page": int, "box": [int], "score": float}
FAILURE: Columns = {"uri": str, "page": int, "error": str}
STATUS: Columns = {
    **dict.fromkeys(("images", "with_text", "failed", "segments", "textual_words"), int),
    **{"model": str, "features": str, "sources": [str], "stages": [str], "histogram": [int]},
}


def detection(request: Request) -> Columns:
    line = {"polygon": _POLYGON, "score": float} | (
        {"text": str, "unread": bool} if request.read else {}
    )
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
