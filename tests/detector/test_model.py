import dataclasses
import shutil

from detector.word_table import SHIPPED_MODEL, WordTable, is_shipped


def test_a_copy_of_the_shipped_model_is_shipped_until_a_user_changes_it(tmp_path):
    folder = shutil.copytree(SHIPPED_MODEL, tmp_path / "model")
    assert is_shipped(folder)
    dataclasses.replace(WordTable.load(folder), prior_power=4).save(folder)
    assert not is_shipped(folder)
