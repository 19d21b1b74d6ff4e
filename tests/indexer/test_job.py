"""An index keeps up with its sources. Each test runs on SQLite and on PostgreSQL."""

import os
import shutil

import pytest
from PIL import Image

from indexer.sources import locations
from tests.helpers import SAMPLES, TEXT_FREE, copy_samples, sign, stems, write
from textuality import NotFoundError, TextualityError


@pytest.fixture
def photos(tmp_path):
    copy_samples(tmp_path / "photos" / "signs", "street-sign", "menu")
    return copy_samples(tmp_path / "photos", "cat", "meme")


def ids(index, **query):
    hits = index.search(limit=0, **query)
    return dict(zip(stems(hits), (hit["id"] for hit in hits), strict=True))


def test_text_ranks_first_and_everything_is_listed(index):
    done = index.add(SAMPLES)
    assert (done.indexed, done.failed, done.skipped) == (20, 0, 1)
    hits = index.search(limit=0)
    assert set(stems(hits[12:])) == TEXT_FREE
    assert index.search(limit=0, textuality=0.5) == hits[:12]
    assert index.search(limit=0, max_textuality=0.5) == hits[12:]
    assert index.search(limit=5, offset=7) == hits[7:12]
    assert index.search(limit=0, max_text_area=0.1) == [
        hit for hit in hits if hit["text_area"] <= 0.1
    ]
    assert set(stems(index.search(limit=11, words=2600))).isdisjoint(TEXT_FREE)


@pytest.mark.parametrize("name", ["screenshot.png", "cat.jpg"])
def test_like_finds_a_cropped_and_rescaled_copy(index, tmp_path, name):
    image = Image.open(SAMPLES / name).convert("RGB")
    image = image.crop((13, 41, 0.9 * image.width, 0.95 * image.height))
    image.resize((image.width * 4 // 5, image.height * 4 // 5)).save(
        tmp_path / "copy.jpg", quality=60
    )
    index.add(SAMPLES, tmp_path / "copy.jpg")
    assert stems(index.search(like=ids(index)["copy"], limit=2)) == ["copy", name[:-4]]
    with pytest.raises(NotFoundError):
        index.search(like=999)


def test_like_puts_the_same_text_before_the_same_colours(index, tmp_path):
    texts = (
        ["Harbour Street Market", "Fresh fish daily from 7"],
        ["Quiet zone 24h", "No exit by lift"],
    )
    pictures = {"query": ("grass", 0), "text": ("coffee", 0), "colours": ("grass", 1)}
    for name, (ground, text) in pictures.items():
        image = Image.open(SAMPLES / f"{ground}.jpg").convert("RGB").resize((512, 384))
        image.paste("white", (40, 60, 420, 170))
        for row, line in enumerate(texts[text]):
            write(image, line, (53 + len(name), 70 + 45 * row))
        image.save(tmp_path / f"{name}.jpg")
    index.add(*(tmp_path / f"{name}.jpg" for name in pictures))
    assert stems(index.search(like=ids(index)["query"])) == list(pictures)


def test_a_rerun_does_only_what_changed(index, photos):
    index.add(photos)
    before = ids(index)
    assert (index.add(photos).unchanged, index.add().indexed) == (4, 0)
    shutil.copy(SAMPLES / "note.jpg", photos / "cat.jpg")
    (photos / "meme.jpg").unlink()
    (photos / "signs" / "menu.jpg").rename(photos / "moved.jpg")
    copy_samples(photos, "grass")
    done = index.add(photos)
    assert (done.indexed, done.removed, done.moved, done.unchanged) == (2, 1, 1, 1)
    assert ids(index) == {
        "cat": before["cat"],
        "moved": before["menu"],
        "street-sign": before["street-sign"],
        "grass": 5,
    }
    assert index[before["cat"]]["textuality"] > 0.5


def test_a_renamed_source_keeps_its_ids_and_is_not_missed(index, photos):
    index.add(photos)
    before = ids(index)
    assert index.add(photos.rename(photos.with_name("pictures"))).moved == 4
    assert (index.add().warnings, ids(index)) == ([], before)


def test_a_copy_is_no_move_nor_is_another_file_of_that_size_and_time(index, tmp_path):
    (folder := tmp_path / "scans").mkdir()
    sign().save(folder / "a.bmp")
    index.add(folder)
    shutil.copy2(folder / "a.bmp", folder / "copy.bmp")
    assert index.add(folder).indexed == 1
    sign("").save(folder / "blank.bmp")
    shutil.copystat(folder / "a.bmp", folder / "blank.bmp")
    (folder / "a.bmp").unlink()
    assert index.add(folder).moved == 0
    assert stems(index.search(textuality=0.5)) == ["copy"]


def test_a_missing_or_emptied_source_drops_nothing(index, photos):
    index.add(photos)
    shutil.rmtree(photos)
    with pytest.raises(TextualityError, match="No such"):
        index.add(photos)
    assert "kept" in index.add().warnings[0]
    with pytest.raises(TextualityError, match="Cannot rebuild"):
        index.add(rebuild=True)
    photos.mkdir()
    assert index.add(photos).incomplete
    assert len(index.search()) == 4


def test_an_unreadable_folder_neither_ends_the_scan_nor_drops_its_images(
    index, photos, monkeypatch
):
    index.add(photos)
    copy_samples(photos / "z", "grass")
    scandir = os.scandir

    def refusing(path):
        """Permissions do not stop root, as whom CI runs."""
        if str(path).endswith("signs"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    done = index.add(photos)
    assert (done.indexed, done.removed, len(index)) == (1, 0, 5)
    assert "Permission denied" in done.warnings[0]


def test_links_are_followed_once(index, photos, tmp_path):
    (photos / "signs" / "loop").symlink_to(photos)
    (photos / "up").symlink_to(tmp_path)
    (photos / "self").symlink_to(photos / "self")
    (photos / "elsewhere").symlink_to(copy_samples(tmp_path / "other", "grass"))
    (tmp_path / "other" / "back").symlink_to(tmp_path / "other")
    os.mkfifo(photos / "pipe.jpg")
    assert index.add(photos).indexed == 5


def test_a_broken_file_is_recorded_and_retried_only_when_it_should_be(index, photos):
    (photos / "cut.jpg").write_bytes((SAMPLES / "meme.jpg").read_bytes()[:5000])
    assert index.add(photos).failed == 1
    [failure] = index.failures()
    assert (failure["uri"], "ends" in failure["error"]) == (str(photos / "cut.jpg"), True)
    assert "cut" not in ids(index)
    assert (index.add(photos).failed, index.add(photos, retry_failed=True).failed) == (0, 1)
    shutil.copy(SAMPLES / "meme.jpg", photos / "cut.jpg")
    assert (index.add(photos).indexed, list(index.failures())) == (1, [])


def test_odd_names(index, tmp_path):
    names = [
        "UPPER.JPG",
        "a b é 中文 #1 100% [x].jpg",
        "new\nline.jpg",
        os.fsdecode(b"latin\xe9.jpg"),
    ]
    (folder := tmp_path / "odd [1]").mkdir()
    for name in [*names, "._UPPER.JPG", ".DS_Store", "notes.xmp"]:
        sign().save(folder / name, "PNG")
    done = index.add(folder)
    assert (done.indexed, done.skipped) == (4, 3)
    assert {
        locations.to_path(hit["uri"]) for hit in index.search(textuality=0.5, folder=folder)
    } == {str(folder / n) for n in names}
    assert index.add(folder).unchanged == 4


def test_every_page_is_a_record_and_lost_pages_go(index, tmp_path):
    pages = [sign("Page of text" * (number % 2)) for number in range(1, 21)]
    pages[0].save(tmp_path / "book.tif", save_all=True, append_images=pages[1:])
    index.add(tmp_path / "book.tif")
    assert sorted(hit["page"] for hit in index.search(limit=0, textuality=0.5)) == list(
        range(1, 21, 2)
    )
    pages[0].save(tmp_path / "book.tif", save_all=True, append_images=pages[1:3])
    assert index.add().removed == 17
    assert sorted((hit["id"], hit["page"]) for hit in index.search()) == [(1, 1), (2, 2), (3, 3)]


def test_folders_limit_searches_and_removals(index, photos, tmp_path):
    index.add(photos, copy_samples(tmp_path / "photos2", "grass"), photos / "signs")
    assert len(index) == 5
    assert set(ids(index, folder=photos)) == {"cat", "meme", "menu", "street-sign"}
    assert set(ids(index, folder=photos / "signs", words=100)) == {"menu", "street-sign"}
    with pytest.raises(NotFoundError):
        index.remove(photos, 999)
    assert (index.remove(ids(index)["cat"]), index.remove(photos)) == (1, 3)
    index.add()
    assert set(ids(index)) == {"grass"}


def test_segments_merge_by_themselves(index, tmp_path):
    for number in range(12):
        sign(f"Platform {number}").save(tmp_path / f"{number}.png")
        index.add(tmp_path / f"{number}.png")
    assert len(list(index.store.segments.iterdir())) == index.status()["segments"] == 4
    assert [index.search(like=image, limit=1)[0]["id"] for image in range(1, 13)] == list(
        range(1, 13)
    )
