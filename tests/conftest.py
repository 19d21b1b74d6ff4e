import importlib.util
import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest
from hypothesis import settings

from benchmarks.manuscript import CYRILLIC, write_manuscript
from indexer.job.workers import LocalWorkers
from tests.helpers import DEJAVU, SAMPLES, free_port, need
from textuality import Index

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
for name in [name for name in os.environ if name.startswith("TEXTUALITY_") and "TEST" not in name]:
    del os.environ[name]


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._data, self.port = programs, folder / "data", free_port()
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--auth=trust", "--username=tester", "--encoding=UTF8", "--no-sync")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._data, *arguments]
        subprocess.run(command, check=True, user=self._user, cwd="/", stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-o", f"-h 127.0.0.1 -p {self.port} -k '' -F")

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-m", "fast")

    def new_database(self):
        server, name = f"postgresql://tester@127.0.0.1:{self.port}", f"d{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


@pytest.fixture(scope="session")
def postgres():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = need(debian[-1] if debian else shutil.which("initdb"), "PostgreSQL")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(initdb).parent, Path(folder))
        server.start()
        yield server
        server.stop()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return (
        request.getfixturevalue("postgres").new_database()
        if request.param == "postgresql"
        else None
    )


@pytest.fixture
def torch():
    need(importlib.util.find_spec("torch"), "the train extra")
    return importlib.import_module("torch")


@pytest.fixture(scope="session")
def workers():
    with LocalWorkers(1) as pool:
        yield pool


@pytest.fixture
def quick_jobs(workers, monkeypatch):
    """Jobs share one real worker, instead of each starting its own."""

    class Borrowed:
        def __enter__(self):
            return workers

        def __exit__(self, *_):
            pass

    monkeypatch.setattr("textuality.jobs.start_workers", lambda *_: Borrowed())


@pytest.fixture
def index(tmp_path, database_url, quick_jobs):
    """Empty, once for each kind of catalog, at a path that is not ASCII."""
    with Index(tmp_path / "índice 索引 %41?", create=True, database_url=database_url) as opened:
        yield opened


@pytest.fixture(scope="session")
def samples_index(tmp_path_factory):
    with Index(tmp_path_factory.mktemp("samples") / "index", create=True) as opened:
        opened.add(SAMPLES, read=True)
        yield opened


@pytest.fixture(scope="session")
def manuscript(tmp_path_factory):
    """The table of the words on three Cyrillic pages, scanned at very different resolutions."""
    font = DEJAVU / "DejaVuSerif-Italic.ttf"
    return write_manuscript(
        tmp_path_factory.mktemp("pages"), font, CYRILLIC, [1, 0.6, 1.6], 16, 1.2
    )


@pytest.fixture(scope="session")
def manuscript_index(tmp_path_factory, manuscript):
    """Trained on the first two pages."""
    folder = tmp_path_factory.mktemp("manuscript")
    known = [
        line for line in manuscript.read_text("utf-8").splitlines() if not line.startswith("page2")
    ]
    (folder / "known.csv").write_text("\n".join(known), "utf-8")
    with Index(folder / "index", create=True) as opened:
        opened.add(manuscript.parent, spot=True)
        opened.train_spotter(folder / "known.csv")
        yield opened
