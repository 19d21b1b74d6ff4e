import json
import random
import shutil

import pytest

from detector.common.ppocr import rapidocr_model
from indexer.catalog import schema
from indexer.text import search
from indexer.text.folding import fold
from indexer.text.stage import Recognition
from tests.helpers import SAMPLES, copy_samples, sign, stems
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


def store_texts(index, folder, texts):
    """Image n + 1 shows text n."""
    sign("").save(folder / "blank.png")
    (folder := folder / "blanks").mkdir()
    for number in range(len(texts)):
        (folder / f"{number:03}.png").symlink_to(folder.parent / "blank.png")
    index.add(folder, read=True)
    with index.store.engine.begin() as connection:
        for image, text in enumerate(texts, 1):
            data = json.dumps(
                [{"polygon": [], "score": 1, "text": line} for line in text.split("\n")]
            ).encode()
            connection.execute(
                schema.results.insert().values(image_id=image, stage="read", data=data)
            )
            Recognition({}).keep(connection, image, data)


def test_queries_are_plain_text_and_whole_words_come_first(index, tmp_path):
    texts = [
        "restart",
        "modern art, free",
        'say "hi"',
        "50% off",
        "2*3",
        "salt AND pepper",
        "Straße İzmir ØL",
        "ΟΔΌΣ",
        "EX1T",
        "exits",
        "zq",
    ]
    store_texts(index, tmp_path, texts)
    expected = {
        "art": ["modern art, free", "restart"],
        '"': ['say "hi"'],
        "%": ["50% off"],
        "*": ["2*3"],
        "re%rt": [],
        "res*": [],
        "_": [],
        "AND": ["salt AND pepper"],
        "salt OR restart": [],
        "'); DROP TABLE lines; --\0\\": [],
        "strasse izmir øl": ["Straße İzmir ØL"],
        "οδος": ["ΟΔΌΣ"],
        "exit": ["exits", "EX1T"],
        "peper": ["salt AND pepper"],
        "moddern": ["modern art, free"],
        "q": ["zq"],
    }
    assert {
        query: [texts[hit["id"] - 1] for hit in index.search(query)] for query in expected
    } == expected
    for query in (" ", "x" * 201):
        with pytest.raises(TextualityError, match="query"):
            index.search(query)


def test_the_full_text_index_equals_brute_force(index, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "FEW", 0)
    rng, letters = random.Random(0), "abqzÉ1東京я"
    texts = [
        "\n".join("".join(rng.choices(letters, k=rng.randint(1, 12))) for _ in range(2))
        for _ in range(40)
    ]
    store_texts(index, tmp_path, texts)
    for _ in range(150):
        query = "".join(rng.choices(letters, k=rng.randint(1, 3)))
        assert {hit["id"] for hit in index.search(query, limit=0)} == {
            i for i, text in enumerate(texts, 1) if fold(query) in fold(text)
        }
