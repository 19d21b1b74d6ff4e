"""Every file is accounted for over HTTP, and no answer gives a secret away."""

import csv
import functools
import io
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.common import eventually, serving
from tests.helpers import SAMPLES, copy_samples, stems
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


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def test_no_answer_has_the_password_or_signature_of_a_source(tmp_path):
    handler = functools.partial(QuietFiles, directory=SAMPLES)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as files:
        threading.Thread(target=files.serve_forever).start()
        site = f"http://me:hunter2@127.0.0.1:{files.server_port}"
        urls = [f"{site}/{name}.jpg?X-Amz-Signature=hunter2" for name in ("meme", "lost", "cat")]
        (listed := tmp_path / "urls.txt").write_text("\n".join(urls[:2]))
        options = listed, urls[2], "--workers", 1, "--index", tmp_path / "index"
        try:
            with serving(tmp_path / "log", *options) as client:
                eventually(lambda: not client.get("/status").json()["indexing"])
                hits = client.get("/search").json()["hits"]
                assert stems(hits) == ["meme", "cat"]
                assert stems(client.get("/failures").json()) == ["lost"]
                assert client.get("/status").json()["job"]["retry_in"] is None
                image = f"/images/{hits[0]['id']}"
                paths = "/status", "/search", "/failures?format=csv", "/skipped", "/pending"
                for path in (*paths, image, f"{image}/lines", f"{image}/file"):
                    answer = client.get(path)
                    assert "hunter2" not in f"{answer.text}{answer.headers.raw}", path
        finally:
            files.shutdown()
    assert "hunter2" not in (tmp_path / "log").read_text()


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
