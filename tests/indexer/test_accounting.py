"""Every file that a job meets is indexed, failed, skipped or pending, and can be listed."""

import shutil
import threading
import zipfile

import pytest

from benchmarks.common import eventually
from indexer.job.progress import Progress
from indexer.job.workers import NoWorkers
from tests.helpers import SAMPLES, cli, copy_samples, rows, sign, stems


def reasons(omissions):
    return {row["uri"].rpartition("/")[2]: row["reason"] for row in omissions}


def test_each_file_is_in_one_list_with_its_reason(index, tmp_path):
    folder = copy_samples(tmp_path / "mixed", "cat")
    (folder / "empty.jpg").touch()
    (folder / "notes.txt").write_text("milk")
    index.add(folder)
    status = index.status()
    assert [status[name] for name in ("images", "failed", "skipped", "pending")] == [1, 1, 1, 0]
    assert stems(index.failures()) == ["empty"]
    assert reasons(index.skipped())["notes.txt"]
    (folder / "notes.txt").unlink()
    index.add()
    assert list(index.skipped()) == []


@pytest.mark.parametrize("step", ["index", "read"])
def test_a_stopped_job_leaves_the_rest_pending(index, tmp_path, step):
    for number in range(6):
        sign(f"Platform {number}").save(tmp_path / f"{number}.png")

    class Impatient(Progress):
        stop = property(lambda self: self.step == step and self.done >= 2, lambda *_: None)

    index.add(tmp_path / "*.png", read=True, workers=NoWorkers(), progress=Impatient())
    found, waiting = stems(index.search("platform")), reasons(index.pending())
    assert sorted([*found, *(name[0] for name in waiting)]) == list("012345")
    assert index.status()["pending"] > 0
    assert step == "index" or index.status()["pending"] == len(waiting) == 4
    index.add()
    assert (len(index.search("platform")), index.status()["pending"]) == (6, 0)


def test_an_unmounted_subfolder_keeps_its_rows_and_the_job_exits_with_1(tmp_path):
    share, place = copy_samples(tmp_path / "a" / "share", "menu"), ("--index", tmp_path / "index")
    (copy_samples(tmp_path / "a", "cat") / "notes.txt").write_text("milk")
    cli("index", tmp_path / "a", "--workers", 1, *place)
    (share / "menu.jpg").unlink()
    done = cli("index", "--workers", 1, *place, check=False)
    assert (done.returncode, f"{share} is missing or empty" in done.stderr) == (1, True)
    assert stems(rows("search", *place)) == ["menu", "cat"]
    assert list(reasons(rows("status", "--skipped", *place))) == ["notes.txt"]


def test_a_removed_member_stays_out_until_its_bytes_change(index, tmp_path):
    def pack(*names):
        with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
            for number, name in enumerate(names):
                archive.write(SAMPLES / f"{name}.jpg", f"{number}.jpg")
        index.add(tmp_path / "all.zip")
        return sorted(stems(index.search()))

    pack("cat", "meme")
    assert index.remove(index.search()[0]["uri"]) == 1
    assert pack("cat", "meme", "grass") == ["0", "2"]
    assert [row["reason"] for row in index.skipped()] == ["removed on request"]
    assert pack("cat", "menu") == ["0", "1"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_file_stays_while_any_source_holds_it(index, tmp_path, order):
    folder = copy_samples(tmp_path / "photos", "cat", "meme")
    (listed := tmp_path / "list.txt").write_text(f"{folder / 'meme.jpg'}\n")
    index.add(*[folder, listed][::order])
    told = []
    assert index.remove(folder, say=told.append) == 1
    assert (stems(index.search()), "1 files" in told[0]) == (["meme"], True)
    index.remove(listed)
    assert len(index) == 0


def test_lines_are_stored_without_reading_them(index, tmp_path):
    done = index.add(copy_samples(tmp_path / "photos", "cat", "meme"), lines=True)
    assert (done.stages, index.status()["stages"]) == ({"lines": 1}, ["lines"])


def test_a_watching_job_follows_its_source(index, tmp_path):
    folder, progress = copy_samples(tmp_path / "photos", "cat"), Progress()
    job = threading.Thread(
        target=lambda: index.add(folder, watch=True, read=True, progress=progress)
    )
    job.start()
    try:
        eventually(lambda: progress.step == "watching")
        (folder / "new").mkdir()
        shutil.copy(SAMPLES / "meme.jpg", folder / "new")
        eventually(lambda: stems(index.search("fridge")) == ["meme"], 25)
        (folder / "cat.jpg").unlink()
        eventually(lambda: len(index) == 1, 25)
    finally:
        progress.stop = True
        job.join()
