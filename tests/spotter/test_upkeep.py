"""What an index derives from its grids, and what it keeps through upgrades."""

import json
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from benchmarks.word_truth import matches, occurrences, words
from indexer.job.workers import NoWorkers
from spotter import adaptation, alphabet, features, ribbon, stage, stored, upkeep, volume
from spotter.files import SETTINGS, SHIPPED
from spotter.model import load_model
from tests.helpers import ROOT, stems
from textuality import Index, NotReadyError

FIXTURES = ROOT / "tests" / "fixtures"


def found(index, text="Beaumont"):
    with Index(index.store.folder) as fresh:
        return sorted(stems(spot for spot in fresh.spot_text(text) if spot["score"] > 0.5))


def volumes(index):
    [folder] = index.store.folder.glob("spotting/*")
    return volume.volumes_in(folder)


def test_the_models_fingerprint_covers_its_preprocessing():
    used = features.CORE, features.STEP, ribbon.HEIGHT, ribbon.LETTER_HEIGHT, ribbon.UNSTRETCHING
    assert tuple(json.loads((SHIPPED / SETTINGS).read_bytes()).values()) == used


def test_a_hand_gets_its_own_adapter_once_it_has_enough_pages(own_index, manuscript):
    def groups():
        pages = np.concatenate([one.pages for one in volumes(own_index)])
        return [int(pages["group"][pages["image"] == i][-1]) for i in np.unique(pages["image"])]

    before, answer = groups(), own_index.spot_text("Beaumont", limit=3)
    own_index.add(*(manuscript.parent / f"page{n}.jpg" for n in (0, 1)), workers=NoWorkers())
    assert groups() == [*before, upkeep.MIXED, upkeep.MIXED]
    own_index.add(manuscript.parent / "page2.jpg", workers=NoWorkers())
    assert groups() == [*before, *[max(before) + 1] * 3]
    assert own_index.spot_text("Beaumont", limit=3) == answer


def test_adaptation_learns_a_letter_that_the_network_misreads(letters_index, monkeypatch):
    monkeypatch.setattr(adaptation, "LEAST_LETTERS", 100)
    lexicon, (e, c) = load_model(SHIPPED).lexicon, alphabet.classes("ec")
    with letters_index.store.reading() as (connection, _):
        grids = [grid for _, grid in stored.grids(connection, range(1, 6))]
    spikes = [grid.frames.logs.argmax(axis=1) == e for grid in grids]
    for number, (grid, own) in enumerate(zip(grids, spikes, strict=True)):
        misread = grid.frames.letters.copy()
        misread[own, e], misread[own, c] = -6, -5
        grids[number] = grid._replace(frames=grid.frames._replace(letters=misread))
    adapter = adaptation.adapt(grids, lexicon)
    logs = adaptation.adapted_logs(adapter, grids[0].frames)[spikes[0]]
    assert (logs[:, e] > logs[:, c]).mean() > 0.9


@pytest.mark.parametrize("keep", [0, 40, 0.5])
def test_lost_or_cut_volumes_change_no_answer_and_are_made_again(own_index, keep):
    [path] = (one.path for one in volumes(own_index))
    data = path.read_bytes()
    path.unlink()
    path.write_bytes(data[: int(keep * len(data) if keep < 1 else keep)])
    assert found(own_index) == ["mono0", "serif0", "serif1"]
    own_index.add(workers=NoWorkers())
    assert [len(one.pages) for one in volumes(own_index)] == [5]


def test_volumes_follow_added_changed_and_removed_pages(tmp_path, letters, monkeypatch):
    monkeypatch.setattr(upkeep, "BATCH", 1)
    monkeypatch.setattr(stage, "_FILED_EVERY", 2)
    scans = shutil.copytree(letters[0], tmp_path / "scans")
    with Index(tmp_path / "index", create=True) as index:
        index.add(scans, spot=True, workers=NoWorkers())
        assert found(index) == ["mono0", "serif0", "serif1"]
        assert len(volumes(index)) <= 2
        index.judge_spot(index.spot_text("Beaumont", folder=scans / "serif0.png")[0], "accepted")
        Image.open(scans / "serif2.png").save(scans / "serif0.png", compress_level=1)
        (scans / "mono0.png").unlink()
        index.add(workers=NoWorkers())
        assert (found(index), index.spot_verdicts()) == (["serif1"], [])
        assert found(index, "Dinwiddie") == ["serif0", "serif1", "serif2"]


@pytest.fixture
def released(tmp_path):
    """An index and a hand that the first release made, with its pages beside it."""
    shutil.unpack_archive(FIXTURES / "hand-format-1.zip", tmp_path)
    # The models that it shares with the other fixture are stored once.
    with zipfile.ZipFile(FIXTURES / "index-format-1.zip") as other:
        for name in other.namelist():
            if name.endswith("frames.onnx"):
                (next(tmp_path.glob("index/models/spot-*")) / "frames.onnx").write_bytes(
                    other.read(name)
                )
            elif name.startswith("models/a"):
                other.extract(name, tmp_path / "index")
    with Index(tmp_path / "index") as index:
        index.relocate("/tmp/hand/scans", tmp_path / "scans")
        yield index


def test_a_released_hand_answers_before_during_and_after_a_rebuild(released, tmp_path, monkeypatch):
    places = occurrences(words(tmp_path / "words.csv"))
    text = max((text for text in places if len(text) > 3), key=lambda text: len(places[text]))
    word, hand = places[text][0], (tmp_path / "index" / "spotter.npz").read_bytes()
    crop = Image.open(tmp_path / "scans" / word.image).crop(word.box)

    def check():
        for spots in (released.spot_text(text), released.spot_image(crop)):
            assert spots.pending == 0
            assert np.all(matches(spots[: len(places[text])], places[text]) >= 0)

    check()
    with pytest.raises(NotReadyError, match="--rebuild"):
        released.spot_text("Latin")
    assert "spot" in released.status()["newer_models"]

    def cut_short(self, connection, image, data):
        connection.commit()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(stage.Spotting, "keep", cut_short)
        with pytest.raises(KeyboardInterrupt):
            released.add(rebuild=True, workers=NoWorkers())
    with Index(tmp_path / "index") as released:
        check()
        assert released.spot_text("Latin").pending == 1
        released.add(workers=NoWorkers())
        check()
        assert (released.spot_text("Latin").pending, released.status()["newer_models"]) == (0, [])
    assert (tmp_path / "index" / "spotter.npz").read_bytes() == hand


def test_blank_pages_alone_or_among_written_ones(tmp_path, letters):
    (pages := tmp_path / "pages").mkdir()
    Image.new("L", (600, 800), 240).save(pages / "blank.png")
    with Index(tmp_path / "index", create=True) as index:
        assert not index.add(pages, spot=True, workers=NoWorkers()).failed
        assert found(index) == []
        for shade in (200, 210, 220):
            Image.new("L", (600, 800), shade).save(pages / f"blank{shade}.png")
        shutil.copy(letters[0] / "serif0.png", pages)
        assert not index.add(workers=NoWorkers()).failed
        [word] = occurrences(letters[1])["Hélène"]
        assert found(index, word.text) == ["serif0"]
