"""Transcribed words or lines, from PAGE XML, ALTO or a table."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from detector.common.arrays import Array
from detector.common.errors import TextualityError
from detector.common.geometry import upright_quad
from indexer.sources.tables import read_table

_COLUMNS = ("image", "x1", "y1", "x2", "y2", "text")
_SUFFIXES = (".xml", ".csv", ".tsv")


class Annotation(NamedTuple):
    image: str
    outline: Array
    text: str
    page: int = 1
    size: tuple[float, float] | None = None
    """Of the page, in the outline's units, where the file says."""


def _number(cell: str) -> float:
    if not re.fullmatch(r"-?\d+([.,](\d{1,2}|\d{4,}|\d+[eE]\+?0?\d))?", cell):
        raise ValueError(f"{cell!r} is not a plain number of pixels, such as 1234 or 1234.5")
    return float(cell.replace(",", "."))


def _table(path: Path) -> Iterator[Annotation]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        expected = "the columns " + ", ".join(_COLUMNS)
        for line, row in read_table(file, set(_COLUMNS).issubset, str(path), expected):
            try:
                outline = upright_quad(*(_number(row[name]) for name in _COLUMNS[1:5]))
                yield Annotation(row["image"], outline, row["text"], int(row.get("page") or 1))
            except ValueError as error:
                raise TextualityError(f"{path}, line {line}: {error}.") from error


def _points(text: str) -> Array:
    return np.array(text.replace(",", " ").split(), float).reshape(-1, 2)


def _page_xml(root: Element) -> Iterator[Annotation]:
    def text(element: Element) -> str:
        return (element.findtext("{*}TextEquiv/{*}Unicode") or "").strip()

    for page in root.iterfind("{*}Page"):
        size = float(page.attrib["imageWidth"]), float(page.attrib["imageHeight"])
        for line in page.iterfind(".//{*}TextLine"):
            words = [word for word in line.iterfind("{*}Word") if text(word)]
            # A line corrected by hand may have left its words behind.
            agree = words and text(line).replace(" ", "") in ("", "".join(map(text, words)))
            for element in words if agree else [line]:
                if (coords := element.find("{*}Coords")) is not None and text(element):
                    yield Annotation(
                        page.attrib["imageFilename"],
                        _points(coords.attrib["points"]),
                        text(element),
                        1,
                        size,
                    )


def _alto_outline(element: Element) -> Array | None:
    if (polygon := element.find("{*}Shape/{*}Polygon")) is not None:
        return _points(polygon.attrib["POINTS"])
    if "WIDTH" not in element.attrib:
        return None
    left, top, width, height = (
        float(element.attrib[name]) for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT")
    )
    return upright_quad(left, top, left + width, top + height)


def _alto(root: Element, name: str) -> Iterator[Annotation]:
    image = (root.findtext(".//{*}sourceImageInformation/{*}fileName") or name).strip()
    for page in root.iterfind(".//{*}Page"):
        size = (
            (float(page.attrib["WIDTH"]), float(page.attrib["HEIGHT"]))
            if "WIDTH" in page.attrib
            else None
        )
        number = int(float(page.get("PHYSICAL_IMG_NR") or 1))
        for line in page.iterfind(".//{*}TextLine"):
            strings = line.findall("{*}String")
            pieces = [(_alto_outline(string), string.attrib["CONTENT"]) for string in strings]
            if len(pieces) == 1 or any(outline is None for outline, _ in pieces):
                pieces = [(_alto_outline(line), " ".join(text for _, text in pieces))]
            yield from (
                Annotation(image, o, text, number, size)
                for o, text in pieces
                if o is not None and text
            )


def _xml(path: Path, named: bool) -> list[Annotation]:
    try:
        root = ElementTree.parse(path).getroot()
        if root.tag.endswith("PcGts"):
            return list(_page_xml(root))
        if root.tag.endswith("alto"):
            return list(_alto(root, path.name))
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise TextualityError(f"{path} is not well-formed PAGE XML or ALTO: {error}.") from error
    if named:
        raise TextualityError(f"{path} is neither PAGE XML nor ALTO.")
    return []


def read_annotations(paths: Sequence[Path]) -> list[Annotation]:
    """A folder stands for the tables and XML files below it, less an export's METS file."""
    found: list[Annotation] = []
    for given in paths:
        below = sorted(p for p in given.rglob("[!.]*") if p.suffix.lower() in _SUFFIXES)
        for path in below if given.is_dir() else [given]:
            found += _xml(path, path == given) if path.suffix.lower() == ".xml" else _table(path)
    if not found:
        raise TextualityError("The annotations hold no transcribed word or line.")
    return found
