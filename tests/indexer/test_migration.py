"""What a released version stored opens whole, answers as before, and upgrades with one command."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sql

from indexer.catalog import database
from tests.helpers import ROOT, SAMPLES, stems
from textuality import Index

TABLES = ["head", "sources", "files", "images", "segments", "stages", "results", "lines"]


def move_to_postgresql(folder, url):
    """Gives the catalog of format 1, row for row, as that version keeps it in PostgreSQL."""
    source, target = (
        database.sqlite_engine(folder / "catalog.sqlite"),
        database.postgresql_engine(url),
    )
    with source.connect() as old, target.begin() as new:
        database.migrate(new, revision="0001")
        for name in TABLES:
            table = sql.Table(name, sql.MetaData(), autoload_with=old, resolve_fks=False)
            new.execute(table.insert(), old.execute(table.select()).mappings().all())
    source.dispose()
    target.dispose()
    (folder / "catalog.sqlite").unlink()
    marker = json.loads((folder / "index.json").read_text())
    (folder / "index.json").write_text(json.dumps(marker | {"catalog": "postgresql"}))


@pytest.fixture
def released(tmp_path, database_url, quick_jobs):
    """Opens the index of format 1, after some statements have changed its catalog."""

    def opened(*statements):
        folder = tmp_path / "index"
        shutil.unpack_archive(ROOT / "tests" / "fixtures" / "index-format-1.zip", folder)
        with closing(sqlite3.connect(folder / "catalog.sqlite")) as catalog, catalog:
            for statement in statements:
                catalog.execute(statement)
        if database_url:
            move_to_postgresql(folder, database_url)
        return Index(folder, database_url=database_url)

    return opened


def test_one_command_upgrades_the_shipped_models_and_keeps_the_rest(released, tmp_path):
    with released() as index:
        before, [source] = index.search(), index.status()["sources"]
        assert (len(before), stems(index.search("fridge"))) == (4, ["meme"])
        trained = index.status()["model"]
        (photos := tmp_path / "photos").mkdir()
        for hit in before:
            shutil.copy(SAMPLES / Path(hit["uri"]).name, photos)
        index.relocate(source, photos)
        assert not index.add(rebuild=True).incomplete
        status = index.status()
        assert (status["newer_models"], status["pending"], status["outdated"]) == ([], 0, 0)
        assert status["model"] == trained
        assert {hit["id"] for hit in index.search()} == {hit["id"] for hit in before}
        assert stems(index.search("fridge")) == ["meme"]


def test_secrets_that_were_stored_are_shown_no_more(released):
    signed = "'https://me:hunter2@example.org/' || id || '.jpg?X-Amz-Signature=hunter2'"
    with released(
        f"UPDATE files SET location = {signed}",
        "UPDATE sources SET location = 'https://example.org/list.csv?token=hunter2'",
        f"UPDATE images SET error = 'no such file: ' || {signed} WHERE error IS NOT NULL",
    ) as index:
        shown = json.dumps([index.search(), index.status(), list(index.failures())])
    assert (shown.count("https://example.org/"), "hunter2" in shown) == (7, False)


def test_images_that_were_not_read_yet_count_as_pending(released):
    unread = "DELETE FROM results WHERE stage = 'read' AND image_id IN (SELECT image_id FROM lines)"
    with released(unread) as index:
        assert "meme" in stems(index.pending())
