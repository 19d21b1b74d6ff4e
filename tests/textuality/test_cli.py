import csv
import io
import json
import os
import pty
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pyarrow.parquet
import pytest
from PIL import Image

from benchmarks.common import COMMAND
from tests.helpers import ROOT, SAMPLES, TEXT_FREE, cli, copy_samples, many_photos, rows, sign


@pytest.fixture
def place(samples_index):
    return "--index", samples_index.store.folder


@pytest.mark.parametrize(
    "command",
    [
        "index missing",
        "serve missing",
        "detect missing.jpg",
        "search",
        "status",
        "serve --port 0",
        "index",
        "spot --text a",
        "remove 1",
        "index . --model missing",
    ],
)
def test_what_is_missing_gets_one_line_and_nothing_is_created(tmp_path, command):
    done = cli(*command.split(), check=False, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n"), done.stdout) == (1, 1, "")
    assert list(tmp_path.iterdir()) == []


def test_the_version_is_the_changelogs_newest():
    assert f"# Changelog\n\n## {cli('--version').stdout}" in (ROOT / "CHANGELOG.md").read_text()


def test_a_broken_image_is_counted_and_listed(tmp_path):
    (copy_samples(tmp_path / "photos", "meme") / "empty.png").touch()
    assert "1 indexed, 1 failed" in cli("index", "photos", cwd=tmp_path).stderr
    place = ("--index", tmp_path / "textuality-index")
    assert rows("status", "--failed", *place) == [
        {"uri": str(tmp_path / "photos/empty.png"), "page": 1, "error": "the file is empty"}
    ]
    assert "whole" in cli("status", "--verify", *place).stderr
    done = cli("detect", tmp_path / "photos", "--format", "jsonl", check=False)
    assert (
        done.returncode,
        done.stdout.count("\n"),
        "empty.png: the file is empty" in done.stderr,
    ) == (1, 1, True)
    assert "1 removed" in cli("remove", tmp_path / "photos/empty.png", *place).stderr


@contextmanager
def on_a_terminal(folder, *arguments):
    """A command's process, and the frames that it draws."""
    ours, theirs = pty.openpty()
    terminal = os.environ | {"TERM": "xterm", "COLUMNS": "100", "NO_COLOR": "1"}
    job = subprocess.Popen([*COMMAND, *arguments], cwd=folder, stderr=theirs, env=terminal)
    os.close(theirs)
    with open(ours, encoding="utf-8") as frames:
        try:
            yield job, frames
        finally:
            job.kill()
            job.wait()


def test_a_terminal_gets_a_bar_with_rate_and_time_left(tmp_path):
    """The job is far longer than the wait for its bar on any machine, and is ended once seen."""
    folder = many_photos(tmp_path / "photos", 4000)
    with on_a_terminal(tmp_path, "index", folder, "--workers", "1") as (_, frames):
        assert any(re.search(r"index .*\d/4000 [1-9][\d,]*/s \d+:\d\d", f) for f in frames)


def test_a_job_of_two_steps_ends_cleanly_on_a_terminal(tmp_path):
    with on_a_terminal(tmp_path, "index", SAMPLES, "--read") as (job, frames):
        assert any("20 indexed" in frame for frame in frames)
        assert job.wait() == 0


def test_every_format_holds_the_same_hits(place, tmp_path):
    search = ("search", *place, "--limit", 0)
    hits = rows(*search)
    assert len(hits) == 20
    table = list(csv.DictReader(io.StringIO(cli(*search, "--format", "csv").stdout)))
    assert [(int(row["id"]), float(row["score"])) for row in table] == [
        (hit["id"], hit["score"]) for hit in hits
    ]
    cli(*search, "--output", tmp_path / "hits.parquet")
    stored = pyarrow.parquet.read_table(tmp_path / "hits.parquet").to_pylist()
    assert [{k: v for k, v in row.items() if v is not None} for row in stored] == hits
    assert cli(*search).stdout.splitlines()[1].endswith(hits[0]["uri"])
    assert len(json.loads(cli(*search, "--format", "annotations").stdout)["items"]) == 20
    plain = cli(*search, "--max-textuality", 0.5, "--format", "paths").stdout.splitlines()
    assert set(plain) == {str(SAMPLES / f"{name}.jpg") for name in TEXT_FREE}


def test_an_empty_result_keeps_its_columns_and_a_refusal_keeps_the_old_file(place, tmp_path):
    cli("search", *place, "--text", "zebra", "--output", path := tmp_path / "none.parquet")
    cli("search", *place, "--like", 999, "--output", path, check=False)
    assert "lines" in pyarrow.parquet.read_table(path).column_names


def test_names_and_text_stay_text(tmp_path):
    names = [b"caf\xe9 \x1b[2J.png", b"two\nlines.png"]
    (folder := tmp_path / "photos").mkdir()
    for name in names:
        sign("=SUM(A1:A9)").save(folder / os.fsdecode(name))
    cli("index", "photos", "--read", cwd=tmp_path)
    paths = subprocess.check_output([*COMMAND, "search", "--format", "paths0"], cwd=tmp_path)
    assert paths.split(b"\0") == [*(bytes(folder) + b"/" + name for name in names), b""]
    assert "paths0" in cli("search", "--format", "paths", cwd=tmp_path, check=False).stderr
    assert len(cli("search", cwd=tmp_path).stdout.splitlines()) == 3
    table = csv.DictReader(
        io.StringIO(cli("search", "--text", "sum", "--format", "csv", cwd=tmp_path).stdout)
    )
    assert [row["text"][:5] for row in table] == ["'=SUM"] * 2


def test_detect_draws_and_exports_namesakes_apart(tmp_path):
    first, second = (copy_samples(tmp_path / name, "meme") / "meme.jpg" for name in "ab")
    shutil.copy(SAMPLES / "cat.jpg", second)
    found = rows("detect", first, second, "--draw", tmp_path / "drawn", "--explain", "--read")
    assert [([line["text"] for line in one["lines"]], len(one["words"]) > 50) for one in found] == [
        (["WE SAW YOU", "OPEN THE FRIDGE"], True),
        ([], False),
    ]
    red, green, _ = Image.open(tmp_path / "drawn/meme.lines.jpg").getpixel(
        tuple(map(round, found[0]["lines"][0]["polygon"][0]))
    )
    assert green > red + 100
    assert len(list((tmp_path / "drawn").iterdir())) == 2
    cli("detect", first, second, "--format", "alto", "--output", tmp_path / "alto")
    assert sorted(
        path.read_text().count("<TextLine") for path in (tmp_path / "alto").iterdir()
    ) == [0, 2]
    assert cli("detect", first, "--format", "page").stdout.count("<TextLine") == 2
    assert len(cli("detect", first, second, "--format", "csv").stdout.splitlines()) == 4


def test_help_imports_nothing_heavy():
    code = "import sys, textuality.cli; print(*sys.modules)"
    assert not {"numpy", "sqlalchemy", "fastapi", "cv2"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def test_a_missing_extra_names_the_command(tmp_path):
    code = "import sys, textuality.cli; sys.modules['distributed'] = None; textuality.cli.main()"
    command = [sys.executable, "-c", code, "index", SAMPLES, "--cluster", "tcp://127.0.0.1:1"]
    assert (
        "pip install 'textuality[cluster]'"
        in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    )
