import gzip
import json
import os

import pytest

from detector.decoding import formats
from tests.helpers import copy_samples
from tests.indexer.sources.making import (
    CAT,
    errors,
    found,
    listed,
    names,
    parquet,
    reasons,
    shard,
    swatch,
    write,
)
from textuality import TextualityError


def test_every_file_of_a_folder_is_accounted_for(index, tmp_path):
    wanted = {"cache/f_0001": swatch(1), "photo.jpg": swatch(2), "recovered.chk": swatch(3)}
    others = {
        "@eaDir/photo.jpg/THUMB.jpg": "thumbnails",
        "#recycle/deleted.jpg": "a bin",
        "$RECYCLE.BIN/S-1/gone.jpg": "a bin",
        ".Trash-1000/files/old.jpg": "a bin",
        "._photo.jpg": "macOS",
        "report.docx": "save it as PDF",
    }
    folder = write(tmp_path / "nas", wanted | dict.fromkeys(others, CAT))
    write(folder, {"README": "words", "empty": "", ".git/objects/1": CAT, "bad.jpg": "?"})
    os.mkfifo(folder / "pipe")
    (folder / "notes.txt").symlink_to("nowhere")
    assert not index.add(folder).incomplete
    assert (names(index), list(errors(index))) == (
        ["f_0001", "photo.jpg", "recovered.chk"],
        ["bad.jpg"],
    )
    others |= {"README": "content", "empty": "empty", ".git": "system", "pipe": "a pipe"}
    others |= {"notes.txt": "not an image"}
    why = {os.path.relpath(row["uri"], folder): row["reason"] for row in index.skipped()}
    assert {name: others[name] in reason for name, reason in why.items()} == dict.fromkeys(
        others, True
    )
    assert listed(folder / "#recycle") == ["deleted.jpg"]


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("*.png", ["b.jpg", "c.jpg"]),
        ("raw", ["a.png", "b.jpg"]),
        ("raw/", ["a.png", "b.jpg"]),
        ("2019/*.jpg", ["a.png", "c.jpg"]),
        ("**/2019/**", ["a.png"]),
        ("aw", ["a.png", "b.jpg", "c.jpg"]),
    ],
)
def test_exclude(tmp_path, pattern, left):
    files = ["a.png", "x/2019/b.jpg", "x/2019/raw/c.jpg"]
    write(tmp_path, dict.fromkeys(files, CAT) | {"all.txt": "\n".join(files)})
    for source in (tmp_path, tmp_path / "**" / "*", tmp_path / "all.txt"):
        assert listed(source, exclude=[pattern]) == left


def test_without_its_extra_a_video_is_skipped_and_what_was_indexed_stays(
    index, tmp_path, monkeypatch
):
    # Content decides how a file is decoded, so a still stands in for the video.
    folder = write(tmp_path / "clips", {"old.mp4": swatch(1)})
    index.add(folder)
    shard(folder / "0.tgz", {"new.mp4": swatch(2)}, "gz")
    with monkeypatch.context() as patch:
        patch.setattr(formats, "_decodes_video", lambda: False)
        index.add()
    assert names(index) == ["old.mp4"]
    assert "pip install 'textuality[video]'" in reasons(index)["new.mp4"]
    index.add()
    assert (names(index), reasons(index)) == (["old.mp4", "new.mp4"], {})


def test_a_name_that_starts_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"~scan.jpg": CAT, "list.txt": "~scan.jpg"}))
    assert listed("~scan.jpg") == listed("list.txt") == ["~scan.jpg"]


def test_globs(tmp_path):
    copy_samples(tmp_path / "a" / "b", "cat", "meme")
    copy_samples(tmp_path / "a", "menu")
    assert listed(tmp_path / "*" / "*.jpg") == ["menu.jpg"]
    assert listed(tmp_path / "**" / "m*.jpg") == ["meme.jpg", "menu.jpg"]
    with pytest.raises(TextualityError, match="No such"):
        listed(tmp_path / "*.png")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", "cat.jpg\n\nmeme.jpg"),
        ("list.txt", '\ufeff"cat.jpg"\r\n meme.jpg \r\n'),
        ("list.csv", "cat.jpg\r\nmeme.jpg\r\n"),
        (
            "list.csv",
            "\ufeffOur photos;\r\n;\r\nCaption; Path \r\na, b;cat.jpg\r\n;\r\nc;meme.jpg\r\n",
        ),
        ("list.csv", 'caption,url\n"12 nails,cat.jpg\nplain,meme.jpg\n'),
        ("list.csv", "url,caption\ncat.jpg,a\0\nmeme.jpg,b\n"),
        ("list.jsonl", '{"image": {"path": "cat.jpg"}}\n\n{"file_name": "meme.jpg"}\n'),
        ("list.tsv", "URL\tcaption\ncat.jpg\tone\nmeme.jpg\ttwo\n"),
    ],
)
def test_lists_as_people_save_them(tmp_path, name, text):
    (copy_samples(tmp_path, "cat", "meme") / name).write_bytes(text.encode())
    assert listed(tmp_path / name) == ["cat.jpg", "meme.jpg"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a,b\n1,2\n", "no header"),
        (b"http://127.0.0.1/a.jpg,a cat\n", "no header"),
        ("path\ncat.jpg".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_list_that_cannot_be_read_says_why(tmp_path, data, cause):
    (tmp_path / "list.csv").write_bytes(data)
    with pytest.raises(TextualityError, match=cause):
        listed(tmp_path / "list.csv")


def test_rows_keep_their_keys(tmp_path):
    rows = [{"id": 7, "Front Side": "cat.jpg"}, {"id": 9, "Front Side": "meme.jpg"}]
    lines = "\n".join(map(json.dumps, rows)).encode()
    files = {"a.csv": "id,Front Side\n7,cat.jpg\n9,meme.jpg", "a.jsonl.gz": gzip.compress(lines)}
    write(copy_samples(tmp_path, "cat", "meme"), files)
    parquet(tmp_path / "a.parquet", id=[7, 9], **{"Front Side": ["cat.jpg", "meme.jpg"]})
    for name in [*files, "a.parquet"]:
        assert [entry.key for entry in found(tmp_path / name, column="Front Side")] == ["7", "9"]
        with pytest.raises(TextualityError, match="--column"):
            found(tmp_path / name)


def test_a_bad_line_is_one_failure(index, tmp_path):
    bad = ["htp://127.0.0.1/a.jpg", "ftp://127.0.0.1/b.jpg", "gone.jpg", "http://[c.jpg", 5, "\0"]
    lines = [json.dumps({"url": name}) for name in [*bad, None, "cat.jpg"]]
    write(tmp_path, {"list.jsonl": "\n".join(["{cut", *lines]), "cat.jpg": CAT})
    assert index.add(tmp_path / "list.jsonl").incomplete
    assert (names(index), list(reasons(index))) == (["cat.jpg"], ["list.jsonl#line=8"])
    assert errors(index) == {
        "list.jsonl#line=1": "the line is not valid JSON",
        "a.jpg": "htp:// is not a supported protocol",
        "b.jpg": "ftp:// is not supported: mount or download the files",
        "gone.jpg": "no such file",
        "[c.jpg": "not a valid URL",
        "list.jsonl#line=6": "the row holds no path or URL, but something else",
        "list.jsonl#line=7": "not a valid path or URL",
    }
    write(tmp_path, {"list.jsonl": lines[-1]})
    assert (index.add().incomplete, errors(index)) == (False, {})


def test_a_list_that_breaks_off_drops_nothing(index, tmp_path):
    write(tmp_path, {"a.png": swatch(1), "b.png": swatch(2), "list.txt": "a.png\nb.png\n"})
    index.add(tmp_path / "list.txt")
    write(tmp_path, {"list.txt": "a.png\n\0\0\0"})
    assert (index.add().incomplete, names(index)) == (True, ["a.png", "b.png"])
