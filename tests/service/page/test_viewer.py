"""Looking closely, trying files, and getting in through a proxy."""

import pytest
from playwright.sync_api import expect

from benchmarks.common import eventually
from tests.helpers import SAMPLES
from tests.service.page.steps import (
    PHONE,
    SMALL_PRINT,
    cards,
    downloaded,
    drag,
    drawn,
    is_sharp,
    on_screen,
    scale,
)

_CARRY = """([kind, files]) => {
    const carried = new DataTransfer();
    for (const [name, bytes] of files) carried.items.add(new File([new Uint8Array(bytes)], name));
    const options = { bubbles: true, dataTransfer: carried, clipboardData: carried };
    document.body.dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, options));
}"""


def sheet(private):
    return f"{private.base_url}?token={private.token}&image={private.ids['sheet', 1]}"


def test_deep_zoom_by_wheel_and_keys_stays_sharp(visit, private):
    page = visit(sheet(private))
    drawn(page)
    whole = scale(page)
    page.keyboard.press("+")
    eventually(lambda: scale(page) == pytest.approx(2 * whole, rel=1e-3))
    page.keyboard.press("0")
    eventually(lambda: scale(page) == pytest.approx(whole, rel=1e-3))
    page.mouse.move(*on_screen(page, SMALL_PRINT[:2]))
    for turns in range(1, 6):
        page.mouse.wheel(0, -100)
        eventually(lambda n=turns: scale(page) == pytest.approx(1.4**n * whole, rel=1e-3))
    page.locator("#show-lines").uncheck()
    eventually(lambda: is_sharp(private, page.screenshot(), page.evaluate), 30)
    page.get_by_role("button", name="Zoom out").focus()
    before = on_screen(page, SMALL_PRINT[:2])
    page.keyboard.press("ArrowLeft")
    eventually(lambda: on_screen(page, SMALL_PRINT[:2])[0] > before[0] + 100)


def test_pinch_and_drag_on_a_phone(visit, private):
    page = visit(sheet(private), **PHONE)
    drawn(page)
    whole, screen = scale(page), page.context.new_cdp_session(page)
    x, y = on_screen(page, (2500, 1500))

    def touch(*steps):
        kinds = "touchStart", *["touchMove"] * (len(steps) - 1), "touchEnd"
        for kind, fingers in zip(kinds, [*steps, []], strict=True):
            points = [{"x": x + shift, "y": y} for shift in fingers]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    touch(*([-apart, apart] for apart in (30, 50, 70, 90, 120)))
    eventually(lambda: scale(page) > 2 * whole)
    touch(*([shift] for shift in (0, 40, 80, 120)))
    eventually(lambda: on_screen(page, (2500, 1500))[0] > x + 60)


def test_stepping_through_hits_and_selecting_text(visit, service):
    hits = service.get("/search").json()["hits"]
    at = next(place for place, hit in enumerate(hits) if hit["uri"].endswith("meme.jpg"))
    page = visit(f"{service.base_url}?image={hits[at + 1]['id']}&at={at + 1}")
    drawn(page)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#position")).to_have_text(f"{at + 1} of 21")
    expect(page.locator("#outlines polygon")).to_have_count(2)
    expect(page.locator("#name")).to_have_text("meme.jpg")
    drawn(page)
    page.keyboard.press("s")
    line = service.get(f"/images/{hits[at]['id']}/lines").json()["lines"][1]["polygon"]
    (left, top), _, (right, bottom), _ = line
    drag(page, *(on_screen(page, (x, (top + bottom) / 2)) for x in (left + 3, right - 3)))
    assert page.evaluate("getSelection().toString()").strip() == "OPEN THE FRIDGE"


def test_text_is_copied_and_saved(visit, service):
    page = visit(f"{service.base_url}?q=fridge", permissions=["clipboard-read", "clipboard-write"])
    cards(page).click()
    page.get_by_text("Copy the text").click()
    expect(page.locator("#copied")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == "WE SAW YOU\nOPEN THE FRIDGE"
    name, content = downloaded(page, "PAGE XML")
    assert (name, b"<Unicode>OPEN THE FRIDGE</Unicode>" in content) == ("meme.xml", True)
    page.get_by_label("Textual words", exact=True).check()
    expect(page.locator("#words")).to_be_visible()


def test_the_pages_of_a_document_and_the_frames_of_a_clip(visit, private):
    page = visit(f"{private.base_url}?token={private.token}&image={private.ids['book', 1]}")
    expect(page.locator("#page option")).to_have_count(3)
    page.keyboard.press("PageDown")
    expect(page.locator("#name")).to_have_text("book.pdf, page 2")
    expect(page.locator("#lines span")).to_have_text("Chapter Two")
    page.keyboard.press("Escape")
    cards(page).filter(has_text="at 0:02.5").click()
    expect(page.locator("#name")).to_have_text("clip.gif, at 0:02.5")
    expect(page.locator("#lines span")).to_have_text("The end")


def test_dropped_and_pasted_files(visit, service, private):
    def carry(kind, *paths):
        page.evaluate(_CARRY, [kind, [(path.name, list(path.read_bytes())) for path in paths]])

    page = visit(service.base_url)
    carry("drop", private.files / "book.pdf", SAMPLES / "README.md", SAMPLES / "meme.jpg")
    expect(page.locator("#summary")).to_have_text("4 pages in 3 files, 1 failed")
    expect(cards(page)).to_contain_text(["page 1", "page 2", "page 3", "not an image", "meme.jpg"])
    cards(page).nth(2).click()
    expect(page.locator("#lines span")).to_have_text("Chapter Three")
    carry("paste", SAMPLES / "meme.jpg")
    expect(page.locator("#lines span")).to_have_text(["WE SAW YOU", "OPEN THE FRIDGE"])


def test_a_shared_link_behind_a_proxy_asks_for_the_token(visit, private, proxy, findings):
    link = f"{proxy}?order=least&image={private.ids['book', 3]}"
    page = visit(link, ignore_https_errors=True)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    assert findings(page) == []
    page.get_by_label("Token").fill(private.token)
    page.keyboard.press("Enter")
    expect(page).to_have_url(link)
    drawn(page)
    [cookie] = page.context.cookies()
    assert (cookie["path"], cookie["secure"], cookie["httpOnly"]) == ("/photos", True, True)
    page.keyboard.press("Escape")
    page.locator("#file").set_input_files([private.files / "book.pdf", SAMPLES / "meme.jpg"])
    expect(page.locator("#summary")).to_have_text("4 pages in 2 files")
    expect(cards(page).last.locator("canvas")).to_have_js_property("width", 320)
