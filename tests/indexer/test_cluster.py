"""Jobs on a real Dask cluster, whose processes die."""

import subprocess
import sys
import threading

import pytest

from benchmarks.common import eventually
from indexer.job import cluster
from indexer.job.progress import Progress
from tests.helpers import SAMPLES, cli, free_port, many_photos
from textuality import Index, TextualityError


class Dask:
    def __init__(self, folder):
        self._folder, port, self.processes = folder, free_port(), []
        self.address = f"tcp://127.0.0.1:{port}"
        self.scheduler = self._start("scheduler", "--port", str(port))

    def _start(self, *arguments):
        quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *quiet]
        self.processes.append(
            subprocess.Popen(command, cwd=self._folder, stderr=subprocess.DEVNULL)
        )
        return self.processes[-1]

    def add_worker(self):
        return self._start("worker", self.address, "--nthreads", "1", "--no-nanny")


@pytest.fixture
def dask(tmp_path):
    started = Dask(tmp_path)
    yield started
    for process in started.processes:
        process.kill()
        process.wait()


def killing(process):
    """Returns a job's progress, and kills `process` once that job is under way."""
    progress = Progress()
    threading.Thread(
        target=lambda: eventually(lambda: progress.done > 20) and process.kill()
    ).start()
    return progress


def test_a_cluster_gives_the_same_index_though_a_worker_is_killed(dask, tmp_path, workers):
    folder, (doomed, _) = many_photos(tmp_path / "many", 300), (dask.add_worker() for _ in "ab")
    with (
        Index(tmp_path / "cluster", create=True) as index,
        Index(tmp_path / "local", create=True) as local,
    ):
        index.add(folder, cluster=dask.address, progress=killing(doomed))
        assert doomed.poll() is not None
        local.add(folder, workers=workers)
        assert index.search(limit=0, words=9000) == local.search(limit=0, words=9000)


def test_a_cluster_without_workers_or_scheduler_is_named(dask, tmp_path, monkeypatch, workers):
    folder = many_photos(tmp_path / "many", 300)
    with Index(tmp_path / "index", create=True) as index:
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "_WAIT_SECONDS", 0.5)
            with pytest.raises(TextualityError, match="has no workers"):
                index.add(folder, cluster=dask.address)
        dask.add_worker()
        with pytest.raises(TextualityError, match="was lost"):
            index.add(folder, cluster=dask.address, progress=killing(dask.scheduler))
        index.add(folder, workers=workers)
        assert (len(index), list(index.failures())) == (300, [])


def test_a_cluster_that_cannot_be_used_leaves_no_index(tmp_path):
    done = cli("index", SAMPLES, "--cluster", "tpc://127.0.0.1:1", cwd=tmp_path, check=False)
    assert (done.returncode, "No Dask scheduler" in done.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == []
