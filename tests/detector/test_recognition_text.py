"""From probabilities to stored text: search, order, scripts and spelling."""

import itertools
import math
import unicodedata
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.common.geometry import Rectangle
from detector.recognition import alphabet, beam, scripts
from detector.recognition.beam import BeamSearch
from detector.recognition.bidi import rearranged, reordered
from detector.recognition.language import LetterModel
from detector.recognition.order import reading_order
from detector.recognition.reading import Reading, Spike, written
from detector.recognition.settings import LETTERS, SHIPPED
from detector.recognition.strips import Band

LETTER_MODEL = LetterModel(SHIPPED / LETTERS)


def reading(shown):
    return Reading([Spike(one, (n + 0.5) / len(shown), 1) for n, one in enumerate(shown)])


def searched(symbols, steps, weight):
    spikes = BeamSearch(["", *symbols], LETTER_MODEL, weight).spikes(np.array(steps, np.float32))
    return "".join(spike.symbol for spike in spikes), spikes


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("plain (text) 12", "plain (text) 12"),
        ("אבג דה", "הד גבא"),
        ("אב 12.50 גד", "דג 12.50 בא"),
        ("אב (גד) 20%", "20% (דג) בא"),
        ("אבגד הוז Big Co חט", "טח Big Co זוה דגבא"),
        ("Hotel אב גד street", "Hotel דג בא street"),
        ("عام ١٩٤٨،", "،١٩٤٨ ماع"),
        ("هاتف 055-1234", "055-1234 فتاه"),
    ],
)
def test_typed_and_shown_order(typed, shown):
    assert (reordered(typed), reordered(shown)) == (shown, typed)


@given(st.text("אבab12 .-%ًع", max_size=12))
def test_rearranging_keeps_every_character(text):
    moved, order = rearranged(text)
    assert sorted(order) == list(range(len(text)))
    assert moved == "".join(text[index] for index in order)


@pytest.mark.parametrize(
    "text", ["Tiếng Việt", "Łódź", "İşçi", "οδός", "йод ёж", "स्थिति किताब", "น้ำแข็ง", "닭 한국어"]
)
def test_text_survives_its_spelling(text):
    assert alphabet.composed(alphabet.spelled(text)) == unicodedata.normalize("NFC", text)


def test_words_keep_their_places_in_logical_order():
    text, words = written(reading("דג 12 בא בא").tokens(), None)
    assert [text[start:end] for start, end, _ in words] == ["אב", "אב", "12", "גד"]
    places = [token.first for *_, token in words]
    assert places == sorted(places, reverse=True)


def test_joined_forms_from_another_recogniser_become_letters():
    assert written(reading("\ufee1\ufefc\ufeb3").tokens(), None)[0] == "سلام"


@pytest.mark.parametrize(
    ("shown", "page", "script"),
    [
        ("TAKCИ", None, "cyrillic"),
        ("ТАХI", "latin", "latin"),
        ("STОР", "cyrillic", "latin"),
        ("ТОР", None, "latin"),
        ("KACCA", "cyrillic", "cyrillic"),
        ("РЕСТОРАН", None, "cyrillic"),
        ("OΔOΣ", None, "greek"),
        ("ХІХ", "cyrillic", "latin"),
    ],
)
def test_look_alikes_follow_their_word(shown, page, script):
    text, _ = written(reading(shown).tokens(), page)
    assert scripts.script_counts(text) == {script: len(shown)}


@pytest.mark.parametrize("seed", range(20))
def test_search_finds_the_likeliest_spelling(seed, monkeypatch):
    for name, value in (("_WIDTH", 999), ("_LEAST_ODDS", 0), ("_CANDIDATE", 0)):
        monkeypatch.setattr(beam, name, value)
    steps = np.random.default_rng(seed).dirichlet([0.25] * 3, 5)
    chances = defaultdict(float)
    for path in itertools.product(range(3), repeat=len(steps)):
        text = "".join(["", "a", "b"][number] for number, _ in itertools.groupby(path))
        chances[text] += steps[range(len(steps)), path].prod()
    text, spikes = searched("ab ", np.pad(steps, ((0, 0), (0, 1))), 0)
    assert text == max(chances, key=chances.get)
    assert all(spike.certainty == pytest.approx(chances[text], rel=1e-3) for spike in spikes)


def test_spelling_decides_a_doubtful_letter_but_not_a_clear_one():
    def read(share_of_c, weight):
        steps = np.eye(8)[[1, 2, 3, 4, 5]]
        steps[3, [4, 6]] = 1 - share_of_c, share_of_c
        return searched("waterc ", steps, weight)[0]

    assert [read(0.6, 0), read(0.6, 0.4), read(0.997, 0.4)] == ["watcr", "water", "watcr"]


def turned(boxes, angle):
    points = [complex(box.x, box.y) * np.exp(1j * angle) for box in boxes]
    return [b._replace(x=p.real, y=p.imag, angle=angle) for b, p in zip(boxes, points, strict=True)]


@given(
    st.integers(1, 4), st.integers(3, 9), st.floats(-math.pi, math.pi), st.randoms(), st.booleans()
)
def test_columns_are_read_in_turn_on_a_page_at_any_angle(columns, rows, angle, rng, backwards):
    side = -1 if backwards else 1
    boxes = [Rectangle(side * 160 * (columns - 1), -60, 320 * columns - 20, 30, 0)]
    boxes += [
        Rectangle(side * 320 * column, 24 * row, 300, 20, 0)
        for column in range(columns)
        for row in range(rows)
    ]
    places = rng.sample(range(len(boxes)), len(boxes))
    order = reading_order(turned([boxes[place] for place in places], angle), backwards)
    assert [places[index] for index in order] == list(range(len(boxes)))


def test_a_receipt_is_read_row_by_row():
    cells = [(100, 180), (300, 20), (400, 60)]
    boxes = [Rectangle(x, 26 * row, length, 20, 0) for row in range(6) for x, length in cells]
    assert reading_order(boxes) == list(range(18))


def test_a_curved_band_is_measured_along_its_middle():
    turns = np.linspace(math.pi, 2 * math.pi, 30)
    arc = np.column_stack([np.cos(turns), np.sin(turns)])
    band = Band(110 * arc, 90 * arc)
    assert (band.length, band.height) == pytest.approx((100 * math.pi, 20), rel=0.01)
    assert band.at(np.array([0.5])).top[0] == pytest.approx([0, -110], abs=0.5)


@pytest.mark.parametrize(
    ("mixed", "plain"), [("شرکة المدینة الكبری", "شركة المدينة الكبرى"), ("يك پیک", "یک پیک")]
)
def test_a_line_is_spelled_as_arabic_or_as_persian(mixed, plain):
    word_cost = LetterModel(SHIPPED / LETTERS).word_cost
    assert reordered(scripts.one_spelling(reordered(mixed), word_cost)) == plain


def test_stray_capitals_leave_cyrillic_words():
    assert scripts.one_case("КнижнЫЙ ТАКСИ КамАЗ iPhone") == "Книжный ТАКСИ КамАЗ iPhone"
