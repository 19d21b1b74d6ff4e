import gzip
import io
import random
import struct
import tarfile
import zipfile
import zlib

import fsspec
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.sources import compression, parts
from indexer.sources.spool import LARGEST_IN_MEMORY
from tests.detector.test_decoding_video import video
from tests.helpers import rows, sign, stems
from tests.indexer.sources.making import (
    CAT,
    MEME,
    errors,
    listed,
    names,
    parquet,
    reasons,
    shard,
    swatch,
    write,
)
from textuality import TextualityError


@pytest.mark.parametrize(
    ("name", "compression"),
    [("0.tar", ""), ("0.tar.gz", "gz"), ("0.tar", "gz"), ("0.tbz2", "bz2"), ("0.tar.xz", "xz")],
)
def test_shards_keep_their_keys(index, tmp_path, name, compression):
    done = index.add(shard(tmp_path / name, compression=compression))
    assert (done.indexed, done.failed, done.skipped) == (2, 1, 2)
    hits = index.search()
    assert [hit["key"] for hit in hits] == ["000002", "000001"]
    assert parts.content(parts.from_uri(hits[0]["uri"])) == MEME
    if name in ("0.tar.gz", "0.tar.xz") or not compression:  # fsspec goes by the suffix.
        with fsspec.open(hits[0]["uri"]) as file:
            assert file.read() == MEME
    assert index.add().unchanged == 1


@pytest.mark.parametrize("compression", ["", "gz"])
@pytest.mark.parametrize(("kept", "whole"), [(0.6, ["000001.jpg"]), (0.0, [])])
def test_a_cut_shard_is_a_failure(index, tmp_path, kept, whole, compression):
    data = shard(tmp_path / "cut.tar", compression=compression).read_bytes()
    (tmp_path / "cut.tar").write_bytes(data[: int(len(data) * kept)])
    index.add(tmp_path / "cut.tar")
    assert (names(index), "damaged" in errors(index)["cut.tar"]) == (whole, True)
    shard(tmp_path / "cut.tar")
    index.add()
    assert (len(index), [f["uri"].partition("::")[0] for f in index.failures()]) == (
        2,
        ["tar://000003.jpg"],
    )


def test_a_changed_zip_keeps_the_ids_of_its_members(index, tmp_path):
    def pack(members):
        with zipfile.ZipFile(tmp_path / "photos.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in members.items():
                archive.writestr(name, data)
        index.add(tmp_path / "photos.zip")
        return [(hit["id"], *stems([hit])) for hit in index.search()]

    assert pack({"a/cat.jpg": CAT, "a/猫.jpg": MEME, "__MACOSX/a/._cat.jpg": b"x"}) == [
        (2, "猫"),
        (1, "cat"),
    ]
    assert pack({"new.jpg": CAT, "a/猫.jpg": MEME}) == [(2, "猫"), (3, "new")]


def test_zip_names_in_the_extra_field_are_the_same_on_every_python(index, tmp_path):
    info, real = zipfile.ZipInfo("_.jpg"), "猫.jpg".encode()
    info.extra = struct.pack("<HHBL", 0x7075, 5 + len(real), 1, zlib.crc32(b"_.jpg")) + real
    with zipfile.ZipFile(tmp_path / "old.zip", "w") as archive:
        archive.writestr(info, CAT)
    index.add(tmp_path / "old.zip")
    assert names(index) == ["猫.jpg"]


@pytest.mark.parametrize("packing", ["", "gz"])
def test_every_member_is_accounted_for(index, tmp_path, packing):
    members = {"a.jpg": swatch(1), "bare": swatch(2), "notes": b"words", "inner.zip": b"PK"}
    members |= {"@eaDir/a.jpg": CAT, "draft.png": CAT}
    path = shard(tmp_path / "0.tar", [*members.items(), ("a.jpg", swatch(3))], packing)
    index.add(path, exclude=["draft*"])
    assert names(index) == ["a.jpg", "bare", "a.jpg;2"]
    assert set(reasons(index)) == {"notes", "inner.zip", "@eaDir/a.jpg", "draft.png"}
    assert parts.content(parts.from_uri(f"tar://a.jpg;2::{path}")) == swatch(3)
    assert index.add(path, exclude=["bare"]).indexed == 1
    assert names(index) == ["a.jpg", "a.jpg;2", "draft.png"]


@pytest.mark.parametrize("share_disks", [True, False])
def test_a_large_document_in_a_compressed_shard(index, tmp_path, monkeypatch, workers, share_disks):
    monkeypatch.setattr(workers, "share_disks", share_disks)
    monkeypatch.setattr("tempfile.tempdir", str(write(tmp_path / "tmp", {"other": ""})))
    pages = [sign("Chapter" * (number == 19), (200, 120)) for number in range(1, 21)]
    pages[0].save(book := io.BytesIO(), "TIFF", save_all=True, append_images=pages[1:])
    assert book.tell() > LARGEST_IN_MEMORY
    path = shard(tmp_path / "0.tgz", {"book": book.getvalue(), "cat.jpg": CAT}, "gz")
    assert index.add(path, read=True).indexed == 21
    assert [hit["page"] for hit in index.search(text="Chapter")] == [19]
    assert not list((tmp_path / "tmp").glob("textuality-*"))


def test_the_frames_of_a_video_have_their_time(index, tmp_path):
    slides = [sign(text, (320, 176)) for text in ("", "Harbour Street")]
    clip = video([(10 * second, slides[second >= 130]) for second in range(135)])
    shard(write(tmp_path / "clips", {"bare": clip}) / "0.tgz", {"a.mp4": clip + bytes(8)}, "gz")
    assert index.add(tmp_path / "clips").indexed == 4
    assert [hit["time"] for hit in index.search(textuality=0.5)] == [130, 130]


def test_an_archive_that_expands_too_far_is_refused(index, tmp_path):
    info = tarfile.TarInfo("zeros.txt")
    info.size = 2**40
    (tmp_path / "bomb.tgz").write_bytes(gzip.compress(info.tobuf() + bytes(2**20)))
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w") as archive:
        archive.writestr("zeros.jpg", b"")
        archive.infolist()[0].file_size = 2**31
    index.add(tmp_path / "bomb.tgz", tmp_path / "bomb.zip")
    assert ["past the limit" in error for error in errors(index).values()] == [True, True]


_PLAIN = random.Random(0).randbytes(600_000) + bytes(300_000)
_PACKED = gzip.compress(_PLAIN[:400_000]) + gzip.compress(_PLAIN[400_000:]) + bytes(100)


@given(st.lists(st.tuples(st.integers(0, 950_000), st.integers(0, 300_000)), max_size=8))
def test_seeking_in_gzip_is_like_seeking_in_its_bytes(reads):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("_INPUT_BYTES", "_OUTPUT_BYTES", "_LEAST_SPACING"):
            patch.setattr(compression, name, 50_000)
        file = compression.Expanded(io.BytesIO(_PACKED))
        for start, count in reads:
            file.seek(start)
            assert file.read(count) == _PLAIN[start : start + count]


def test_brace_patterns(index, tmp_path):
    for number in (1, 2, 4):
        shard(tmp_path / f"{number:03}.tar", {f"{number}.png": swatch(number)})
    assert index.add(tmp_path / "{000..002}.tar").incomplete
    assert (names(index), errors(index)) == (["1.png", "2.png"], {"000.tar": "no such file"})
    assert listed(write(tmp_path, {"{a,b}.jpg": CAT}) / "{a,b}.jpg") == ["{a,b}.jpg"]
    with pytest.raises(TextualityError, match="no such file"):
        listed(tmp_path / "{7..9}.tar")
    with pytest.raises(TextualityError, match="more than 1,000,000"):
        listed(tmp_path / "{0..99999999999}.tar")


def test_hugging_face_parquet(index, tmp_path):
    images = [{"bytes": data, "path": "x.jpg"} for data in (CAT, b"?", MEME, None)]
    path = parquet(tmp_path / "train.parquet", image=[*images, None], label=range(5))
    index.add(path, read=True)
    assert (names(index), list(errors(index))) == (["image/0", "image/2"], ["image/1", "image/3"])
    assert reasons(index) == {"image/4": "the row has no image"}
    [hit] = index.search(text="SAW YOU")
    assert hit["key"] == parts.from_uri(hit["uri"]).key == "2"
    assert index.add().unchanged == 1


def test_parquet_columns(index, tmp_path):
    path = parquet(tmp_path / "pairs.parquet", before=[CAT], after=[MEME], url=["x"])
    with pytest.raises(TextualityError, match="--column: before, after"):
        index.add(path)
    with pytest.raises(TextualityError, match="no column later"):
        index.add(path, column="later")
    index.add(path, column="after")
    index.add(column="before")
    assert names(index) == ["before/0"]


def test_a_damaged_row_group_is_one_failure(index, tmp_path):
    path = parquet(tmp_path / "0.parquet", jpg=[swatch(number) for number in range(6)])
    start = pq.read_metadata(path).row_group(1).column(0).dictionary_page_offset
    data = bytearray(path.read_bytes())
    data[start : start + 20] = b"\xff" * 20
    path.write_bytes(data)
    index.add(path)
    assert names(index) == ["jpg/0", "jpg/1", "jpg/4", "jpg/5"]
    assert "rows 2 to 3 cannot be read" in errors(index)["jpg/2"]


def test_the_metadata_beside_shards_is_not_fetched(index, tmp_path, site):
    folder = write(tmp_path / "set", {"00000_stats.json": "{}"})
    shard(folder / "00000.tar")
    parquet(folder / "00000.parquet", url=[site.add("/cat.jpg", CAT)])
    index.add(folder)
    assert ("without image bytes" in reasons(index)["00000.parquet"], site.requests) == (True, [])
    index.add(folder / "*.parquet")
    assert names(index)[-1] == "cat.jpg"


def test_detect_takes_printed_uris_and_gives_their_keys(tmp_path):
    table = parquet(tmp_path / "0.parquet", key=["a", "b", "c"], jpg=[CAT, CAT, MEME])
    uris = [
        f"parquet://jpg/2::{table}",
        f"tar://000002.jpg::{shard(tmp_path / '0.tgz', compression='gz')}",
    ]
    write(tmp_path, {"hits.txt": "\n".join(uris)})
    found = rows("detect", *uris, tmp_path / "hits.txt", "--method", "words", "--workers", 1)
    assert [(row["uri"], row["key"]) for row in found] == [
        *zip(uris, ["c", "000002"], strict=True)
    ] * 2
    assert all(row["lines"] for row in found)
