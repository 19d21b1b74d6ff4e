"""Tiles, the pages of a document, and held uploads."""

import io
import itertools
import math

import numpy as np
import pytest
from PIL import Image

from detector.common.errors import NotFoundError
from detector.decoding.picture import Picture
from service.pixels import PageOutline, Tiles
from service.subjects import HeldUploads


def decoded(answer):
    return Image.open(io.BytesIO(answer.raise_for_status().content))


@pytest.mark.parametrize("size", [(1, 1), (2048, 7), (2049, 1025), (3, 8193), (4097, 2049)])
def test_the_tiles_that_are_promised_are_those_that_are_made(size):
    promised, made = {}, {}
    for key in itertools.product(range(5), range(18), range(18)):
        try:
            promised[key] = Tiles.holding(*size, key)
        except NotFoundError:
            continue
    picture = Picture.of_pixels(np.zeros((*size[::-1], 3), np.uint8))
    for task in set(promised.values()):
        made |= task(picture)
    assert made.keys() == promised.keys()
    for level in {key[0] for key in made}:
        sizes = [Image.open(io.BytesIO(made[key])).size for key in made if key[0] == level]
        assert sum(map(math.prod, sizes)) == math.prod(math.ceil(s / 2**level) for s in size)


def test_a_tile_has_the_pixels_of_its_place(private):
    path = f"/images/{private.ids['sheet', 1]}/tiles"
    sheet = Image.open(private.files / "sheet.jpg")
    for key, box, factor in (
        ("0/8/5", (4096, 2560, 4608, 3001), 1),
        ("1/4/2", (4096, 2048, 5000, 3001), 2),
        ("2/0/0", (0, 0, 5000, 3001), 4),
    ):
        expected = np.int16(sheet.crop(box).reduce(factor))
        assert np.abs(np.int16(decoded(private.get(f"{path}/{key}"))) - expected).mean() < 1.5
    for key in ("0/10/0", "2/1/0", "3/0/0", "99999999999/0/0"):
        assert private.get(f"{path}/{key}").status_code == 404


def test_the_pages_of_a_document(private):
    pages = private.get(f"/images/{private.ids['book', 2]}/pages").json()
    assert [(page["page"], page["id"]) for page in pages] == [
        (number, private.ids["book", number]) for number in (1, 2, 3)
    ]


def test_every_page_of_an_upload_is_served(private):
    held = private.post("/uploads", content=(private.files / "book.pdf").read_bytes()).json()
    assert held["pages"] == [{"page": n, "width": 400, "height": 240} for n in (1, 2, 3)]
    path = f"/uploads/{held['id']}"
    assert private.get(f"{path}/3/lines?read=1").json()["lines"][0]["text"] == "Chapter Three"
    assert decoded(private.get(f"{path}/2/crop?box=0,0,200,100&size=50")).size == (50, 25)
    assert private.get(f"{path}/4/thumbnail").status_code == 404
    assert private.post("/uploads", content=b"words").status_code == 422


def test_the_upload_unused_for_longest_makes_room():
    held, pages = HeldUploads(10), [PageOutline(page=1, width=1, height=1)]
    first, second = held.hold(b"1111", pages), held.hold(b"2222", pages)
    held.subject(first, 1)
    held.hold(b"3333", pages)
    assert held.subject(first, 1).source == b"1111"
    with pytest.raises(NotFoundError, match="send the file again"):
        held.subject(second, 1)
