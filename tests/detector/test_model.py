import dataclasses
import shutil

import pytest

import textuality
from detector.preprocessing import Preprocessing
from detector.word_table import SHIPPED_MODEL, WordTable, fingerprint, is_shipped
from tests.helpers import ROOT, SAMPLES


def test_a_copy_of_the_shipped_model_is_shipped_until_a_user_changes_it(tmp_path):
    folder = shutil.copytree(SHIPPED_MODEL, tmp_path / "model")
    assert is_shipped(folder)
    dataclasses.replace(WordTable.load(folder), prior_power=4).save(folder)
    assert not is_shipped(folder)


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(Preprocessing)])
def test_the_fingerprint_covers_each_constant_of_preprocessing(tmp_path, name):
    folder = shutil.copytree(SHIPPED_MODEL, tmp_path / "model")
    (table := WordTable.load(folder)).save(folder)
    before = fingerprint(folder)
    changed = dataclasses.replace(table.preprocessing, **{name: None})
    dataclasses.replace(table, preprocessing=changed).save(folder)
    assert fingerprint(folder) != before


def test_a_model_of_format_1_keeps_its_fingerprint_and_its_scores(tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "fixtures" / "index-format-1.zip", tmp_path)
    folder = tmp_path / "models" / "a43c68f7b1528727"
    assert fingerprint(folder) == folder.name
    released = {"cat": (4.2702, 0.2824), "meme": (152.506, 0.1971), "menu": (73.167, 0.05566)}
    for name, before in released.items():
        now = textuality.score(SAMPLES / f"{name}.jpg", model=folder)
        assert (now.score, now.text_area) == pytest.approx(before, rel=0.02)
    assert len(textuality.detect(SAMPLES / "meme.jpg", model=folder).lines) == 2
