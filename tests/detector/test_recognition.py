"""Lines of real pixels through the shipped recognisers."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import textuality
from detector.common.errors import TextualityError
from detector.common.geometry import Rectangle, upright_quad
from detector.decoding.picture import Picture
from detector.lines.line import Line
from detector.recognition.recogniser import Recogniser
from detector.recognition.settings import LETTERS, SHIPPED
from detector.recognition.strips import Band
from detector.recognition.transcription import transcribed
from indexer.catalog.schema import results, stages
from tests.detector.test_decoding_pdf import layer_of, pdf, text
from tests.helpers import DEJAVU, SAMPLES, iou, sign, write

SCRIPTS = Path(__file__).with_name("scripts.png")
"""The lines of WRITTEN in Noto's fonts, and below them one in Tamil and one in Georgian."""
WRITTEN = [
    ("Đường phố Hà Nội", "latin"),
    ("Książki i gazety", "latin"),
    ("Giriş ücretsiz", "latin"),
    ("ТАКСИ в аэропорт", "cyrillic"),
    ("Εθνική βιβλιοθήκη", "greek"),
    ("مكتبة المدينة 25", "arabic"),
    ("دانشگاه بزرگ", "arabic"),
    ("תחנה מרכזית", "hebrew"),
    ("भारतीय किताब घर", "devanagari"),
    ("โรงพยาบาลกรุงเทพ", "thai"),
    ("서울 도서관 입구", "hangul"),
    ("北京图书馆", "han"),
]


def texts(image):
    return [line.text for line in textuality.read(image).lines]


def test_one_image_mixes_scripts_and_an_unknown_one_stays_unread():
    lines = textuality.read(SCRIPTS).lines
    # A small acute and hook above a circumflex are confused, as the model card says.
    read = [(line.text and line.text.replace("ổ", "ố"), line.script) for line in lines]
    assert read == [*WRITTEN, (None, None), (None, None)]
    assert [line.unread for line in lines] == [False] * len(WRITTEN) + [True] * 2


def test_clear_print_never_loads_the_large_recogniser():
    image, recogniser = sign(""), Recogniser()
    band = Band.of_outline(write(image, "Total amount 48.20", (30, 50)))
    reading = recogniser.read(Picture.of_pixels(np.asarray(image)), band)
    assert reading.symbols.split() == ["Total", "amount", "48.20"]
    assert "large" not in vars(recogniser)


def test_noise_is_not_read():
    pixels = np.asarray(Image.open(SAMPLES / "gravel.jpg").convert("RGB"))
    lines = [Line(Rectangle(150, y, 200, 28, 0), 1) for y in range(30, 300, 30)]
    assert {t.text for t in transcribed(Picture.of_pixels(pixels), lines, Recogniser())} == {None}


@pytest.mark.parametrize("degrees", [0, 180])
def test_words_lie_on_their_ink(degrees):
    image = sign("", (520, 200))
    true = [write(image, word, (x, 80)) for word, x in (("Keep", 30), ("both", 116), ("shut", 195))]
    [line] = textuality.read(image.rotate(degrees)).lines
    assert [line.text[word.start : word.end] for word in line.words] == ["Keep", "both", "shut"]
    for word, quad in zip(line.words, true, strict=True):
        assert iou(word.polygon, np.abs(quad - np.array(image.size) * bool(degrees))) > 0.5


def test_one_line_upside_down_among_upright_ones():
    image = sign("", (520, 300))
    for row in range(3):
        write(image, "Deliveries at the back door", (30, 20 + 50 * row))
    image.paste(sign("Handle with care", (400, 120)).rotate(180), (0, 180))
    read = [text.replace(" ", "") for text in texts(image)]
    assert read == [*["Deliveriesatthebackdoor"] * 3, "Handlewithcare"]


def test_a_curved_line_is_straightened():
    image, words = Image.new("L", (500, 500), 255), "HARBOUR MARKET"
    font = ImageFont.truetype(DEJAVU / "DejaVuSansMono-Bold.ttf", 44)
    for number, letter in enumerate(words):
        upright = Image.new("L", image.size)
        ImageDraw.Draw(upright).text((250, 70), letter, 255, font, "mm")
        image.paste(0, mask=upright.rotate(9.5 * (6.5 - number), Image.BICUBIC))
    turns = np.radians(np.linspace(-157, -23, 9))
    arc = np.column_stack([np.cos(turns), np.sin(turns)])
    outline = 250 + np.vstack([200 * arc, 160 * arc[::-1]])
    line = Line(Rectangle.of_quad(upright_quad(60, 50, 440, 190)), 1, outline)
    [transcript] = transcribed(Picture.of_pixels(np.asarray(image)), [line], Recogniser())
    assert transcript.text == words
    assert [quad[:, 0].mean() < 260 for *_, quad in transcript.words] == [True, False]


def test_letters_one_below_another():
    image = sign("", (200, 320))
    for row, letter in enumerate("HOTEL"):
        write(image, letter, (85, 30 + 48 * row), 44)
    line = Line(Rectangle(100, 155, 235, 38, math.pi / 2), 1)
    [transcript] = transcribed(Picture.of_pixels(np.asarray(image)), [line], Recogniser())
    assert transcript.text == "HOTEL"


def test_a_pdf_gives_its_own_text_even_where_nobody_could_see_it():
    lines = textuality.read(
        pdf(text("Harbour quay", 20, 150) + text("Il1|O0", 20, 9, size=2))
    ).lines
    assert [(line.text, line.confidence) for line in lines] == [("Harbour quay", 1), ("Il1|O0", 1)]
    assert [len(line.words) for line in lines] == [2, 1]


def picture_of(words):
    grey = sign(words, (300, 120)).convert("L").tobytes().hex()
    return f"q 200 0 0 80 40 20 cm BI /W 300 /H 120 /BPC 8 /CS /G /F /AHx ID {grey}> EI Q\n"


def test_a_picture_on_a_page_is_read_too():
    assert texts(pdf(text("Figure one", 20, 150) + picture_of("North Gate"))) == [
        "Figure one",
        "North Gate",
    ]


def test_a_layer_that_belies_the_page_is_not_trusted():
    hidden = "3 Tr " + text("qwxzk jvbnm plkfg", 58, 52, size=19)
    assert texts(pdf(picture_of("Northern Gateway") + hidden)) == ["Northern Gateway"]


def test_a_recogniser_of_ours_from_a_folder(tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "own")
    assert textuality.read(sign(), recogniser=folder).lines[0].text == "Harbour Street"
    (folder / LETTERS).unlink()
    with pytest.raises(TextualityError, match="not hold a whole recogniser"):
        Recogniser(folder)


def test_a_font_that_maps_to_the_wrong_letters_is_not_trusted():
    words = "the harbour master keeps the northern gate closed"
    shifted = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 5 0 R>>"
    mapping = "1 begincodespacerange <00> <ff> endcodespacerange "
    mapping += "1 beginbfrange <61> <77> <0064> endbfrange"
    data = pdf(text(words, 10, 100), font=shifted, form=mapping)
    assert layer_of(data).lines[0].text.startswith("wkh kduerxu")
    assert texts(data) == [words]


def test_a_rebuild_reads_again_what_an_older_recogniser_read(tmp_path):
    with textuality.Index(tmp_path, create=True) as index:
        index.add(SAMPLES / "meme.jpg", read=True)
        assert not index.status()["newer_models"]
        with index.store.engine.begin() as connection:
            for table in (stages, results):
                connection.execute(table.update().values(model="rapidocr"))
    with textuality.Index(tmp_path) as index:
        assert index.status()["newer_models"] == ["read"]
        assert not index.add().stages.get("read")
        assert index.add(rebuild=True).stages["read"] == 1
        assert not index.status()["newer_models"]
