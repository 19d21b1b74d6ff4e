import functools
import http.server
import io
import tarfile
import threading
import zipfile

import fsspec
import pytest
from moto.server import ThreadedMotoServer

from benchmarks.common import serving
from indexer.sources.listing import Found, Source
from tests.helpers import SAMPLES, cli, copy_samples, free_port, rows, sign, stems
from textuality import TextualityError

MEME, CAT = ((SAMPLES / name).read_bytes() for name in ("meme.jpg", "cat.jpg"))


def shard(path):
    """As img2dataset writes them."""
    with tarfile.open(path, "w") as tar:
        for name, data in {
            "000001.jpg": CAT,
            "000001.json": b"{}",
            "000002.jpg": MEME,
            "000002.txt": b"a cat",
            "000003.jpg": b"?",
        }.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return path


def test_shards_keep_their_keys(index, tmp_path):
    done = index.add(shard(tmp_path / "00000.tar"))
    assert (done.indexed, done.failed, done.skipped) == (2, 1, 2)
    hits = index.search()
    assert [hit["key"] for hit in hits] == ["000002", "000001"]
    with fsspec.open(hits[0]["uri"]) as file:
        assert file.read() == MEME
    assert index.add().unchanged == 1


@pytest.mark.parametrize("kept", [0.5, 0.0])
def test_a_cut_shard_is_a_failure(index, tmp_path, kept):
    data = shard(tmp_path / "cut.tar").read_bytes()
    (tmp_path / "cut.tar").write_bytes(data[: int(len(data) * kept)])
    assert index.add(tmp_path / "cut.tar").failed == 1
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


def listed(source):
    return [
        entry.location.rpartition("/")[2]
        for entry in Source.named(source).entries()
        if isinstance(entry, Found)
    ]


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
        ("list.tsv", "URL\tcaption\ncat.jpg\tone\nmeme.jpg\ttwo\n"),
    ],
)
def test_lists_as_people_save_them(tmp_path, name, text):
    (copy_samples(tmp_path, "cat", "meme") / name).write_bytes(text.encode())
    assert listed(tmp_path / name) == ["cat.jpg", "meme.jpg"]


@pytest.mark.parametrize(
    ("data", "cause"), [(b"a,b\n1,2\n", "no header"), ("path\ncat.jpg".encode("utf-16"), "UTF-8")]
)
def test_a_list_that_cannot_be_read_says_why(tmp_path, data, cause):
    (tmp_path / "list.csv").write_bytes(data)
    with pytest.raises(TextualityError, match=cause):
        listed(tmp_path / "list.csv")


def test_urls_and_an_error_that_passes(index, tmp_path):
    handler = functools.partial(
        http.server.SimpleHTTPRequestHandler, directory=copy_samples(tmp_path, "cat")
    )
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = [
            f"http://127.0.0.1:{server.server_port}/{name}"
            for name in ("cat.jpg?size=2", "meme.jpg", "cat.jpg?size=2")
        ]
        (tmp_path / "urls.txt").write_text("\n".join(urls))
        assert index.add(tmp_path / "urls.txt").failed == 1
        copy_samples(tmp_path, "meme")
        assert index.add().indexed == 1
        server.shutdown()
    assert ([hit["uri"] for hit in index.search()], list(index.failures())) == (urls[1:], [])


def test_a_long_document_is_not_fetched_again_for_each_page(index, tmp_path):
    pages = [sign("" if number % 7 else "Chapter") for number in range(1, 41)]
    pages[0].save(tmp_path / "book.tif", save_all=True, append_images=pages[1:])
    fetches = []

    class Counting(http.server.SimpleHTTPRequestHandler):
        def copyfile(self, *files):
            fetches.append(self.path)
            super().copyfile(*files)

    handler = functools.partial(Counting, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert index.add(f"http://127.0.0.1:{server.server_port}/book.tif").indexed == 40
        server.shutdown()
    assert sorted(hit["page"] for hit in index.search(textuality=0.5)) == [7, 14, 21, 28, 35]
    assert len(fetches) == 1


@pytest.fixture
def bucket(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    settings = {
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": "dummy",
        "EC2_METADATA_DISABLED": "true",
        "ENDPOINT_URL": f"http://127.0.0.1:{port}",
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    system = fsspec.filesystem("s3", skip_instance_cache=True)
    system.mkdir("photos")
    yield system
    server.stop()


def test_s3(bucket, tmp_path):
    bucket.pipe({"photos/all/a b.jpg": MEME, "photos/all/gone.jpg": CAT, "photos/allowed.jpg": CAT})
    bucket.pipe("photos/all/shards/0.tar", shard(tmp_path / "0.tar").read_bytes())
    place = ("--index", tmp_path / "index")
    assert "4 indexed, 1 failed" in cli("index", "s3://photos/all/", *place, "--workers", 1).stderr
    bucket.rm("photos/all/gone.jpg")
    assert "2 unchanged, 1 removed" in cli("index", *place).stderr
    hits = rows("search", *place, "--textuality", 0.5)
    assert [hit["uri"] for hit in hits] == [
        "s3://photos/all/a b.jpg",
        "tar://000002.jpg::s3://photos/all/shards/0.tar",
    ]
    with serving(tmp_path / "log", *place) as client:
        for hit in hits:
            assert client.get(f"/images/{hit['id']}/file").content == MEME
            assert client.get(f"/images/{hit['id']}/thumbnail").content[:2] == b"\xff\xd8"
            assert len(client.get(f"/images/{hit['id']}/lines").json()["lines"]) == 2
    assert "No such" in cli("index", "s3://photos/none", *place, check=False).stderr
