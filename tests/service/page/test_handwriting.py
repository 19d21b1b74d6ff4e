"""Finding handwriting, checking the hits and taking them away."""

import csv
import io
import re

import pytest
from playwright.sync_api import expect

from benchmarks.spotting import matches, words
from tests.service.page.steps import ask, card, cards, downloaded, drag, drawn, on_screen


@pytest.fixture
def word(manuscript, manuscript_index, archive):
    """A word of the manuscript. The first spotting may compile, so it is not left to the page."""
    word = next(word for word in words(manuscript) if len(word.text) > 4)
    for query in ({"q": word.text}, {"image": 1, "box": ",".join(map(str, word.box))}):
        archive.get("/spot", params=query, timeout=300).raise_for_status()
    yield word
    (manuscript_index.store.folder / "verdicts.jsonl").unlink(missing_ok=True)


def test_type_a_word_and_judge_its_hits(visit, archive, word, findings):
    page = visit(f"{archive.base_url}?token=sesame")
    ask(page, word.text)
    expect(page.locator("#summary")).to_contain_text(f"Places for “{word.text}”")
    expect(card(page, 1).locator("canvas")).to_be_visible()
    assert findings(page) == []
    first = card(page, 1).locator("a").get_attribute("href")
    card(page, 1).get_by_text("Reject").click()
    expect(card(page, 1).locator("a")).not_to_have_attribute("href", first)
    page.get_by_text("Undo").click()
    expect(card(page, 1).locator("a")).to_have_attribute("href", first)
    card(page, 1).locator("a").click()
    drawn(page)
    expect(page.locator("#marks polygon")).to_be_in_viewport()
    page.keyboard.press("a")
    expect(page.locator("#position")).to_have_text(re.compile(r"^2\b"))
    page.keyboard.press("Escape")
    expect(card(page, 1).get_by_text("Accept")).to_have_attribute("aria-pressed", "true")
    page.get_by_label("Accepted only").check()
    expect(cards(page)).to_have_count(1)
    page.get_by_role("button", name="Download").click()
    [row] = csv.DictReader(io.StringIO(downloaded(page, "CSV")[1].decode()))
    assert re.findall(r"\d+", row["box"]) == first.partition("mark=")[2].split("%2C")


def test_draw_a_box_while_zoomed_in_and_scroll_on(visit, archive, word):
    [own] = [hit for hit in archive.get("/search").json()["hits"] if word.image in hit["uri"]]
    mark = ",".join(map(str, word.box))
    page = visit(f"{archive.base_url}?token=sesame&image={own['id']}&mark={mark}")
    drawn(page)
    page.keyboard.press("b")
    with page.expect_response("**/spot?*") as answer:
        drag(page, on_screen(page, word.box[:2]), on_screen(page, word.box[2:]))
    assert 0 in matches(answer.value.json()["hits"], [word])
    expect(page).to_have_url(re.compile(f"box={mark.replace(',', '%2C')}$"))
    expect(page.locator("#summary")).to_contain_text("the word in the box")
    card(page, 1).locator("a").focus()
    with page.expect_request("**/spot?*offset=100*"):
        page.keyboard.press("End")
    expect(card(page, 101)).to_be_attached()
