import pytest

from spotter.annotations import read_annotations
from textuality import TextualityError

PAGE = """<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15">
<Page imageFilename="a.jpg" imageWidth="90" imageHeight="50"><TextRegion><TextLine>
<Coords points="0,0 80,0 80,9 0,9"/>
<Word><Coords points="1,2 30,2 30,9 1,9"/><TextEquiv><Unicode>né,</Unicode></TextEquiv></Word>
<TextEquiv><Unicode>{}</Unicode></TextEquiv></TextLine></TextRegion></Page></PcGts>"""
ALTO = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v2#"><Description>
<sourceImageInformation><fileName>a.jpg</fileName></sourceImageInformation></Description>
<Layout><Page WIDTH="90" HEIGHT="50"><TextLine HPOS="0" VPOS="0" WIDTH="80" HEIGHT="9">
<String CONTENT="né," HPOS="1" VPOS="2" WIDTH="29" HEIGHT="7"/><SP/>
<String CONTENT="" HPOS="40" VPOS="2" WIDTH="9" HEIGHT="7"/></TextLine></Page></Layout></alto>"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'image,x1,y1,x2,y2,text\na.jpg,1,2,30,9,"né,"'),
        (
            "a.csv",
            "\ufeffOur letters;;\r\n\r\nText; Image;X1;Y1;X2;Y2\r\n;;;\r\nné,;a.jpg;1,0;2;30;9\r\n",
        ),
        ("a.xml", PAGE.format("né,")),
        ("a.xml", ALTO),
    ],
)
def test_one_word_in_every_format(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    [word] = read_annotations([tmp_path / name])
    assert (word.image, word.text, word.outline.tolist()) == (
        "a.jpg",
        "né,",
        [[1, 2], [30, 2], [30, 9], [1, 9]],
    )


def test_a_corrected_line_outranks_its_old_words(tmp_path):
    (tmp_path / "a.xml").write_text(PAGE.format("née ici"), "utf-8")
    assert [line.text for line in read_annotations([tmp_path])] == ["née ici"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", b"image;x1;y1;x2;y2;text\na.jpg;1.234;2;3;4;x", "line 2.*1.234"),
        ("a.csv", b"image,x,y,text\n", "no header"),
        ("a.csv", b"image,x1,y1,x2,y2,text\na.jpg,1,2,3,4,\xe9", "UTF-8"),
        ("a.xml", b"<html/>", "neither"),
        ("a.xml", b"<alto>", "well-formed"),
    ],
)
def test_what_cannot_be_read_says_why(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(TextualityError, match=cause):
        read_annotations([tmp_path / name])
