"""What the benchmarks share: the measuring sets, one core, and the report."""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - began


def report(name: str, value: float, unit: str = "") -> None:
    print(f"{name:<66} {value:>10,.{0 if abs(value) >= 1000 else 1 if abs(value) >= 10 else 3}f} {unit}", flush=True)
