"""A detection as PAGE XML or ALTO 4, for transcription tools."""

import functools
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from detector.results import Detection, Point, TextLine
from indexer.output.annotations import file_name

_PAGE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/{year}-07-15"
_ALTO = "http://www.loc.gov/standards/alto/ns-v4#"
_ALTO_SCHEMA = "http://www.loc.gov/standards/alto/v4/alto-4-2.xsd"
"""The first version with baselines as points, and the one that eScriptorium itself writes."""
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _text(parent: Element, tag: str, text: str) -> None:
    SubElement(parent, tag).text = _NOT_XML.sub("\ufffd", text)


def _file_name(detection: Detection) -> str:
    return _NOT_XML.sub("\ufffd", file_name(detection.uri))


def _points(points: Sequence[Point], between: str) -> str:
    return " ".join(f"{max(0, x):.0f}{between}{max(0, y):.0f}" for x, y in points)


def _baseline(line: TextLine) -> list[Point]:
    return [line.polygon[3], line.polygon[2]]


def _bounds(points: Sequence[Point]) -> tuple[float, float, float, float]:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _corners(detection: Detection) -> list[Point]:
    return [point for line in detection.lines for point in line.polygon]


def _document(root: Element) -> bytes:
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _root(tag: str, namespace: str, schema: str) -> Element:
    location = {
        "{http://www.w3.org/2001/XMLSchema-instance}schemaLocation": f"{namespace} {schema}"
    }
    return Element(tag, location, xmlns=namespace)


def page_xml(detection: Detection, year: int = 2019) -> bytes:
    """Returns a PAGE document in the schema of `year`. Transkribus reads only that of 2013."""
    namespace = _PAGE.format(year=year)
    root = _root("PcGts", namespace, f"{namespace}/pagecontent.xsd")
    metadata = SubElement(root, "Metadata")
    now = datetime.now(UTC).isoformat(timespec="seconds")
    for tag, text in (("Creator", "Textuality"), ("Created", now), ("LastChange", now)):
        _text(metadata, tag, text)
    size = {"imageWidth": str(detection.width), "imageHeight": str(detection.height)}
    page = SubElement(root, "Page", size, imageFilename=_file_name(detection))
    if detection.lines:
        left, top, right, bottom = _bounds(_corners(detection))
        region = SubElement(page, "TextRegion", id="region")
        outline = [(left, top), (right, top), (right, bottom), (left, bottom)]
        SubElement(region, "Coords", points=_points(outline, ","))
        for number, line in enumerate(detection.lines, 1):
            element = SubElement(region, "TextLine", id=f"line{number}")
            confidence = {"conf": str(line.score)} if year > 2013 else {}
            SubElement(element, "Coords", confidence, points=_points(line.polygon, ","))
            SubElement(element, "Baseline", points=_points(_baseline(line), ","))
            if line.text:
                _text(SubElement(element, "TextEquiv"), "Unicode", line.text)
    return _document(root)


def _place(points: Sequence[Point]) -> dict[str, str]:
    left, top, right, bottom = map(round, _bounds(points))
    return {
        "HPOS": str(left),
        "VPOS": str(top),
        "WIDTH": str(right - left),
        "HEIGHT": str(bottom - top),
    }


def alto(detection: Detection) -> bytes:
    """Returns an ALTO document, in pixels, with one string for each line."""
    root = _root("alto", _ALTO, _ALTO_SCHEMA)
    description = SubElement(root, "Description")
    _text(description, "MeasurementUnit", "pixel")
    _text(SubElement(description, "sourceImageInformation"), "fileName", _file_name(detection))
    size = {"WIDTH": str(detection.width), "HEIGHT": str(detection.height)}
    page = SubElement(
        SubElement(root, "Layout"), "Page", size, ID="page", PHYSICAL_IMG_NR=str(detection.page)
    )
    space = SubElement(page, "PrintSpace", size, HPOS="0", VPOS="0")
    if detection.lines:
        block = SubElement(space, "TextBlock", _place(_corners(detection)), ID="block")
        for number, line in enumerate(detection.lines, 1):
            place, baseline = _place(line.polygon), _points(_baseline(line), " ")
            element = SubElement(block, "TextLine", place, ID=f"line{number}", BASELINE=baseline)
            SubElement(SubElement(element, "Shape"), "Polygon", POINTS=_points(line.polygon, " "))
            SubElement(element, "String", place, CONTENT=_NOT_XML.sub("\ufffd", line.text or ""))
    return _document(root)


LAYOUTS: dict[str, Callable[[Detection], bytes]] = {
    "page": page_xml,
    "page2013": functools.partial(page_xml, year=2013),
    "alto": alto,
}
"""The writer of each of these formats."""
