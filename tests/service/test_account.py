"""Every file is accounted for over HTTP, and no answer gives a secret away."""

import csv
import io
import shutil

from benchmarks.common import serving
from tests.helpers import copy_samples, stems
from textuality import Index


def test_lists_come_in_pages_or_whole(service):
    status = service.get("/status").json()
    assert (status["failed"], status["pending"], status["newer_models"]) == (service.broken, 0, [])
    first, rest = (service.get(f"/failures?offset={offset}").json() for offset in (0, 100))
    assert (len(first), len({row["uri"] for row in first + rest})) == (100, service.broken)
    saved = service.get("/failures?format=csv")
    assert saved.headers["Content-Disposition"] == "attachment; filename*=UTF-8''failures.csv"
    assert list(csv.DictReader(io.StringIO(saved.text))) == [
        {"uri": row["uri"], "page": "1", "error": "the file is empty"} for row in first + rest
    ]
    skipped = service.get("/skipped").json()
    assert (len(skipped), "README" in stems(skipped)) == (status["skipped"], True)
    assert all(row["reason"] for row in skipped)
    assert service.get("/pending").json() == []
    assert service.get("/pending?format=csv").text == "uri,reason\r\n"


def test_an_index_that_is_replaced_while_served(tmp_path, quick_jobs):
    for name in ("meme", "cat"):
        with Index(tmp_path / name, create=True) as index:
            index.add(copy_samples(tmp_path / f"{name} photos", name))

    def seen():
        [hit] = client.get("/search").json()["hits"]
        identity = client.get("/status").json()["identity"]
        return hit["id"], stems([hit]), identity, client.get("/images/1/thumbnail").content

    with serving(tmp_path / "log", "--index", tmp_path / "meme", "--workers", 1) as client:
        before = seen()
        shutil.rmtree(tmp_path / "meme")
        for path in ("/search", "/healthz"):
            assert "is gone" in client.get(path).json()["error"]
        (tmp_path / "cat").rename(tmp_path / "meme")
        after = seen()
    assert (before[:2], after[:2]) == ((1, ["meme"]), (1, ["cat"]))
    assert all(old != new for old, new in zip(before[2:], after[2:], strict=True))
