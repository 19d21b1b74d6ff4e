"""What keeping an index current costs: python -m benchmarks.upkeep [reruns|watch]..."""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.common import COMMAND, DATA, eventually, one_core, report, run
from benchmarks.stateful import WORDS, sign
from textuality import Index


def reruns(folder: Path) -> None:
    """Whole commands on one core, against the first `index --read` of `icdar2013`."""
    photos = shutil.copytree(DATA / "icdar2013" / "images", folder / "photos")
    place = "--index", folder / "index"
    with one_core():
        report("first index --read", first := run("index", photos, "--read", *place), "s")
        for path in photos.iterdir():
            os.utime(path)
        report("rerun after touch", run("index", *place) / first, "of that")
        disk = shutil.copytree(photos, folder / "disk", copy_function=shutil.copy)
        shutil.rmtree(photos)
        seconds = run("relocate", photos, disk, *place) + run("index", *place)
        report("relocate to a copy with new times, and rerun", seconds / first, "of that")


def watch(folder: Path, count: int = 100_000) -> None:
    """From a new file's last byte to its word being found, among `count` copies of one sign."""
    copied = sign(WORDS[0])
    for number in range(count):
        (subfolder := folder / "photos" / str(number // 1000)).mkdir(parents=True, exist_ok=True)
        (subfolder / f"{number}.png").write_bytes(copied)
    run("index", folder / "photos", "--read", "--index", folder / "index")
    command = [*COMMAND, "index", "--watch", "--index", folder / "index"]
    job, seconds = subprocess.Popen(command, stderr=subprocess.DEVNULL), []
    try:
        with Index(folder / "index") as index:
            for word in WORDS[1:]:
                (subfolder / f"{word}.png").write_bytes(sign(word))
                began = time.perf_counter()
                eventually(lambda word=word: index.search(word))
                seconds.append(time.perf_counter() - began)
    finally:
        job.terminate()
        job.wait()
    # The first waits for the job to start.
    report(f"a new file among {count:,} is found: median", statistics.median(seconds[1:]), "s")
    report("the slowest", max(seconds[1:]), "s")


def main() -> None:
    parts = {"reruns": reruns, "watch": watch}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
