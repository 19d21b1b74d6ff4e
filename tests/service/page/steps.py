"""What a visitor does, in several tests."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
SMALL_PRINT = 4116, 2600, 4296, 2660
"""The box of the words on the large sheet."""
ON_SCREEN = """([x, y]) => {
    const point = new DOMPoint(x, y).matrixTransform(shapes.getScreenCTM());
    return [point.x, point.y];
}"""


def cards(page):
    return page.locator("#grid li:not(.waiting)")


def card(page, position):
    return page.locator(f'#grid li[aria-posinset="{position}"]:not(.waiting)')


def ask(page, text):
    page.get_by_label("Words to find").fill(text)
    page.keyboard.press("Enter")


def drawn(page):
    expect(page.locator("#stage")).to_have_attribute("data-state", "drawn")


def on_screen(page, point):
    """Returns where the viewer shows a point of the image."""
    return page.evaluate(ON_SCREEN, list(point))


def scale(page):
    """Returns the screen's pixels for each of the image's."""
    return (on_screen(page, (1000, 0))[0] - on_screen(page, (0, 0))[0]) / 1000


def is_sharp(private, screenshot, evaluate):
    """Whether the small print is much nearer to its pixels on the screen than in the first view."""
    corners = [*evaluate(ON_SCREEN, SMALL_PRINT[:2]), *evaluate(ON_SCREEN, SMALL_PRINT[2:])]
    truth = Image.open(private.files / "sheet.jpg").convert("L").crop(SMALL_PRINT)
    seen = Image.open(io.BytesIO(screenshot)).convert("L").resize(truth.size, box=corners)
    first = truth.reduce(4).resize(truth.size)
    return 2 * np.abs(np.int16(seen) - truth).mean() < np.abs(np.int16(first) - truth).mean()


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def downloaded(page, label):
    """Returns the name and the bytes of the file that a button gives."""
    with page.expect_download() as download:
        page.get_by_role("button", name=label, exact=True).click()
    return download.value.suggested_filename, download.value.path().read_bytes()
