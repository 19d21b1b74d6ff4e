"""An export holds the chosen samples and nothing else, in the shape that they came in."""

import gzip
import io
import json
import os
import shutil
import tarfile
import zipfile
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import textuality
from indexer.export import naming, tar_blocks
from indexer.export.destination import STATE
from indexer.job.progress import Progress, StoppedError
from indexer.job.workers import NoWorkers
from indexer.sources.parts import member_key
from tests.helpers import SAMPLES, cli, sign
from tests.indexer.sources import conftest as servers
from textuality import Index, TextualityError

bucket, s3_port, site = servers.bucket, servers.s3_port, servers.site
CLEAN = {"max_textuality": 0.5}


def saved(image, kind="JPEG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


KITTEN = Image.open(SAMPLES / "cat.jpg").resize((300, 200))
CAT, TEXT = saved(KITTEN), saved(sign())
MEMBERS = {
    "0.jpg": TEXT,
    "0.txt": b"a sign",
    "1.json": b"{}",
    "1.jpg": CAT,
    "1.txt": b"a cat",
    "2.jpg": b"broken",
    "2.txt": b"lost",
}


def tar(members, mode="w", **options):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode, **options) as archive:
        for name, data in dict(members).items():
            (info := tarfile.TarInfo(name)).size, info.mtime = len(data), 1.5
            archive.addfile(info, io.BytesIO(data))
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def unpacked(data):
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return {info.name: archive.extractfile(info).read() for info in archive}


def parquet(table):
    pq.write_table(table, file := io.BytesIO(), row_group_size=2)
    return file.getvalue()


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and STATE not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def shows_text(data):
    return bool(textuality.read(data).lines)


@pytest.fixture
def indexed(tmp_path):
    """Writes files below `in`, and gives the index of that folder or of one of them."""
    opened = []

    def make(files, source="", **options):
        for name, data in files.items():
            (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        opened.append(Index(tmp_path / "index", create=True, **options))
        opened[-1].add(tmp_path / "in" / source, workers=NoWorkers())
        return opened[-1]

    yield make
    for index in opened:
        index.close()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_a_folder_keeps_its_tree_its_bytes_and_its_sidecars(indexed, out, database_url):
    kept = {"train/a/1.jpg": CAT, "train/a/1.txt": b"a cat", "train/b/1.jpg": CAT}
    kept |= {os.fsdecode(b"train/caf\xe9.jpg"): CAT, "train/b/1.jpg.json": b"{}"}
    others = {"train/a/0.jpg": TEXT, "train/a/0.txt": b"a sign", "train/bad.jpg": b"broken"}
    kept["train/metadata.csv"] = b"file_name,text\na/1.jpg,a cat\n"
    others["train/metadata.csv"] = kept["train/metadata.csv"] + b"a/0.jpg,a sign\n"
    others["metadata.csv"] = b"licence\nCC0\n"
    done = indexed(kept | others, database_url=database_url).export(out, **CLEAN)
    assert (tree(out), done.written, done.failures) == (kept, 3, [])


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("a.tar", tar),
        ("a.tar", lambda members: tar(sorted(members.items(), key=lambda item: item[0][2:]))),
        ("a.tar", lambda members: tar({"x" * 120: b"long"} | members)),
        ("a.tar.gz", partial(tar, mode="w:gz")),
        ("a.tar", partial(tar, mode="w:xz")),
        ("a.zip", zipped),
    ],
)
def test_a_shard_keeps_its_captions(indexed, out, name, pack):
    index = indexed({name: pack(MEMBERS), "none.tar": tar({"9.jpg": TEXT})})
    assert index.export(out, **CLEAN).written == 1
    [(written, data)] = tree(out).items()
    assert (written, data[:2] == b"\x1f\x8b") == (name, name.endswith(".gz"))
    assert unpacked(data) == {key: MEMBERS[key] for key in ("1.json", "1.jpg", "1.txt")}

    done = index.export(out / "masked", mask=True, workers=1, folder=out.parent / "in" / name)
    members = unpacked((out / "masked" / name).read_bytes())
    assert (done.written, done.masked, shows_text(members.pop("0.jpg"))) == (2, 1, False)
    assert members == {key: MEMBERS[key] for key in ("0.txt", "1.json", "1.jpg", "1.txt")}


@given(
    st.dictionaries(st.from_regex(r"(d/)?[abc]\.[xy]", fullmatch=True), st.integers(0, 5000)),
    st.sets(st.sampled_from(["a", "b", "d/a"])),
    st.sampled_from([tarfile.PAX_FORMAT, tarfile.GNU_FORMAT]),
    st.integers(1536, 9000),
)
def test_copying_blocks_agrees_with_tarfile(sizes, keys, kind, buffer):
    members = {name: name.encode() * size for name, size in sizes.items()}
    expected = {name: data for name, data in members.items() if member_key(name) in keys}
    data, target = tar(members, format=kind), io.BytesIO()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tar_blocks, "_BUFFER", buffer)
        whole = tar_blocks.copy_samples(io.BytesIO(data), target, keys)
        assert not tar_blocks.copy_samples(io.BytesIO(data.rstrip(b"\0")), io.BytesIO(), keys)
    assert whole == (keys == set(map(member_key, expected)))
    assert unpacked(target.getvalue()) == expected


def test_parquet_keeps_its_columns_and_every_image_of_a_row_is_masked(indexed, out):
    pictures = [TEXT, TEXT, CAT, b"broken", CAT]
    columns = {
        "image": [{"bytes": data, "path": f"{row}.jpg"} for row, data in enumerate(pictures)],
        "label": pa.array(list("abcde")).dictionary_encode(),
        "views": [[], None, [CAT, TEXT], [], [CAT[:999]]],
    }
    table = pa.table(columns, metadata={"huggingface": "{}"})
    index = indexed({"data/train.parquet": parquet(table)})
    assert index.export(out, **CLEAN).written == 2
    written = pq.read_table(out / "data" / "train.parquet")
    assert written.schema.equals(table.schema)
    assert written.schema.metadata[b"huggingface"] == b"{}"
    assert written.to_pylist() == table.take([2, 4]).to_pylist()

    for _ in range(2):  # A second run says again what is missing.
        done = index.export(masked := out.parent / "masked", mask=True, workers=1)
        [(uri, _)] = done.failures
        assert (uri.startswith("parquet://image/4::"), done.written + done.present) == (True, 3)
    first, _, third = pq.read_table(masked / "data" / "train.parquet").to_pylist()
    assert (first["image"]["path"], first["label"], third["label"]) == ("0.jpg", "a", "c")
    assert third["image"]["bytes"] == third["views"][0] == CAT
    assert not shows_text(first["image"]["bytes"])
    assert not shows_text(third["views"][1])


def test_an_upper_limit_holds_for_every_page_and_image_of_a_sample(indexed, out):
    files = {
        "mixed.tif": saved(KITTEN, "TIFF", save_all=True, append_images=[sign()]),
        "clean.tif": saved(KITTEN, "TIFF", save_all=True, append_images=[KITTEN]),
        "pairs.tar": tar({"0.left.jpg": CAT, "0.right.jpg": TEXT}),
    }
    index, progress = indexed(files), Progress()
    done = index.export(out, progress=progress, **CLEAN)
    assert (list(tree(out)), done.mixed, progress.done, progress.expected) == (
        ["clean.tif"],
        2,
        1,
        1,
    )
    index.export(other := out.parent / "text", textuality=0.5)
    assert tree(other)["mixed.tif"] == files["mixed.tif"]
    assert unpacked(tree(other)["pairs.tar"]) == unpacked(files["pairs.tar"])


def test_a_changed_file_is_a_failure_and_a_touched_one_is_not(indexed, out, tmp_path):
    files = {"same.jpg": CAT, "other.jpg": CAT, "gone.jpg": CAT, "a.tar": tar({"0.jpg": CAT})}
    index = indexed(files)
    os.utime(tmp_path / "in" / "same.jpg", (1, 1))
    (tmp_path / "in" / "other.jpg").write_bytes(TEXT)
    (tmp_path / "in" / "a.tar").write_bytes(tar({"0.jpg": TEXT}))
    (tmp_path / "in" / "gone.jpg").unlink()
    failures = {Path(uri).name: why[:12] for uri, why in index.export(out, **CLEAN).failures}
    assert failures == {
        "other.jpg": "the file has",
        "a.tar": "the archive ",
        "gone.jpg": "no such file",
    }
    assert tree(out) == {"same.jpg": CAT}


def test_a_cut_shard_gives_its_whole_samples(indexed, out):
    data = tar({f"{n}.{suffix}": CAT for n in range(3) for suffix in ("jpg", "txt")})
    done = indexed({"a.tar": data[: data.index(b"2.txt") + 999]}).export(out)
    assert list(unpacked(tree(out)["a.tar"])) == ["0.jpg", "0.txt", "1.jpg", "1.txt"]
    assert [(uri[:9], "damaged" in why) for uri, why in done.failures] == [("tar://2::", True)]


def test_an_export_goes_on_where_it_stopped(indexed, out):
    class Stopping(Progress):
        stop = property(lambda self: self.done > 2, lambda self, value: None)

    index = indexed({f"{n}.tar": tar({"0.jpg": CAT, "1.jpg": CAT}) for n in range(3)})
    with pytest.raises(StoppedError):
        index.export(out, workers=1, progress=Stopping())
    [first] = tree(out)
    stamp = (out / first).stat().st_mtime_ns
    done = index.export(out)
    assert (done.present, done.written, (out / first).stat().st_mtime_ns) == (2, 4, stamp)
    assert [len(unpacked(data)) for data in tree(out).values()] == [2, 2, 2]


def test_no_file_is_ever_replaced(indexed, out, tmp_path):
    index = indexed({"a.jpg": TEXT, "b.jpg": CAT})
    (tmp_path / "link").symlink_to(tmp_path / "in")
    index.export(out, **CLEAN)
    before = tree(tmp_path / "in"), tree(out)
    for folder, words in [
        (tmp_path / "in", "within"),
        (tmp_path / "link" / "new", "within"),
        (tmp_path / "index" / "new", "within"),
        (tmp_path, "not empty"),
        (out, "other images"),
    ]:
        with pytest.raises(TextualityError, match=words):
            index.export(folder)
    with pytest.raises(TextualityError, match="--mask"):
        index.export(out, mask=True, **CLEAN)
    assert (tree(tmp_path / "in"), tree(out)) == before


@given(st.lists(st.text("a./?#\\%é", max_size=300), min_size=2, max_size=2, unique=True))
def test_a_url_s_name_is_its_own_and_stays_inside(paths):
    names = [naming.relative_name(f"https://host/{path}", "") for path in paths]
    assert names[0] != names[1]
    for step in "/".join(names).split("/"):
        assert step not in ("", ".", "..")
        assert len(step.encode()) < 240


def test_a_bucket_is_exported_like_a_folder(bucket, out, tmp_path):
    table = pa.table({"jpg": [TEXT, CAT]})
    files = {"a.tar": tar(MEMBERS), "b/c.parquet": parquet(table), "b/0.jpg": TEXT, "b/1.jpg": CAT}
    bucket.pipe({f"photos/set/{name}": data for name, data in files.items()})
    with Index(tmp_path / "index", create=True) as index:
        index.add("s3://photos/set", workers=NoWorkers())
        assert index.export(out, **CLEAN).failures == []
    assert (tree(out).keys(), tree(out)["b/1.jpg"]) == (files.keys() - {"b/0.jpg"}, CAT)
    assert list(unpacked(tree(out)["a.tar"])) == ["1.json", "1.jpg", "1.txt"]
    assert pq.read_table(out / "b" / "c.parquet") == table[1:]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def table_of(rows):
    lines = [f'{row["url"]},"{row["caption"]}"\r\n' for row in rows]
    return "".join(["Export of May\r\nURL,Caption\r\n", *lines]).encode()


@pytest.mark.parametrize(
    ("name", "write", "read"),
    [
        ("list.csv", table_of, bytes),
        ("list.txt", lambda rows: "".join(row["url"] + "\n" for row in rows).encode(), bytes),
        ("list.jsonl.gz", lambda rows: gzip.compress(json_lines(rows)), gzip.decompress),
        (
            "list.parquet",
            lambda rows: parquet(pa.Table.from_pylist(rows)),
            lambda data: pq.read_table(io.BytesIO(data)).to_pylist(),
        ),
    ],
)
def test_a_list_keeps_its_chosen_rows_and_loses_its_secrets(indexed, out, site, name, write, read):
    cat = {"url": site.add("/cat.jpg", CAT), "caption": "a cat,\nasleep"}
    rows = [
        {"url": site.add("/sign", TEXT), "caption": "a\nsign"},
        cat | {"url": cat["url"] + "?token=x"},
    ]
    index = indexed({name: write(rows)}, name)
    assert index.export(out, **CLEAN).listed == 1
    [(written, data)] = tree(out).items()
    assert (written, read(data)) == (name, read(write([cat])))

    index.export(masked := out.parent / "masked", mask=True, workers=1)
    files = tree(masked)
    assert (files.keys(), files["cat.jpg"]) == ({name, "cat.jpg", "sign.jpg"}, CAT)
    assert not shows_text(files["sign.jpg"])


def test_a_list_of_paths_still_names_its_files(indexed, out):
    files = {"a/0.jpg": TEXT, "a/1.jpg": CAT, "rows.csv": b"file,n\na/0.jpg,0\na/1.jpg,1\n"}
    indexed(files, "rows.csv").export(out, **CLEAN)
    assert tree(out) == {"a/1.jpg": CAT, "rows.csv": b"file,n\na/1.jpg,1\n"}


def test_the_command_masks_in_workers_and_names_what_it_left_out(indexed, out, tmp_path):
    indexed({"sign.jpg": TEXT, "cat.jpg": CAT, "gone/cat.jpg": CAT})
    shutil.rmtree(tmp_path / "in" / "gone")
    done = cli("export", out, "--index", tmp_path / "index", "--mask", "--workers", 2, check=False)
    assert done.returncode == 1
    assert "cat.jpg: no such file\n2 samples written, 1 of them masked, 1 failed." in done.stderr
    assert (tree(out)["cat.jpg"], shows_text(tree(out)["sign.jpg"])) == (CAT, False)
