"""Typed words with no annotation, in an index of several hands, and what a user can teach it."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image

from benchmarks.word_truth import Word, matches, occurrences
from indexer.job.workers import NoWorkers
from spotter import hand, typed
from spotter.rows import LIKELY
from tests.helpers import cli, rows, stems, write
from textuality import Index, NotFoundError, TextualityError


def likely(spots):
    return [spot for spot in spots if spot["score"] >= LIKELY]


def is_exactly(spots, true, least=0.6):
    return sorted(matches(spots, true, least)) == list(range(len(true)))


@pytest.mark.parametrize("budget", [typed.ROWS, 1500])
def test_the_likely_hits_are_the_words_in_every_hand(letters, letters_index, monkeypatch, budget):
    monkeypatch.setattr(typed, "ROWS", budget)
    places = occurrences(letters[1])
    for text in ("Beaumont", "Dinwiddie", "company", "powder", "winter"):
        assert is_exactly(likely(letters_index.spot_text(text)), places[text]), text


def test_case_accents_and_phrases(letters, letters_index):
    [word] = occurrences(letters[1])["Hélène"]
    assert is_exactly(likely(letters_index.spot_text("HELENE")), [word])
    after = letters[1][letters[1].index(word) + 1]
    [spot] = likely(letters_index.spot_text(f"Hélène, {after.text}"))
    half_a_capital = 0.4 * (word.box[3] - word.box[1])
    assert spot["box"][::2] == pytest.approx((word.box[0], after.box[2]), abs=half_a_capital)


def test_a_word_that_is_not_there_has_no_likely_hit(letters_index):
    for text in ("Fairfax", "Beaufort", "illili", "mill"):
        spots = letters_index.spot_text(text)
        assert (likely(spots), spots.pending) == ([], 0), text
    place = "--index", letters_index.store.folder
    assert "probably not in these pages" in cli("spot", "--text", "Fairfax", *place).stderr


def test_a_heading_twice_as_large_is_found(tmp_path, letters):
    body = Image.open(letters[0] / "serif2.png").convert("RGB")
    page = Image.new("RGB", (body.width, body.height + 130), (230,) * 3)
    page.paste(body, (0, 130))
    box = write(page, "Winchester", (120, 25), 64)[[0, 2]].ravel()
    page.save(tmp_path / "page.png")
    with Index(tmp_path / "index", create=True) as index:
        index.add(tmp_path / "page.png", spot=True, workers=NoWorkers())
        assert is_exactly(likely(index.spot_text("winchester")), [Word("page.png", box, "")], 0.4)


def test_hits_by_example_fit_their_ink_and_not_the_crop(letters, letters_index):
    places = occurrences(letters[1])["Beaumont"][:2]
    crop = Image.open(letters[0] / "serif0.png").crop(
        np.add(places[0].box, (-8, -14, 8, 14)).tolist()
    )
    assert is_exactly(letters_index.spot_image(crop, limit=2), places)


def test_several_words_apart_and_together(letters_index):
    names = ["Beaumont", "Dinwiddie"]
    apart, together = (likely(letters_index.spot_text(names, together=t)) for t in (False, True))
    assert sorted(stems(apart)) == ["mono0", "serif0", "serif1", "serif1", "serif2"]
    assert stems(together) == ["serif1"] * 2
    assert {spot["text"] for spot in together} == set(names)


def test_pages_of_hits_add_up(letters_index):
    whole = letters_index.spot_text("orders", limit=9)
    parts = (letters_index.spot_text("orders", limit=3, offset=n) for n in (0, 3, 6))
    assert [spot for part in parts for spot in part] == whole


def test_printed_and_spotted_hits_come_once_each(own_index, letters):
    with pytest.raises(TextualityError, match="--read"):
        own_index.spot_text("Beaumont", printed=True)
    own_index.add(read=True, workers=NoWorkers())
    spots = [s for s in own_index.spot_text("Dinwiddie", printed=True) if s["score"] > 0.9]
    assert is_exactly(spots, occurrences(letters[1])["Dinwiddie"], 0.5)
    inside = likely(own_index.spot_text("nwid", printed=True))
    assert [spot["source"] for spot in inside] == ["read"] * 2


def test_verdicts_reorder_the_rest_and_are_kept(own_index, letters):
    places = occurrences(letters[1])
    before = own_index.spot_text("Baumond")
    right, wrong = (
        before[matches(before, places[n]).tolist().index(0)] for n in ("Beaumont", "Belmont")
    )
    own_index.judge_spot(right, "accepted")
    own_index.judge_spot(wrong, "rejected")
    with Index(own_index.store.folder) as again:
        after = again.spot_text("baumond", limit=1000)
        assert [(s["verdict"], s["score"]) for s in (after[0], after[-1])] == [
            ("accepted", 1),
            ("rejected", 0),
        ]
        assert is_exactly(after[:3], places["Beaumont"])
        assert len(likely(after)) > len(likely(before)) + 1
        assert [spot["box"] for spot in again.spot_text("Baumond", accepted=True)] == [right["box"]]
        assert [row["text"] for row in again.spot_verdicts()] == ["baumond", ""]
        assert not any("verdict" in spot for spot in again.spot_text("Beaumont"))
        for spot in (right, wrong):
            again.judge_spot(spot, None)
        assert again.spot_text("Baumond") == before


def test_rejecting_a_word_sinks_its_likes(own_index):
    first, second, *_ = own_index.spot_text("Dinwidie")
    own_index.judge_spot(first, "rejected")
    [again] = [
        s
        for s in own_index.spot_text("Dinwidie", limit=99)
        if s["box"] == second["box"] and s["id"] == second["id"]
    ]
    assert 1 - again["score"] > 10 * (1 - second["score"])


def test_verdicts_on_the_command_line(own_index):
    [spot], place = own_index.spot_text("Beaumont", limit=1), ("--index", own_index.store.folder)
    hit = f"{spot['id']}:{','.join(map(str, spot['box']))}"
    assert rows("spot", "--text", "Beaumont", "--accept", hit, *place)[0]["verdict"] == "accepted"
    [row] = csv.DictReader(cli("spot", "--verdicts", "--format", "csv", *place).stdout.splitlines())
    assert (row["image"], row["x1"], row["text"]) == (spot["uri"], str(spot["box"][0]), "beaumont")
    with pytest.raises(NotFoundError):
        own_index.judge_spot(spot | {"id": 99}, "accepted")


def test_training_one_hand_leaves_the_others_as_they_were(
    own_index, letters, tmp_path, monkeypatch
):
    monkeypatch.setattr(hand, "_LEAST_STEPS", 150)
    folder, truth = letters

    def train(index, *pages):
        with (table := tmp_path / "words.csv").open("w", newline="", encoding="utf-8") as file:
            known = [(w.image, *w.box, w.text) for w in truth if w.image.startswith(pages)]
            csv.writer(file).writerows([("image", "x1", "y1", "x2", "y2", "text"), *known])
        index.train_spotter(table)

    def answers():
        return [
            own_index.spot_text("Beaumont", folder=folder / f"{n}0.png") for n in ("serif", "mono")
        ]

    def files(index):
        return {path.name: path.read_bytes() for path in index.store.folder.glob("*.npz")}

    untrained = answers()
    train(own_index, "serif1", "serif2")
    one = answers()
    assert (one[0] != untrained[0], one[1]) == (True, untrained[1])
    train(own_index, "mono")
    two = answers()
    assert (two[0], two[1] != one[1]) == (one[0], True)
    train(own_index, "serif")
    kept = files(own_index)
    assert (len(kept), answers()[1]) == (2, two[1])
    assert is_exactly(likely(own_index.spot_text("Beaumont")), occurrences(truth)["Beaumont"])

    other = shutil.copytree(own_index.store.folder, tmp_path / "b", ignore=lambda *_: list(kept))
    with Index(other, spotter=own_index.store.folder) as borrower:
        train(borrower, "mono")
        assert (files(own_index), list(files(borrower))) == (kept, ["spotter.npz"])
