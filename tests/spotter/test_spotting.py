"""Spotting in an alphabet that the shipped letters lack: by example, and after annotation."""

import dataclasses
import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from benchmarks.word_truth import Word, matches, measures, words
from detector.results import Detection, TextLine
from indexer.output.layout import alto, page_xml
from spotter import example, stored
from spotter.hand import Hand
from tests.helpers import SAMPLES, cli, rows, write
from textuality import ImageError, Index, NotFoundError, NotReadyError, TextualityError


def precision(spots, truth, text):
    same = [word for word in truth if word.text == text]
    return measures(matches(spots, same), len(same))[0]


def repeated(truth):
    counts = Counter(word.text for word in truth)
    return [word for word in truth if counts[word.text] > 2 and len(word.text) > 3][::9]


def crop(manuscript, word):
    return Image.open(manuscript.parent / word.image).crop(word.box)


@pytest.mark.parametrize("zoom", [1, 3])
def test_a_crop_is_found_on_pages_of_every_resolution(manuscript, manuscript_index, zoom):
    truth, scores = words(manuscript), []
    for word in repeated(truth):
        picture = crop(manuscript, word)
        spots = manuscript_index.spot_image(
            picture.resize((picture.width * zoom, picture.height * zoom)), limit=50
        )
        scores.append(precision(spots, truth, word.text))
    assert np.mean(scores) > 0.8


def test_voting_keeps_the_matches_when_few_frames_are_decoded(
    manuscript, manuscript_index, monkeypatch
):
    monkeypatch.setattr(example, "ROWS", 2000)
    truth = words(manuscript)
    ids = {hit["uri"].rpartition("/")[2]: hit["id"] for hit in manuscript_index.search()}
    scores = [
        precision(manuscript_index.spot_box(ids[w.image], w.box, limit=50), truth, w.text)
        for w in repeated(truth)
    ]
    assert np.mean(scores) > 0.8


def test_a_cramped_hand_is_widened_and_its_boxes_are_not(manuscript, tmp_path, quick_jobs):
    page = Image.open(manuscript.parent / "page0.jpg")
    stretches = []
    for factor in (1.4, 0.9):
        (folder := tmp_path / str(factor)).mkdir()
        page.resize((round(page.width * factor), page.height)).save(folder / "page0.jpg")
        with Index(folder / "index", create=True) as index:
            index.add(folder / "page0.jpg", spot=True)
            with index.store.reading() as (connection, _):
                stretches += [grid.stretch for _, grid in stored.grids(connection, [1])]
            word = repeated(words(manuscript))[0]
            box = np.rint(np.multiply(word.box, (factor, 1) * 2)).astype(int).tolist()
            assert index.spot_box(1, box)[0]["box"] == pytest.approx(box, abs=14)
    assert stretches[1] / stretches[0] == pytest.approx(1.4 / 0.9, rel=0.15)


def test_a_word_comes_before_longer_ones_that_hold_it(tmp_path, quick_jobs):
    page, places = Image.new("RGB", (900, 700), "white"), []
    for line in range(10):
        for column, text in enumerate(np.roll(["command", "and", "handle", "andiron"], line)):
            corners = write(page, str(text), (30 + 215 * column, 30 + 64 * line), 36)
            places += [corners[[0, 2]].ravel()] * (text == "and")
    page.save(tmp_path / "page.png")
    truth = [Word("page.png", box, "and") for box in np.add(places, (-6, -6, 6, 6)).tolist()]
    with Index(tmp_path / "index", create=True) as index:
        index.add(tmp_path / "page.png", spot=True)
        assert precision(index.spot_image(page.crop(truth[0].box)), truth, "and") == 1


def test_pages_that_cannot_be_opened_are_not_called_blank(tmp_path, manuscript, quick_jobs):
    (folder := tmp_path / "scans").mkdir()
    shutil.copy(manuscript.parent / "page0.jpg", folder)
    with Index(tmp_path / "index", create=True) as index:
        index.add(folder)
        shutil.rmtree(folder)
        index.add(spot=True)
        spots = index.spot_text("word")
        assert (spots, spots.pending) == ([], 1)


def test_a_spotter_from_another_network_is_refused(manuscript_index, tmp_path):
    hand = Hand.load(manuscript_index.store.folder / "spotter.npz")
    dataclasses.replace(hand, network=np.array("other")).save(tmp_path / "spotter.npz")
    with (
        Index(manuscript_index.store.folder, spotter=tmp_path) as index,
        pytest.raises(TextualityError, match="another release"),
    ):
        index.spot_text("не")


def unseen_precision(index, manuscript, change=str):
    truth = words(manuscript)
    tested = [word for word in truth if word.image == "page2.jpg"]
    unseen = sorted({w.text for w in tested} - {w.text for w in truth if w.image != "page2.jpg"})
    assert len(unseen) > 5
    return np.mean(
        [
            precision(
                index.spot_text(change(text), folder=manuscript.parent / "page2.jpg"), tested, text
            )
            for text in unseen
        ]
    )


def test_words_that_training_never_showed_in_any_case(manuscript, manuscript_index):
    assert unseen_precision(manuscript_index, manuscript, str.upper) > 0.8


def test_a_letter_that_training_never_showed_falls_back(manuscript, manuscript_index):
    truth = words(manuscript)
    word = next(word for word in repeated(truth) if "е" in word.text[1:] and len(word.text) > 4)
    for letter in "ёц":
        spots = manuscript_index.spot_text(letter.join(word.text.rsplit("е", 1)))
        assert precision(spots, truth, word.text) > 0.8


def test_a_spotter_serves_another_index_of_the_hand(
    manuscript, manuscript_index, tmp_path, quick_jobs
):
    with Index(tmp_path / "other", create=True, spotter=manuscript_index.store.folder) as other:
        other.add(manuscript.parent / "page2.jpg", spot=True)
        assert unseen_precision(other, manuscript) > 0.8


def test_training_from_whole_lines_in_page_xml_and_alto(manuscript, manuscript_index, tmp_path):
    copy = shutil.copytree(manuscript_index.store.folder, tmp_path / "index")
    (copy / "spotter.npz").unlink()
    (export := tmp_path / "export").mkdir()
    (export / "mets.xml").write_text("<mets/>")
    for name, layout in (("page0.jpg", page_xml), ("page1.jpg", alto)):
        lines = []
        for word in (word for word in words(manuscript) if word.image == name):
            lines += [[]] * (not lines or word.box[0] < lines[-1][-1].box[0])
            lines[-1].append(word)
        outlines = [
            [(a[0], a[1]), (b[2], b[1]), (b[2], b[3]), (a[0], a[3])]
            for a, b in ((w[0].box, w[-1].box) for w in lines)
        ]
        texts = [
            TextLine(o, 1, " ".join(w.text for w in line).capitalize() + ".")
            for o, line in zip(outlines, lines, strict=True)
        ]
        size = Image.open(manuscript.parent / name).size
        (export / f"{name}.xml").write_bytes(
            layout(Detection(name.replace("jpg", "tif"), 1, *size, 1, texts))
        )
    assert "from 32 annotations" in cli("train", "spotter", export, "--index", copy).stderr
    with Index(copy) as index:
        assert unseen_precision(index, manuscript) > 0.7


def test_pages_can_come_later(index, manuscript):
    word = next(word for word in repeated(words(manuscript)) if word.image == "page1.jpg")
    index.add(manuscript.parent / "page0.jpg")
    with pytest.raises(NotReadyError, match="without --spot"):
        index.spot_image(crop(manuscript, word))
    index.add(spot=True)
    with pytest.raises(NotReadyError, match="train spotter"):
        index.spot_text("да")
    index.add(manuscript.parent / "page1.jpg")
    assert 0 in matches(index.spot_image(crop(manuscript, word), limit=5), [word])


def test_bad_input_names_its_cause_and_keeps_the_model(manuscript_index, tmp_path):
    before = manuscript_index.spot_text("не")
    with pytest.raises(TextualityError, match="does not know the letters"):
        manuscript_index.spot_text("λόγος")
    for text in ("?!", "н" * 61, []):
        with pytest.raises(TextualityError, match="from 1 to"):
            manuscript_index.spot_text(text)
    noise = np.random.default_rng(0).normal(215, 3, (60, 200)).astype(np.uint8)
    for blank in (noise, Image.new("L", (1, 1))):
        with pytest.raises(ImageError, match="blank"):
            manuscript_index.spot_image(blank)
    with pytest.raises(TextualityError, match="within"):
        manuscript_index.spot_box(1, (0, 0, 99_999, 5))
    for row, kind, cause in (
        ("lost.jpg,1,1,9,9,a", NotFoundError, "lost.jpg"),
        ("page0.jpg,1,1,9,9,a", TextualityError, "0 of 1"),
    ):
        (tmp_path / "bad.csv").write_text(f"image,x1,y1,x2,y2,text\n{row}")
        with pytest.raises(kind, match=cause):
            manuscript_index.train_spotter(tmp_path / "bad.csv")
    assert manuscript_index.spot_text("не") == before


def test_the_command_line(manuscript, manuscript_index, tmp_path):
    word = repeated(words(manuscript))[0]
    place = ("--index", manuscript_index.store.folder, "--limit", 30)
    crop(manuscript, word).save(tmp_path / "crop.png")
    for query in (
        ("--image", tmp_path / "crop.png"),
        ("--text", word.text),
        ("--id", 1, "--box", ",".join(map(str, word.box))),
    ):
        assert 0 in matches(rows("spot", *query, *place), [word])
    assert (
        cli("spot", "--image", SAMPLES / "README.md", *place, check=False).stderr.count("\n") == 1
    )
