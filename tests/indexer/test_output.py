"""A search's hits as files."""

import base64
import csv
import hashlib
import io
import json
import random
import re
import zipfile
from xml.etree import ElementTree

import pyarrow.parquet
import pytest
from PIL import Image
from typer.testing import CliRunner

from benchmarks.synthetic import BLANK, add_image, level_lines, store_lines
from indexer.job.work import Failure, Page
from indexer.job.writer import Writer
from indexer.output import answers, bulk
from indexer.output.answers import write_answer
from indexer.output.formats import Format
from indexer.query import Query
from indexer.sources.parts import Part
from tests.helpers import sign
from textuality import Index, TextualityError
from textuality.cli import app

HOSTILE = '=SUM(1) <script>alert("door")</script>'


@pytest.fixture(scope="module")
def doors(tmp_path_factory):
    """25 images that show a door, and one that awaits reading."""
    with Index(tmp_path_factory.mktemp("doors") / "index", create=True) as index:
        with Writer.of(index.store) as writer:
            texts = [[HOSTILE], *(["first line", f"door {n} é"] for n in range(24))]
            store_lines(writer, [(add_image(writer), level_lines(own)) for own in texts])
            add_image(writer)
            writer.commit()
        yield index


def search(index, *arguments):
    given = ["search", "--index", index.store.folder, *arguments]
    return CliRunner().invoke(app, list(map(str, given)), catch_exceptions=False)


def test_the_terminal_shows_snippets_and_what_is_left_out(doors, tmp_path):
    done = search(doors, "--text", "door")
    assert len(done.stdout.splitlines()) == 21
    assert done.stdout.splitlines()[1].endswith("[door] 0 é")
    assert "20 of 25 hits" in done.stderr
    assert "1 pending image " in done.stderr
    assert (doors.search("door").pending, doors.search().pending) == (1, 0)
    (terms := tmp_path / "terms.txt").write_text("door\nzebra\n")
    done = search(doors, "--keywords", terms, "--format", "jsonl")
    assert [json.loads(row)["term"] for row in done.stdout.splitlines()] == ["door"] * 25
    assert done.stderr.splitlines()[:2] == ["door: 25 hits", "zebra: no hits"]


def test_a_file_gets_every_hit_and_text_stays_text(doors, tmp_path):
    search(doors, "--text", "door", "--output", path := tmp_path / "all.csv")
    rows = list(csv.DictReader(io.StringIO(path.read_text("utf-8"))))
    assert len(rows) == 25
    assert {row["matched"] for row in rows} == {"door"}
    assert f"'{HOSTILE}" in [row["text"] for row in rows]
    with pytest.raises(TextualityError, match=r"No format goes by \.xlsx"):
        doors.save_search(tmp_path / "all.xlsx")
    assert list(tmp_path.iterdir()) == [path]


def test_all_stored_text_in_every_format(doors, tmp_path):
    for name in ("jsonl", "csv", "parquet", "txt"):
        assert doors.save_search(tmp_path / f"all.{name}", with_lines=True).listed == 26
    hits = [json.loads(row) for row in (tmp_path / "all.jsonl").read_text("utf-8").splitlines()]
    texts = [[line["text"] for line in hit["lines"]] for hit in hits]
    assert texts[:2] == [[HOSTILE], ["first line", "door 0 é"]]
    assert (doors.lines(2), doors.lines(26)) == (hits[1]["lines"], None)
    assert (texts[-1], hits[-1]["error"]) == ([], "awaits --read")
    table = pyarrow.parquet.read_table(tmp_path / "all.parquet").to_pylist()
    assert [[line["text"] for line in row["lines"]] for row in table] == texts
    assert "first line / door 0 é" in (tmp_path / "all.csv").read_text("utf-8")
    assert "00000002.jpg <==\nfirst line\ndoor 0 é\n" in (tmp_path / "all.txt").read_text("utf-8")

    doors.save_search(tmp_path / "pages", "door", format="page")
    assert len(list((tmp_path / "pages").iterdir())) == 25
    page = ElementTree.parse(tmp_path / "pages" / "00000002.xml")
    assert [text.text for text in page.iterfind(".//{*}Unicode")][:2] == texts[1]
    doors.save_search(tmp_path / "alto.zip", "script", format="alto")
    with zipfile.ZipFile(tmp_path / "alto.zip") as archive:
        alto = ElementTree.fromstring(archive.read("00000001.xml"))
    assert " ".join(word.get("CONTENT") for word in alto.iterfind(".//{*}String")) == HOSTILE


def test_a_report_holds_the_evidence_and_what_was_not_searched(tmp_path, quick_jobs, workers):
    (folder := tmp_path / "evidence").mkdir()
    for name in ("<b>.png", "changed.png"):
        sign(name).save(folder / name)
    (folder / "empty.jpg").touch()
    (folder / "notes.txt").write_text("notes")
    file, query = io.BytesIO(), Query(keywords=("door", "zebra"))
    with Index(tmp_path / "index", create=True) as index:
        index.add(folder)
        with Writer.of(index.store) as writer:
            lines = [*level_lines([HOSTILE]), *level_lines([""])]
            lines[1] |= {"text": None, "unread": True}
            store_lines(writer, [(hit["id"], lines) for hit in index.search()])
            writer.commit()
        sign("another").save(folder / "changed.png")
        with index.store.reading() as (connection, snapshot):
            write_answer(connection, snapshot, query, Format.HTML, file, workers=workers)
    report = file.getvalue().decode()
    for expected in (
        hashlib.sha256((folder / "<b>.png").read_bytes()).hexdigest(),
        '<mark class="exact">door</mark>',
        "has changed since it was indexed",
        "no hits",
        "the file is empty",
        "notes.txt",
        "With lines that could not be read: 2",
    ):
        assert expected in report
    assert "<script" not in report
    assert "<b>" not in report
    addresses = re.findall(r'(?:src|href)="([^"]*)"', report)
    page, crop = (Image.open(io.BytesIO(base64.b64decode(a.split(",")[1]))) for a in addresses)
    assert (page.size, crop.width) == ((200, 120), 720)


def test_parquet_by_columns_equals_the_hits(index, tmp_path, monkeypatch):
    monkeypatch.setattr(answers, "_MANY", 0)
    monkeypatch.setattr(bulk, "_SCANNED_IDS", 16)
    monkeypatch.setattr(bulk, "_STRETCH", 8)
    rng = random.Random(0)
    with Writer.of(index.store) as writer:
        for number in range(70):
            suffix = "jpg" if number < 20 else rng.choice(["jpg", "tar", "tar.gz", "zip"])
            member = rng.choice(["a.b/é.x.jpg", "plain", "d/.hid", ".x"]) * (suffix != "jpg")
            location = f"/{number}{chr(31) * (number == 40)}.{suffix}"
            canvas = rng.choice(["", "https://example.org/1", "https://example.org/2#xywh=0,1,2,3"])
            part = Part(location, member=member, page=2, key=rng.choice(["", "k"]), canvas=canvas)
            summary = BLANK._replace(
                width=number + 1, score=rng.randrange(9), text_area=rng.random()
            )
            result = Failure("broken") if number % 11 == 5 else (summary,)
            moments = rng.choice([None, "2024-01-01T00:00:00"]), rng.choice([None, 0.0, 12.345])
            page = Page(part, rng.choice([1, 3]), result, *moments)
            writer.put(writer.add_file(location, 1, "", number).id, page)
        writer.commit()
    index.remove(3)
    for options in ({}, {"max_text_area": 0.5, "offset": 3, "order": "least"}, {"words": 9}):
        index.save_search(path := tmp_path / "all.parquet", **options)
        stored = pyarrow.parquet.ParquetFile(path)
        assert stored.num_row_groups > 1
        rows = [{k: v for k, v in x.items() if v is not None} for x in stored.read().to_pylist()]
        assert rows == index.search(limit=0, **options)
