"""Many real files, kills and load: python -m benchmarks.endurance files|kills|load FOLDER"""

import argparse
import functools
import multiprocessing
import operator
import random
import shutil
import signal
import threading
import time
from collections import Counter
from pathlib import Path

import cv2
import httpx
import numpy as np
import psutil

from benchmarks.common import DATA, PHOTOS, measured, report, resident, run, serving
from indexer.catalog.schema import results
from indexer.job import progress
from indexer.job.workers import LocalWorkers, NoWorkers
from textuality import Index, TextualityError


def _write_crops(folder: Path, each: int, task: tuple[int, Path]) -> None:
    number, path = task
    rng, pixels = random.Random(number), cv2.imread(str(path))
    for copy in range(each):
        target = folder / f"{copy // 16:03}" / f"{number}-{copy}.jpg"
        target.parent.mkdir(parents=True, exist_ok=True)
        crop = pixels[rng.randrange(len(pixels) // 4) :, rng.randrange(pixels.shape[1] // 4) :]
        scale = rng.uniform(300, 500) / max(crop.shape)
        cv2.imwrite(
            str(target), cv2.resize(crop, None, fx=scale, fy=scale), [cv2.IMWRITE_JPEG_QUALITY, 75]
        )


def crops(folder: Path, each: int = 161) -> Path:
    """So many crops and rescalings of each of `photos/`, in subfolders of about 10,000."""
    if not (target := folder / "crops").exists():
        with LocalWorkers() as workers:
            list(
                workers.map(
                    functools.partial(_write_crops, target, each),
                    enumerate(sorted(PHOTOS.iterdir())),
                )
            )
    return target


def _job(source: Path, index: Path, workers: int) -> tuple[float, int]:
    shutil.rmtree(index, ignore_errors=True)
    return measured("index", source, "--index", index, "--workers", workers)


def files(folder: Path) -> None:
    source, index = crops(folder), folder / "files-index"
    (one, _), (two, small) = (_job(source / "000", index, workers) for workers in (1, 2))
    report("9,984 files: two workers against one", one / two, "times as fast")
    seconds, large = _job(source, index, 2)
    report("100,464 files, two workers", 100_464 / seconds, "a second")
    report(
        f"peak memory, from {small / 2**20:.0f} MiB at 9,984 files",
        100 * (large / small - 1),
        "% more",
    )
    report("a rerun with no change", run("index", source, "--index", index), "s")


def _job_in_process(source: Path, index: Path) -> None:
    progress.FIRST_COMMIT_SECONDS = progress.COMMIT_SECONDS = 0.02
    with Index(index, create=True) as opened:
        opened.add(source, read=True, spot=True, workers=NoWorkers())


def _contents(folder: Path) -> tuple[list, list]:
    """Returns the ranking by the inverted file, and the result of each image in each stage."""
    with Index(folder) as index, index.store.reading() as (connection, _):
        assert not index.damaged()
        stored = connection.execute(results.select().order_by("image_id", "stage")).all()
        return index.search(limit=0, words=2000), stored


def kills(folder: Path, count: int) -> None:
    """Sends SIGKILL to jobs with `--read` and `--spot`, which commit all the time.

    They are forked with their modules loaded, so that kills land in the work and not the start.
    """
    (source := folder / "few").mkdir(exist_ok=True)
    for path in sorted(PHOTOS.iterdir())[::20]:
        shutil.copy(path, source)
    context, rng = multiprocessing.get_context("forkserver"), random.Random(0)
    context.set_forkserver_preload(["__main__", "textuality.jobs", "detector.detection"])

    def survives(index: Path, seconds: float | None) -> bool:
        job = context.Process(target=_job_in_process, args=(source, index))
        job.start()
        job.join(seconds)
        job.kill()
        job.join()
        assert job.exitcode in (0, -signal.SIGKILL)
        return not job.exitcode

    shutil.rmtree(unbroken := folder / "unbroken", ignore_errors=True)
    survives(unbroken, None)
    expected, index, killed, finished = _contents(unbroken), folder / "killed", 0, 0
    while killed < count:
        shutil.rmtree(index, ignore_errors=True)
        committed, patience = [0, 0], 0.3
        while not survives(index, rng.uniform(0, patience)):
            killed += 1
            try:
                now = list(map(len, _contents(index)))
            except TextualityError:
                now = [0, 0]  # Killed before the index existed.
            assert all(map(operator.ge, now, committed))
            # A step that outlasts the wait would never end otherwise.
            committed, patience = now, patience * (1.2 if now == committed else 0.7)
        assert _contents(index) == expected
        finished += 1
    report(f"kills, over {finished} jobs that all ended as the unbroken one", killed)


def load(folder: Path, seconds: int) -> None:
    """16 clients post scenes and broken files, while one searches and fetches thumbnails."""
    run("index", PHOTOS, "--index", index := folder / "load-index")
    uploads = [path.read_bytes() for path in sorted((DATA / "td500" / "images").iterdir())[:60]]
    uploads += [data[:9000] for data in uploads[:5]]
    statuses, latencies, memory, end = Counter(), [], [], time.monotonic() + seconds
    with serving(folder / "service.log", "--index", index) as client:

        def post(rng: random.Random) -> None:
            with httpx.Client(base_url=client.base_url, timeout=120, trust_env=False) as own:
                while time.monotonic() < end:
                    options = {"method": rng.choice(["best", "words"]), "read": rng.random() < 0.1}
                    statuses[
                        own.post("/detect", content=rng.choice(uploads), params=options).status_code
                    ] += 1

        posters = [threading.Thread(target=post, args=(random.Random(seed),)) for seed in range(16)]
        for poster in posters:
            poster.start()
        while time.monotonic() < end:
            began = time.perf_counter()
            statuses[
                client.get("/search", params={"offset": random.randrange(570)}).status_code
            ] += 1
            latencies.append(time.perf_counter() - began)
            if len(latencies) % 20 == 0:
                statuses[client.get(f"/images/{random.randint(1, 624)}/thumbnail").status_code] += 1
                memory.append(
                    (
                        seconds - (end - time.monotonic()),
                        resident(psutil.Process(client.process.pid)),
                    )
                )
            time.sleep(0.02)
        for poster in posters:
            poster.join()
    first, last = (
        max(size for at, size in memory if start <= at < start + 30) for start in (30, seconds - 30)
    )
    print("answers by status:", dict(statuses))
    report("/search p99 under load", 1e3 * np.quantile(latencies, 0.99), "ms")
    report(
        f"memory, from {first / 2**20:.0f} MiB after the first minute",
        100 * (last / first - 1),
        "% more",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["files", "kills", "load"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kills", type=int, default=300)
    parser.add_argument("--seconds", type=int, default=600)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    actions = {
        "files": files,
        "kills": functools.partial(kills, count=given.kills),
        "load": functools.partial(load, seconds=given.seconds),
    }
    actions[given.what](given.folder)


if __name__ == "__main__":
    main()
