"""A PDF page's text layer and regions must agree with what is rendered."""

import io
import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest

from detector.common.geometry import similarity
from detector.decoding.inputs import open_picture
from tests.helpers import ROOT

HELVETICA = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"


def pdf(content, page="/MediaBox[0 0 300 200]", font=HELVETICA, form=""):
    """A page that draws `content`, with the font /F and the form /X."""
    resources = f"/Resources<</Font<</F {font}>>/XObject<</X 5 0 R>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/Contents 4 0 R{page}{resources}>>",
        f"<</Length {len(content)}>>stream\n{content}\nendstream",
        f"<</Subtype/Form/BBox[0 0 999 999]/Length {len(form)}>>stream\n{form}\nendstream",
        "<</CreationDate(D:20190307141502+01'00')>>",
    ]
    file, table = io.StringIO(), "xref\n0 7\n0000000000 65535 f \n"
    file.write("%PDF-1.4\n")
    for number, body in enumerate(objects, 1):
        table += f"{file.tell():010} 00000 n \n"
        file.write(f"{number} 0 obj\n{body}\nendobj\n")
    trailer = f"trailer<</Size 7/Root 1 0 R/Info 6 0 R>>\nstartxref\n{file.tell()}\n%%EOF"
    return (file.getvalue() + table + trailer).encode("latin-1")


def text(words, x, y, turn="1 0 0 1", size=12):
    return f"BT /F {size} Tf {turn} {x} {y} Tm ({words}) Tj ET\n"


def layer_of(data):
    with open_picture(data) as picture:
        return picture.text_layer()


@pytest.mark.parametrize("turn", ["1 0 0 1", "0 1 -1 0", "-1 0 0 -1", ".8 .6 -.6 .8", "1 0 .2 1"])
@pytest.mark.parametrize("page", ["", "/Rotate 90", "/Rotate 270/CropBox[20 10 290 195]"])
def test_words_lie_on_their_ink(page, turn):
    data = pdf(text("Harbour quay", 150, 100, turn), "/MediaBox[0 0 300 200]" + page)
    with open_picture(data) as picture:
        [line], pictures = picture.text_layer()
        ink = np.argwhere(picture.fitted(9999)[..., 0] < 128)[:, ::-1] + 0.5
    assert [line.text[word.start : word.end] for word in line.words] == ["Harbour", "quay"]
    assert (pictures, line.hidden) == ([], False)
    for point in ink[::7].tolist():
        assert max(cv2.pointPolygonTest(word.quad, point, True) for word in line.words) > -3
    assert cv2.contourArea(line.quad) < 1.5 * np.prod(cv2.minAreaRect(np.float32(ink))[1])
    assert np.abs(line.quad[0] - line.words[0].quad[0]).max() < 0.1


def test_columns_and_hyphens_end_lines_and_text_off_the_page_is_left_out():
    content = text("Name", 20, 150) + text("Price", 200, 150) + text("gone", 20, 900)
    content += text("regular main-", 20, 100) + text("tenance", 20, 86)
    lines = layer_of(pdf(content + "3 Tr " + text("scanned", 20, 30))).lines
    assert [line.text for line in lines] == ["Name", "Price", "regular main-", "tenance", "scanned"]
    assert [line.hidden for line in lines] == [False] * 4 + [True]


def test_pictures_are_images_and_drawings_but_not_rules():
    image = "q 72 0 0 36 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
    content = text("Title", 20, 180) + "10 170 m 290 170 l S q 1 0 0 1 144 20 cm /X Do Q "
    content += "20 20 m 30 60 40 60 50 20 c 40 30 30 30 20 20 c f"
    found = sorted(layer_of(pdf(content, form=image)).pictures)
    expected = np.array([(20, 140, 50, 180), (144, 144, 216, 180)]) * 200 / 72
    assert np.abs(found - expected).max() < 10


def test_empty_and_junk_layers_are_not_trusted():
    unmapped = (
        "<</Type/Font/Subtype/Type0/BaseFont/X/Encoding/Identity-H/DescendantFonts[<</Type/Font"
        "/Subtype/CIDFontType2/BaseFont/X/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)>>>>]>>"
    )
    assert layer_of(pdf("")) is None
    assert layer_of(pdf("BT /F 12 Tf 20 99 Td <004100420043> Tj ET", font=unmapped)) is None


def test_a_pdf_is_dated_by_its_creation():
    with open_picture(pdf("")) as picture:
        assert picture.taken == "2019-03-07T14:15:02"


@pytest.mark.parametrize(("scale", "angle"), [(1, 0), (1.5, 0.4), (0.4, 0)])
def test_a_region_of_a_huge_page_is_rendered_alone(scale, angle):
    data = pdf(text("Ground floor", 900, 1000, size=20), "/MediaBox[0 0 2016 2592]")
    matrix = similarity(np.array([2640, 4400]), np.array([200, 100]), scale, angle)
    with open_picture(data) as picture:
        tracemalloc.start()
        alone = picture.view(matrix, 400, 200)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        picture.fitted(9999)
        of_whole = picture.view(matrix, 400, 200)
    assert peak < 5e6
    assert alone.min() < 60
    assert np.abs(alone.astype(int) - of_whole).mean() < 1.5


WITHOUT_FONTS = """
import sys, pypdfium2.raw
from detector.decoding.inputs import open_picture
pypdfium2.raw.FPDF_SetSystemFontInfo(None)
for data in sys.argv[1:]:
    with open_picture(bytes.fromhex(data)) as picture:
        print(picture.text_layer().lines[0].text, picture.fitted(200).min() < 200)
"""


def test_text_that_no_font_can_draw_is_a_failure_and_not_a_blank_page():
    song = (
        "<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts"
        "[<</Type/Font/Subtype/CIDFontType0/BaseFont/STSong-Light"
        "/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)>>>>]>>"
    )
    chinese = pdf("BT /F 20 Tf 20 99 Td <56FE4E669986> Tj ET", font=song)
    assert layer_of(chinese).lines[0].text == "图书馆"
    files = [pdf(text("Library", 20, 99, size=30)).hex(), chinese.hex()]
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_FONTS, *files], capture_output=True, text=True, cwd=ROOT
    )
    assert done.stdout == "Library True\n"
    assert "font STSong-Light is neither embedded nor installed" in done.stderr
