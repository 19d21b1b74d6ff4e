import shutil

import pytest

from detector.common.ppocr import rapidocr_model
from tests.helpers import SAMPLES, copy_samples, stems
from textuality import NotReadyError, TextualityError


def test_reading_can_be_added_and_then_keeps_up(index, tmp_path):
    folder = copy_samples(tmp_path / "photos", "meme", "grass", "menu", "japanese-sign")
    index.add(folder)
    with pytest.raises(NotReadyError, match="never read"):
        index.search("fridge")
    assert index.add(read=True).stages == {"read": 3}
    [hit] = index.search("FRIDGE saw")
    assert [line["text"] for line in hit["lines"]] == ["WE SAW YOU", "OPEN THE FRIDGE"]
    assert hit["lines"][1]["polygon"][0][1] > 200
    for query, name in {
        "CAFE CREME": "menu",
        "東京": "japanese-sign",
        "口": "japanese-sign",
        "ridg": "meme",
        "frldge": "meme",
    }.items():
        assert stems(index.search(query)) == [name]
    assert index.search("fridge", max_textuality=0.5) == []
    shutil.copy(SAMPLES / "street-sign.jpg", folder / "meme.jpg")
    assert index.add().stages == {"read": 1}
    assert (index.search("fridge"), stems(index.search("harbour"))) == ([], ["meme"])


def test_a_recogniser_from_a_folder(index, tmp_path):
    (models := tmp_path / "models").mkdir()
    (models / "rec.onnx").write_bytes(b"not a model")
    with pytest.raises(TextualityError, match="not a PP-OCR"):
        index.add(SAMPLES / "meme.jpg", recogniser=models)
    shutil.copy(rapidocr_model("PP-OCRv6_rec_small.onnx"), models / "rec.onnx")
    index.add(recogniser=models)
    shutil.rmtree(models)
    index.add(SAMPLES / "menu.jpg")
    assert stems(index.search("fridge") + index.search("cafe")) == ["meme", "menu"]
