"""What each kind of source costs: python -m benchmarks.sources urls|shards|memory

The images are the measuring photos, each copy with a few bytes of its own so that none is a twin.
"""

import argparse
import asyncio
import gzip
import io
import itertools
import multiprocessing
import os
import random
import socket
import subprocess
import tarfile
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from aiohttp import web
from PIL import Image

from benchmarks.common import COMMAND, PHOTOS, measured, report, run
from indexer.sources.fetching import Fetcher
from indexer.sources.listing import Source
from textuality import Index

LATENCY, FAULTY_SHARE, PEER_THREADS = 0.1, 0.05, 64
FAULTS = ("stall", "stall", "404", "503", "reset")
ROWS_IN_A_GROUP = 100
"""As Hugging Face and img2dataset write images."""


def photos(count: int) -> Iterator[bytes]:
    originals = itertools.cycle(path.read_bytes() for path in sorted(PHOTOS.iterdir()))
    return (data + b"%d" % number for number, data in zip(range(count), originals, strict=False))


def padded(count: int, size: int) -> Iterator[bytes]:
    """Yields files of `size` bytes that are quick to decode and cannot be compressed."""
    Image.new("L", (64, 64)).save(image := io.BytesIO(), "JPEG")
    data = image.getvalue() + os.urandom(size - image.tell() - 8)
    return (data + number.to_bytes(8) for number in range(count))


def write_folder(path: Path, images: Iterable[bytes]) -> Path:
    path.mkdir()
    for number, data in enumerate(images):
        (path / f"{number:06}.jpg").write_bytes(data)
    return path


def write_shard(path: Path, images: Iterable[bytes], level: int = 6) -> Path:
    """Writes a WebDataset shard, with a caption and metadata beside each image."""
    with gzip.open(path, "wb", level) as file, tarfile.open(fileobj=file, mode="w|") as tar:
        for number, image in enumerate(images):
            for suffix, data in (("jpg", image), ("json", b"{}"), ("txt", b"a caption")):
                info = tarfile.TarInfo(f"{number:06}.{suffix}")
                info.size = len(data)
                tar.addfile(info, io.BytesIO(data))
    return path


def write_parquet(path: Path, images: Iterable[bytes]) -> Path:
    schema = pa.schema({"image": pa.struct({"bytes": pa.binary(), "path": pa.string()})})
    rows = ({"image": {"bytes": data}} for data in images)
    with pq.ParquetWriter(path, schema) as writer:
        while group := list(itertools.islice(rows, ROWS_IN_A_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, schema))
    return path


def _serve(listener: socket.socket, count: int) -> None:
    images = list(photos(count))

    async def answer(request: web.Request) -> web.Response:
        fault = request.query.get("fault", "")
        await asyncio.sleep(3600 if fault == "stall" else LATENCY)
        if fault == "reset" and request.transport:
            request.transport.abort()
        status = int(fault) if fault.isdecimal() else 200
        body = images[int(request.match_info["number"])]
        return web.Response(status=status, body=body, content_type="image/jpeg")

    app = web.Application()
    app.router.add_get("/{number}.jpg", answer)
    web.run_app(app, sock=listener, print=None, access_log=None, backlog=1024)


@contextmanager
def slow_site(count: int) -> Iterator[str]:
    """Yields the origin of a server in a process of its own, on the same cores."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.Process(target=_serve, args=(listener, count))
        server.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.kill()
            server.join()


def speed(source: Path, expected: int) -> float:
    """Returns the images a second of a whole `index` command, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        subprocess.run([*COMMAND, "index", source, "--index", folder], capture_output=True)
        seconds = time.perf_counter() - began
        with Index(folder) as index:
            assert len(index) == expected, (len(index), expected)
    return expected / seconds


def fetch_speed(urls: Path, count: int) -> float:
    """Returns the files a second that are downloaded for workers that take no time."""
    os.environ["TEXTUALITY_CONNECTIONS"] = str(PEER_THREADS * len(os.sched_getaffinity(0)))
    began, given = time.perf_counter(), (entry.part() for entry in Source.named(urls).entries())
    runs = Fetcher(from_stores=False, on_disk=True).runs(given, lambda: None)
    assert sum(isinstance(part.data, bytes) for parts in runs for part in parts) == count
    return count / (time.perf_counter() - began)


def peer_speed(command: str, urls: Path, count: int, *options: str) -> float:
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        subprocess.run(
            [
                *(command, f"--url_list={urls}", f"--output_folder={folder}", *options),
                *(f"--processes_count={cores}", f"--number_sample_per_shard={count // cores}"),
                *(f"--thread_count={PEER_THREADS}", "--output_format=webdataset"),
            ],
            check=True,
            capture_output=True,
            env=os.environ | {"NO_ALBUMENTATIONS_UPDATE": "1", "WANDB_MODE": "disabled"},
        )
        seconds, kinds = time.perf_counter() - began, Counter[str]()
        for shard in Path(folder).glob("*.tar"):
            with tarfile.open(shard) as tar:
                kinds.update(name.rpartition(".")[2] for name in tar.getnames())
        assert kinds["jpg"] == count, kinds
    return count / seconds


def urls(scratch: Path, count: int, peer: str | None) -> None:
    local = speed(write_folder(scratch / "photos", photos(count)), count)
    report("A folder", local, "images/s")
    with slow_site(count) as origin:
        lines = [f"{origin}/{number}.jpg" for number in range(count)]
        (sound := scratch / "sound.txt").write_text("\n".join(lines))
        faulty = random.Random(0).sample(range(count), round(FAULTY_SHARE * count))
        for number, fault in zip(faulty, itertools.cycle(FAULTS)):
            lines[number] += f"?fault={fault}"
        (scratch / "faulty.txt").write_text("\n".join(lines))
        report("URLs at 100 ms", ours := speed(sound, count), "images/s")
        report("  against the folder", ours / local)
        kept = speed(scratch / "faulty.txt", count - len(faulty)) / ours * count
        report("  URLs a second kept with 5% stalled or failing", kept / (count - len(faulty)))
        settings = {
            "only downloading": ("--resize_mode=no", "--disable_all_reencoding=True"),
            "with its default resizing": (),
        }
        if peer:
            subprocess.run([peer, "--help"], capture_output=True)  # Its imports, into the cache.
            report(
                "Our downloads alone, with the peer's connections",
                fetch_speed(sound, count),
                "images/s",
            )
        for name, options in settings.items() if peer else ():
            theirs = peer_speed(str(peer), sound, count, *options)
            report(f"img2dataset {name}", theirs, "images/s")
            report("  ours against it", ours / theirs)


def shards(scratch: Path, count: int) -> None:
    local = speed(write_folder(scratch / "photos", photos(count)), count)
    report("A folder", local, "images/s")
    for name, write in (("0.parquet", write_parquet), ("0.tar.gz", write_shard)):
        packed = speed(write(scratch / name, photos(count)), count)
        report(f"{name}, against the folder", packed / local)


def memory(scratch: Path, gigabytes: float) -> None:
    size = 500_000
    writers = {"parquet": write_parquet, "tar.gz": lambda *given: write_shard(*given, level=0)}
    for suffix, write in writers.items():
        peaks = []
        for count in (40, round(gigabytes * 1e9 / size)):
            path = write(scratch / f"{count}.{suffix}", padded(count, size))
            index = scratch / f"index-{count}-{suffix}"
            peaks.append(measured("index", path, "--index", index, "--workers", 2)[1])
            path.unlink()
        name = f"Memory for {gigabytes:g} GB of {suffix}, over that for 20 MB"
        report(name, (peaks[1] - peaks[0]) / 1e6, "MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("urls", "shards", "memory"))
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--gigabytes", type=float, default=5)
    parser.add_argument("--img2dataset", help="its command, from an environment of its own")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        # Compiled kernels are cached by a first run.
        run("index", write_folder(scratch / "first", photos(2)), "--index", scratch / "index")
        if arguments.what == "urls":
            urls(scratch, arguments.count, arguments.img2dataset)
        elif arguments.what == "shards":
            shards(scratch, arguments.count)
        else:
            memory(scratch, arguments.gigabytes)


if __name__ == "__main__":
    main()
