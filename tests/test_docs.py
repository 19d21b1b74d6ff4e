"""The manual's examples, run in order as a reader would."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from PIL import Image

from benchmarks.spotting import words
from tests.helpers import ROOT, SAMPLES

PAGES = {
    "filter-a-dataset": ["1 of 2 masked []", "['cat']", "['photos/cat.jpg']", "[True, False]"],
    "search-a-photo-library": ["menu.jpg", "['HARBOUR STREET']", "WE SAW YOU"],
    "spot-words-in-an-archive": [
        "id,uri,page,box,score",
        "https://example.org/iiif/page0/canvas#xywh=",
    ],
}


@pytest.fixture
def desk(tmp_path, page, request):
    shutil.copytree(SAMPLES, tmp_path / "photos")
    (tmp_path / "shards").mkdir()
    with tarfile.open(tmp_path / "shards" / "00000.tar", "w") as shard:
        for name in ("meme.jpg", "cat.jpg"):
            shard.add(SAMPLES / name, name)
    if "archive" in page:
        table = request.getfixturevalue("manuscript")
        (tmp_path / "scans").mkdir()
        shutil.copy(table.parent / "page0.jpg", tmp_path / "scans")
        rows = [
            row
            for row in table.read_text("utf-8").splitlines()
            if row.startswith(("image", "page0"))
        ]
        (tmp_path / "words.csv").write_text("\n".join(rows), "utf-8")
        Image.open(table.parent / "page0.jpg").crop(words(table)[0].box).save(tmp_path / "word.png")
    return tmp_path


@pytest.mark.parametrize("page", PAGES)
def test_examples(page, desk):
    text, printed = (ROOT / "docs" / f"{page}.md").read_text("utf-8"), ""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if "import torch" in code:
            pytest.importorskip("torch")
        command = (
            ["bash", "-eo", "pipefail", "-c", code]
            if language == "sh"
            else [sys.executable, "-c", code]
        )
        printed += subprocess.check_output(
            command, cwd=desk, env=os.environ | {"PATH": path, "HF_HUB_OFFLINE": "1"}, text=True
        )
    assert [expected for expected in PAGES[page] if expected not in printed] == []


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
                ]
