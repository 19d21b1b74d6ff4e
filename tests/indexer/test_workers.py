import os
import re
import signal
import subprocess
import sys

import loky
import pytest

from indexer.job.workers import CrashError, LocalWorkers
from tests.helpers import SAMPLES


def test_a_task_that_crashes_or_hangs_fails_alone():
    def work(number):
        if number == 5:
            os.kill(os.getpid(), signal.SIGKILL)
        if number == 20:
            re.match("(a*)*b", "a" * 99)  # Never returns, and never lets go of the GIL.
        return -number

    with LocalWorkers(2) as workers:
        workers.page_seconds = 1
        results = [
            None if isinstance(r, CrashError) else r for _, r in workers.map(work, range(30))
        ]
    assert results == [None if number in (5, 20) else -number for number in range(30)]


def test_tasks_are_taken_only_as_needed(workers):
    taken = []
    results = workers.map(abs, (taken.append(number) or number for number in range(10**6)))
    assert [next(results)[1] for _ in range(500)] == list(range(500))
    assert len(taken) < 700


def test_a_worker_is_one_thread_without_pytorch_even_after_faiss_ran_here():
    import faiss
    import numpy as np

    faiss.Kmeans(8, 4).train(np.random.default_rng(0).random((500, 8), np.float32))

    def work(path):
        import cv2
        import faiss
        import threadpoolctl

        import textuality

        textuality.detect(path)
        pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
        return {*pools, cv2.getNumThreads(), faiss.omp_get_max_threads()}, "torch" in sys.modules

    with LocalWorkers(1) as workers:
        assert workers.call(work, SAMPLES / "meme.jpg") == ({1}, False)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_opencv_needs_no_libgl():
    code = "import cv2; print(open('/proc/self/maps').read())"
    assert "libGL" not in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_the_default_count_follows_the_cpu_allowance(monkeypatch):
    """loky takes the least of this variable, the affinity and a container's quota."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert LocalWorkers().count == loky.cpu_count() == 1


def test_memory_does_not_grow_over_many_images():
    """In a worker of its own: a used one may be replaced halfway, and warm up again."""

    def resident(size):
        import psutil
        from PIL import Image

        import textuality

        textuality.score(Image.open(SAMPLES / "meme.jpg").resize((size, 900 - size)))
        return psutil.Process().memory_info().rss

    with LocalWorkers(1) as workers:
        sizes = [memory for _, memory in workers.map(resident, list(range(200, 700, 5)) * 4)]
    assert sizes[-1] - sizes[150] < 10 * 2**20


def test_a_task_that_raises_timeout_error_ends_the_wait(workers):
    def work(_):
        raise TimeoutError("the task's own")

    with pytest.raises(TimeoutError, match="own"):
        workers.call(work, None)
