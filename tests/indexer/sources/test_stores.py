from benchmarks.common import serving
from tests.helpers import cli, rows
from tests.indexer.sources.making import (
    CAT,
    MEME,
    errors,
    names,
    parquet,
    reasons,
    shard,
    swatch,
    write,
)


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
    assert "No such" in cli("index", "s3://photos/none", *place, check=False).stderr


def test_shards_tables_and_bare_keys_on_s3(bucket, index, tmp_path):
    for number in (0, 1):
        path = shard(tmp_path / "s", {f"{number}.png": swatch(number)}, "gz")
        bucket.pipe(f"photos/shards/{number}.tar", path.read_bytes())
    table = parquet(tmp_path / "t", jpg=[swatch(2)]).read_bytes()
    bucket.pipe({"photos/more/0.parquet": table, "photos/more/bare": swatch(3)})
    bucket.pipe({"photos/more/_SUCCESS": b"done", "photos/more/@eaDir/a.jpg": CAT})
    index.add("s3://photos/shards/{0..1}.tar", "s3://photos/more")
    assert names(index) == ["0.png", "1.png", "jpg/0", "bare"]
    assert (set(reasons(index)), errors(index)) == ({"_SUCCESS", "a.jpg"}, {})
    assert index.add().unchanged == 5


def test_a_list_while_s3_is_down(s3_port, tmp_path):
    lines = [f"s3://photos/{number}.jpg" for number in range(200)]
    write(tmp_path, {"list.txt": "\n".join([*lines, "cat.jpg"]), "cat.jpg": CAT})
    place = ("--index", tmp_path / "index")
    done = cli("index", tmp_path / "list.txt", *place, "--workers", 1, check=False)
    assert (done.returncode, "1 indexed, 200 failed" in done.stderr) == (1, True)
    causes = {row["error"] for row in rows("status", *place, "--failed")}
    assert causes == {"cannot connect to the store of s3://photos"}
