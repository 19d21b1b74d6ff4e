"""What the benchmarks share: the measuring sets, one core, and the report."""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil

DATA = Path(os.environ.get("TEXTUALITY_DATA", Path(__file__).parents[2] / "shared" / "data"))
PHOTOS = DATA / "photos" / "images"
COMMAND = [sys.executable, "-m", "textuality"]


def photo_labels() -> dict[str, bool]:
    with (DATA / "photos" / "labels.csv").open() as file:
        return {row["image"]: row["has_text"] == "1" for row in csv.DictReader(file)}


@contextmanager
def one_core() -> Iterator[None]:
    """Processes started meanwhile are pinned too."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def run(*arguments: object) -> float:
    """The seconds that a whole command takes."""
    began = time.perf_counter()
    subprocess.run(
        [*COMMAND, *map(str, arguments)],
        check=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    return time.perf_counter() - began


def resident(process: psutil.Process) -> int:
    try:
        members = [process, *process.children(recursive=True)]
        return sum(member.memory_info().rss for member in members)
    except psutil.NoSuchProcess:
        return 0


def measured(*arguments: object) -> tuple[float, int]:
    """The seconds of a whole command, and the peak memory of all its processes."""
    began, peak = time.perf_counter(), 0
    job = psutil.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while job.poll() is None:
        peak = max(peak, resident(job))
        time.sleep(0.1)
    assert job.returncode == 0
    return time.perf_counter() - began, peak


def report(name: str, value: float, unit: str = "") -> None:
    decimals = 0 if abs(value) >= 1000 else 1 if abs(value) >= 10 else 3
    print(f"{name:<66} {value:>10,.{decimals}f} {unit}", flush=True)


def milliseconds(action: Callable[[], object], times: int = 9, quantile: float = 0.5) -> float:
    action()
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - began)
    return 1e3 * float(np.quantile(seconds, quantile))


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


@contextmanager
def serving(log, *arguments, environment=None):
    """A client of a real server, with the server's process as `client.process`."""
    with log.open("w") as file:
        command = [*COMMAND, "serve", "--port", "0", *map(str, arguments)]
        process = subprocess.Popen(command, stderr=file, env=os.environ | (environment or {}))
    try:
        eventually(lambda: "\n" in log.read_text())
        address = log.read_text().split("\n")[0].removeprefix("Serving at ")
        with httpx.Client(base_url=address, timeout=90, trust_env=False) as client:
            client.process = process
            assert client.get("/healthz").is_success
            yield client
    finally:
        process.terminate()
        process.wait(60)
