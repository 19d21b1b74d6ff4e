"""Small sources, and short forms of what comes of them."""

import io
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from indexer.sources.listing import Found, Source
from tests.helpers import SAMPLES

MEME, CAT = ((SAMPLES / name).read_bytes() for name in ("meme.jpg", "cat.jpg"))
SAMPLE_MEMBERS = {
    "000001.jpg": CAT,
    "000001.json": b"{}",
    "000002.jpg": MEME,
    "000002.txt": b"a cat",
    "000003.jpg": b"?",
}
"""As img2dataset writes them."""


def swatch(number):
    """Returns a tiny PNG file whose width tells its number."""
    Image.new("L", (20 + number, 20), 200).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def shard(path, members=SAMPLE_MEMBERS, compression=""):
    with tarfile.open(path, f"w:{compression}") as tar:
        for name, data in members.items() if isinstance(members, dict) else members:
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return path


def parquet(path, **columns):
    pq.write_table(pa.table(columns), path, row_group_size=2)
    return path


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder


def found(source, **options):
    return [
        entry for entry in Source.named(source, **options).entries() if isinstance(entry, Found)
    ]


def listed(source, **options):
    return [entry.location.rpartition("/")[2] for entry in found(source, **options)]


def short(uri):
    """Returns a file's name, or a member's."""
    return uri.partition("://")[2].partition("::")[0] if "::" in uri else uri.rpartition("/")[2]


def names(index):
    """In the order in which they were indexed."""
    return [short(hit["uri"]) for hit in sorted(index.search(limit=99), key=lambda h: h["id"])]


def errors(index):
    return {short(row["uri"]): row["error"] for row in index.failures()}


def reasons(index):
    return {short(row["uri"]): row["reason"] for row in index.skipped()}
