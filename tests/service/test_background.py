"""The job inside the service, when things go wrong."""

import logging

import pytest
import sqlalchemy as sql

from benchmarks.common import eventually, serving
from service.background import BackgroundJob
from service.observability import JsonFormatter
from tests.helpers import copy_samples
from textuality import Index


def test_the_job_is_tried_again_once_the_other_writer_has_gone(tmp_path):
    photos = copy_samples(tmp_path / "photos", "meme")
    with Index(tmp_path / "index", create=True) as index:
        options = photos, "--index", index.store.folder, "--workers", 1
        (lock := index.store.writing()).__enter__()
        with serving(tmp_path / "log", *options) as client:
            eventually(lambda: "Another job" in str(client.get("/status").json()["job"]["error"]))
            lock.__exit__(None, None, None)
            eventually(lambda: client.get("/status").json()["images"] == 1)
            eventually(lambda: not client.get("/status").json()["indexing"])
            job = client.get("/status").json()["job"]
            assert (job["error"], job["retry_in"]) == (None, None)
            assert client.post("/job/retry").status_code == 409


def test_a_database_fault_shows_as_a_cause_and_can_be_retried_at_once(monkeypatch):
    monkeypatch.setattr("service.background._FIRST_WAIT_SECONDS", 3000)
    attempts = []

    def job(progress):
        attempts.append(progress)
        progress.incomplete = len(attempts) == 2
        if len(attempts) == 1:
            with sql.create_engine("sqlite://").connect() as connection:
                connection.execute(sql.text("SELECT name FROM lost"))

    with (background := BackgroundJob(job)):
        eventually(lambda: background.status().retry_in)
        assert background.status().error == "the catalog's database failed: no such table: lost"
        for count in (2, 3):
            eventually(background.retry_now)
            eventually(lambda n=count: len(attempts) == n and background.status().step == "done")
        assert (background.status().error, background.retry_now()) == (None, False)


def test_no_part_of_a_log_line_has_a_secret():
    url = "https://me:hunter2@example.org/a.jpg?X-Amz-Signature=hunter2"
    with pytest.raises(OSError, match="example") as raised:
        raise OSError(url)
    fault = raised.type, raised.value, raised.tb
    record = logging.LogRecord("service", logging.ERROR, "", 0, "at %s", (url,), fault)
    record.fields = {"warnings": [f"Cannot fetch {url} now"]}
    line = JsonFormatter().format(record)
    assert (line.count("https://example.org/a.jpg"), "hunter2" in line) == (3, False)
