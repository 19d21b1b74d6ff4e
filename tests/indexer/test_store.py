"""An index loses nothing, and opens only where it can do so safely."""

import errno
import json
import os
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import suppress

import psutil
import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from PIL import Image

from benchmarks.common import COMMAND, eventually
from detector.word_table import SHIPPED_MODEL
from indexer.catalog import database, schema
from indexer.job import progress, writer
from indexer.segments.segment import DamagedSegmentError
from indexer.store import FORMAT
from tests.helpers import ROOT, SAMPLES, cli, copy_samples, free_port, many_photos, sign, stems
from textuality import Index, TextualityError


def test_migrations_build_the_schema_that_the_code_expects(database_url, tmp_path):
    engine = (
        database.postgresql_engine(database_url)
        if database_url
        else database.sqlite_engine(tmp_path / "db")
    )
    with engine.begin() as connection:
        database.migrate(connection)
        assert database.revision(connection) == schema.REVISION
        ours = {"include_name": lambda name, *_: not (name or "").startswith("line_triples")}
        assert (
            compare_metadata(MigrationContext.configure(connection, opts=ours), schema.metadata)
            == []
        )
    engine.dispose()


def test_an_index_of_format_1_opens_whole(tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "fixtures" / "index-format-1.zip", tmp_path)
    with Index(tmp_path) as index:
        assert index.damaged() == []
        assert stems(index.search())[-1] == "cat"
        assert len(index) == len(index.search(words=500)) == 4
        assert stems(index.search("fridge")) == ["meme"]
        assert [failure["error"] for failure in index.failures()] == ["the file is empty"]
        [line] = index.search("fridge")[0]["lines"]
        crop = Image.open(SAMPLES / "meme.jpg").crop((*line["polygon"][0], *line["polygon"][2]))
        assert stems(index.spot_image(crop, limit=1)) == ["meme"]
        model = index.status()["model"]
        index.add(SAMPLES / "screenshot.png", SAMPLES / "grass.jpg")
        assert index.status()["model"] == model
        ranked = stems(index.search())
        assert ranked.index("screenshot") < ranked.index("grass")


@pytest.mark.parametrize("newer", ["folder", "catalog"])
def test_a_newer_index_is_refused_untouched(tmp_path, newer):
    Index(tmp_path, create=True).close()
    if newer == "folder":
        (tmp_path / "index.json").write_text(json.dumps({"format": FORMAT + 1}))
    else:
        with sqlite3.connect(tmp_path / "catalog.sqlite") as connection:
            connection.execute("UPDATE alembic_version SET version_num = '9999'")
        connection.close()
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(TextualityError, match="newer"):
        Index(tmp_path, create=True)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_a_folder_of_the_users_is_not_taken_over(tmp_path):
    copy_samples(tmp_path / "models", "cat")
    with pytest.raises(TextualityError, match="not an index"):
        Index(tmp_path, create=True)


def test_a_folder_and_its_database_belong_together(postgres, tmp_path):
    first, second = postgres.new_database(), postgres.new_database()
    Index(tmp_path / "a", create=True, database_url=first).close()
    Index(tmp_path / "b", create=True, database_url=second).close()
    for name, url, cause in (
        ("a", None, "set TEXTUALITY"),
        ("a", second, "another index"),
        ("c", first, "in use"),
    ):
        with pytest.raises(TextualityError, match=cause):
            Index(tmp_path / name, create=True, database_url=url)


def test_a_second_writer_is_refused(index):
    with index.store.writing(), pytest.raises(TextualityError, match="Another job"):
        index.add(SAMPLES)


@pytest.mark.parametrize("damage", ["bit", "gone"])
def test_a_damaged_segment_is_named_and_rebuilt(index, tmp_path, damage, database_url):
    index.add(copy_samples(tmp_path / "a", "meme", "cat"))
    [path] = index.store.segments.iterdir()
    index.add(copy_samples(tmp_path / "b", "menu"))
    before, data = index.search(words=9000), path.read_bytes()
    path.unlink()
    if damage == "bit":
        path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    with Index(index.store.folder, database_url=database_url) as reopened:
        assert reopened.damaged() == [path]
        with pytest.raises(DamagedSegmentError):
            reopened.search(words=9000)
        assert reopened.add(tmp_path / "b").indexed == 2
        assert (reopened.search(words=9000), reopened.damaged()) == (before, [])


def test_an_index_keeps_its_model_until_rebuilt(tmp_path, quick_jobs):
    other = shutil.copytree(SHIPPED_MODEL, tmp_path / "other")
    (other / "model.json").write_text(
        json.dumps(json.loads((other / "model.json").read_text()) | {"prior_power": 1})
    )
    with (
        Index(tmp_path / "index", create=True) as index,
        Index(tmp_path / "index", model=other) as changed,
    ):
        index.add(copy_samples(tmp_path / "a", "meme"), copy_samples(tmp_path / "b", "menu"))
        before = index[1]
        with pytest.raises(TextualityError, match="--rebuild"):
            changed.add()
        assert changed.add(tmp_path / "b", rebuild=True).indexed == 2
        shutil.rmtree(other)
        assert index.add(copy_samples(tmp_path / "c", "meme")).indexed == 1
        assert index[3]["score"] == index[1]["score"] > before["score"]
        assert len(list(index.store.models.iterdir())) == 1


@pytest.fixture
def mixed(tmp_path):
    """Plain files, an archive, and a long document inside it."""
    folder = copy_samples(tmp_path / "mixed", "cat", "meme", "note")
    sign().save(
        tmp_path / "book.tif", save_all=True, append_images=[sign(f"Page {n}") for n in range(18)]
    )
    with zipfile.ZipFile(folder / "more.zip", "w") as archive:
        for path in (SAMPLES / "menu.jpg", tmp_path / "book.tif", SAMPLES / "grass.jpg"):
            archive.write(path, path.name)
    return folder


@pytest.mark.parametrize(
    "fault", ["os.fsync", "indexer.job.writer.Writer._publish", "indexer.job.writer.Writer._sweep"]
)
def test_a_full_disk_at_every_commit_changes_no_result(index, mixed, tmp_path, monkeypatch, fault):
    with Index(tmp_path / "unbroken", create=True) as unbroken:
        unbroken.add(mixed)
        expected = unbroken.search(limit=0, words=9000)
    monkeypatch.setattr(writer.Writer, "is_full", True)
    monkeypatch.setattr(progress, "FIRST_COMMIT_SECONDS", 999)
    real = os.fsync if fault == "os.fsync" else getattr(writer.Writer, fault.rpartition(".")[2])
    sizes = []
    while len(index) < len(expected):
        start = len(index)

        def failing(*arguments, start=start):
            if len(index) > start:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        with (
            monkeypatch.context() as patch,
            pytest.raises(OSError, match="No space") if start < 23 else suppress(OSError),
        ):
            patch.setattr(fault, failing)
            index.add(mixed)
        sizes.append(len(index.search(limit=0)))
        assert index.damaged() == []
    index.add(mixed)
    assert len(sizes) > 5
    assert index.search(limit=0, words=9000) == expected
    assert len(list(index.store.segments.iterdir())) == index.status()["segments"]


def test_kill_9_loses_nothing_and_ends_the_workers(tmp_path):
    """The job is long enough for a commit to fall within it, wherever its start does."""
    folder = many_photos(tmp_path / "many", 1500)
    with Index(tmp_path / "index", create=True) as index:
        job = subprocess.Popen(
            [*COMMAND, "index", folder, "--index", tmp_path / "index", "--workers", "1"]
        )
        eventually(lambda: len(index))
        children = psutil.Process(job.pid).children()
        job.kill()
        job.wait()
        eventually(lambda: all(not c.is_running() or c.status() == "zombie" for c in children))
        committed = len(index)
        assert children
        assert index.add().indexed == 1500 - committed > 0
        assert sorted(hit["id"] for hit in index.search(limit=0)) == list(range(1, 1501))
        with index.store.engine.connect() as connection:
            assert (
                connection.scalar(sql.select(sql.func.count()).select_from(schema.images)) == 1500
            )


@pytest.mark.parametrize("port", ["port", "99999", None])
def test_a_wrong_database_port_is_named_without_the_password(tmp_path, port):
    url = f"postgresql://tester:hunter2@127.0.0.1:{port or free_port()}/none"
    done = cli(
        "index",
        SAMPLES,
        cwd=tmp_path,
        check=False,
        env=os.environ | {"TEXTUALITY_DATABASE_URL": url},
    )
    assert (done.returncode, "port" in done.stderr, "hunter2" in done.stderr) == (1, True, False)
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_is_replaced_while_open_is_followed_whole(tmp_path, quick_jobs):
    for name, photos in (("index", ["cat", "meme"]), ("new", ["menu", "grass"])):
        with Index(tmp_path / name, create=True) as index:
            index.add(copy_samples(tmp_path / f"{name}-photos", *photos))
            expected = index.search(words=9000)
    with Index(tmp_path / "index") as index:
        assert stems(index.search()) == ["meme", "cat"]
        shutil.rmtree(tmp_path / "index")
        with pytest.raises(TextualityError, match="is gone"):
            index.search()
        (tmp_path / "new").rename(tmp_path / "index")
        assert index.search(words=9000) == expected


@pytest.mark.parametrize("released", [False, True])
def test_an_index_on_read_only_media_is_searched(tmp_path, samples_index, released):
    if released:
        shutil.unpack_archive(ROOT / "tests" / "fixtures" / "index-format-1.zip", tmp_path)
    else:
        shutil.copytree(samples_index.store.folder, tmp_path, dirs_exist_ok=True)
    # Permissions do not stop root, so root gives up the right to pass them.
    powerless = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)

    def run(*arguments):
        command = [*powerless, *COMMAND, *arguments, "--index", tmp_path]
        return subprocess.run(command, capture_output=True, text=True)

    subprocess.run(["chmod", "-R", "a-w", tmp_path], check=True)
    try:
        assert "meme.jpg" in run("search", "--text", "fridge").stdout
        assert "read-only" in run("remove", "1").stderr
    finally:
        subprocess.run(["chmod", "-R", "u+w", tmp_path], check=True)
