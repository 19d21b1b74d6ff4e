"""The web page in real Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.spotting import words
from tests.helpers import SAMPLES, need

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    """Fails the test on a script error, or on a request that leaves the machine."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on(
        "request",
        lambda sent: sent.url.startswith(("http://127.0.0.1", "data:")) or faults.append(sent.url),
    )
    yield page
    page.close()
    assert faults == []


def test_by_keyboard_with_the_view_in_the_url(page, service):
    page.goto(str(service.base_url))
    cards = page.locator("#grid li")
    expect(cards).to_have_count(21)
    expect(page.locator("#histogram div")).to_have_count(20)
    page.locator("#slider").focus()
    for _ in range(10):
        page.keyboard.press("ArrowRight")
    expect(cards).to_have_count(13)
    page.keyboard.type("/fridge\n")
    expect(cards).to_have_count(1)
    page.locator("#grid a").press("Enter")
    expect(page).to_have_url(re.compile(r"textuality=0.5&q=fridge&image=\d+"))
    page.reload()
    expect(page.locator("#lines li")).to_have_text(["WE SAW YOU", "OPEN THE FRIDGE"])
    expect(page.locator("#picture polygon")).to_have_count(2)
    expect(page.locator(".words")).to_be_hidden()
    page.get_by_label("Textual words").check()
    expect(page.locator(".words")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#viewer")).to_be_hidden()
    page.go_back()
    page.get_by_text("More like this").press("Enter")
    expect(page.locator("#summary")).to_contain_text("likeness")
    expect(cards.first).to_contain_text("meme.jpg")


def test_names_and_text_are_not_markup_and_failures_show(page, service):
    page.goto(f"{service.base_url}?q=bold")
    expect(page.locator("#grid li")).to_contain_text("<img src=x")
    page.locator("#failures summary").click()
    expect(page.locator("#failures li").first).to_contain_text("the file is empty")
    page.locator("#grid a").click()
    expect(page.locator("#lines li")).to_contain_text("<b>")
    assert page.title() == "Textuality"


def test_a_dropped_file_on_a_dark_phone(page, service):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto(str(service.base_url))
    expect(page.locator("#grid li")).to_have_count(21)
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 24, 28)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    carry = """bytes => {
        const carried = new DataTransfer();
        carried.items.add(new File([new Uint8Array(bytes)], "dropped"));
        return carried;
    }"""
    for name, shown in (("street-sign.jpg", "HARBOUR STREET"), ("README.md", "not an image")):
        page.dispatch_event(
            "body",
            "drop",
            {"dataTransfer": page.evaluate_handle(carry, list((SAMPLES / name).read_bytes()))},
        )
        expect(page.locator("aside")).to_contain_text(shown)


def test_spotting_with_a_token(page, archive, manuscript):
    word = next(word for word in words(manuscript) if len(word.text) > 4)
    page.goto(f"{archive.base_url}?token=sesame")
    assert "token" not in page.url
    page.get_by_text("page0.jpg").click()
    expect(page.locator("#picture.spots image")).to_be_visible()
    on_screen = "([x, y]) => new DOMPoint(x, y).matrixTransform(picture.getScreenCTM()).toJSON()"
    for corner, press in ((word.box[:2], page.mouse.down), (word.box[2:], page.mouse.up)):
        point = page.evaluate(on_screen, corner)
        page.mouse.move(point["x"], point["y"])
        press()
    expect(page.locator("#summary")).to_contain_text("the word in the box")
    expect(page.locator("#grid li").first).to_contain_text("page0.jpg")
    page.get_by_label("Words to find").fill(word.text)
    page.locator("#spot-word").click()
    expect(page.locator("#summary")).to_contain_text(word.text)
    expect(page.locator("#grid img").first).not_to_have_js_property("naturalWidth", 0)
    page.locator("#grid a").first.click()
    expect(page.locator(".mark")).to_be_visible()


def test_the_docs_page_needs_no_internet(page, service):
    page.goto(f"{service.base_url}docs")
    expect(page.get_by_text("/detect", exact=True)).to_be_visible()
