"""Work belongs to content: it outlives a file's name and time, and serves until it is replaced."""

import os
import shutil
import zipfile

import pytest

from benchmarks.stateful import other_model
from detector.decoding import document
from indexer.catalog.backlog import twin_result
from indexer.catalog.schema import results
from indexer.job import progress
from indexer.job.work import Failure, Page
from indexer.job.workers import NoWorkers
from indexer.job.writer import Writer
from indexer.sources.parts import Part
from tests.helpers import sign, stems
from textuality import Index, NotFoundError, TextualityError


@pytest.fixture
def signs(tmp_path):
    (folder := tmp_path / "signs" / "more").mkdir(parents=True)
    for name, place in (("Harbour", folder.parent), ("Market", folder.parent), ("Garden", folder)):
        sign(f"{name} Street").save(place / f"{name.lower()}.png")
    return folder.parent


@pytest.fixture
def update(index, monkeypatch):
    """Runs a job with `--read`, and gives it with the number of times that it opened an image."""
    opened, real = [], document.open_document
    monkeypatch.setattr(document, "open_document", lambda *given: opened.append(1) or real(*given))

    def run(*sources, **options):
        opened.clear()
        return index.add(*sources, workers=NoWorkers(), read=True, **options), len(opened)

    return run


def places(hits):
    return {hit["uri"]: hit["id"] for hit in hits}


def test_touched_copied_and_swapped_files_are_not_decoded_again(index, update, signs):
    assert update(signs)[1] == 6
    before = places(index.search("street"))
    os.utime(signs / "harbour.png", (1, 1))
    assert (update()[1], places(index.search("street"))) == (0, before)
    shutil.copy(signs / "harbour.png", signs / "copy.png")
    assert update()[1] == 0
    assert sorted(stems(index.search("harbour"))) == ["copy", "harbour"]
    (signs / "market.png").rename(signs / "spare")
    (signs / "more" / "garden.png").rename(signs / "market.png")
    (signs / "spare").rename(signs / "more" / "garden.png")
    assert update()[0].stages["read"] == 0
    assert (stems(index.search("garden")), stems(index.search("market"))) == (
        ["market"],
        ["garden"],
    )


def test_duplicates_are_read_once_even_inside_an_archive(index, update, signs):
    shutil.copy(signs / "harbour.png", signs / "twin.png")
    with zipfile.ZipFile(signs / "all.zip", "w") as archive:
        archive.write(signs / "harbour.png", "third.png")
    assert update(signs)[0].stages["read"] == 3
    assert len(index.search("harbour")) == 3


def test_a_library_on_a_new_disk_is_recognised_and_relocated(index, update, signs, tmp_path):
    update(signs)
    before = places(index.search("street"))
    disk = shutil.copytree(signs, tmp_path / "new disk", copy_function=shutil.copy)
    shutil.rmtree(signs)
    done, decoded = update(disk)
    assert decoded == 0
    assert f"textuality relocate {signs} '{disk}'" in done.warnings[0]
    assert index.relocate(signs, disk) == 3
    done, decoded = update()
    assert (done.warnings, decoded, index.status()["sources"]) == ([], 0, [str(disk)])
    assert places(index.search("street")) == {
        uri.replace(str(signs), str(disk)): image for uri, image in before.items()
    }


def test_a_slip_in_relocate_changes_nothing(index, update, signs, tmp_path):
    update(signs)
    before = index.search()
    with pytest.raises(TextualityError, match="lacks the files"):
        index.relocate(signs, signs / "more")
    with pytest.raises(NotFoundError):
        index.relocate(tmp_path / "unknown", signs)
    assert index.search() == before


def test_no_answer_shrinks_at_any_commit_of_a_rebuild(index, update, signs, tmp_path, monkeypatch):
    update(signs)
    answers, commit = [], Writer.commit

    def answer():
        return [places(index.search(**q)) for q in ({}, {"text": "street"}, {"words": 9000})]

    monkeypatch.setattr(Writer, "commit", lambda w: commit(w) or answers.append(answer()))
    monkeypatch.setattr(progress, "FIRST_COMMIT_SECONDS", -1)
    monkeypatch.setattr(progress, "COMMIT_SECONDS", -1)
    before, model = answer(), index.status()["model"]
    index.model = other_model(tmp_path / "other")
    update(rebuild=True)
    assert len(answers) > 5
    assert all(during == before for during in answers)
    assert index.status()["model"] != model


def test_a_rebuild_with_the_same_models_reads_nothing_again(update, signs):
    update(signs)
    assert update(rebuild=True)[0].stages["read"] == 0


def test_a_bare_rebuild_keeps_a_model_that_the_user_trained(tmp_path, signs):
    with Index(tmp_path / "index", create=True, model=other_model(tmp_path / "own")) as index:
        index.add(signs, workers=NoWorkers())
        own = index.status()["model"]
    for model, kept in ((None, True), ("shipped", False)):
        with Index(tmp_path / "index", model=model) as index:
            index.add(rebuild=True, workers=NoWorkers())
            assert (index.status()["model"] == own, index.status()["newer_models"]) == (kept, [])


def test_finding_a_twins_result_does_not_walk_the_other_results(tmp_path):
    with Index(tmp_path, create=True) as index, Writer.of(index.store) as writer:
        connection, file = writer.connection, writer.add_file("all.tar", 1, "", 0)
        for number in range(1, 1001):
            part = Part("all.tar", "", member=str(number), page=1, digest=b"%d" % number)
            writer.put(file.id, Page(part, 1, Failure("no pixels")))
        writer.flush()
        rows = [{"image_id": n, "data": b"result %d" % n} for n in range(1, 1001)]
        connection.execute(results.insert().values(stage="read", model="m"), rows)
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        assert twin_result(connection, "read", "m", b"900", 1) == b"result 900"
        assert twin_result(connection, "read", "other", b"900", 1) is None
        assert twin_result(connection, "read", "m", b"new", 1) is None
        assert len(steps) < 1000
