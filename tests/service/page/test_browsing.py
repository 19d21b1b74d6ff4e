"""The grid, its filters and its downloads, and the account of the collection."""

import re

from PIL import Image
from playwright.sync_api import expect

from benchmarks.common import eventually, serving
from tests.helpers import SAMPLES
from tests.service.page.steps import PHONE, ask, card, cards, downloaded, drawn


def test_filters_stay_and_back_returns(visit, service):
    page = visit(service.base_url)
    summary = page.locator("#summary")
    expect(summary).to_have_text("21 images")
    page.locator("#slider").fill("0.5")
    expect(summary).to_contain_text("13 images")
    page.keyboard.type("/fridge\n")
    expect(cards(page).locator("mark")).to_have_text("FRIDGE")
    expect(cards(page).locator("polygon.mark")).to_have_count(1)
    expect(page.locator("#slider")).to_have_value("0.5")
    cards(page).locator("a").press("Enter")
    expect(page).to_have_url(re.compile(r"textuality=0.5&q=fridge&image=\d+"))
    page.reload()
    expect(page.locator("#lines span")).to_have_text(["WE SAW YOU", "OPEN THE FRIDGE"])
    expect(page.locator("#lines mark")).to_have_text("FRIDGE")
    page.get_by_text("More like this").click()
    expect(summary).to_contain_text("likeness")
    expect(cards(page).first).to_contain_text("meme.jpg")
    page.go_back()
    drawn(page)
    page.keyboard.press("Escape")
    expect(cards(page).locator("a")).to_be_focused()
    page.go_back()
    expect(summary).to_contain_text("13 images")


def test_the_other_end_and_its_download(visit, service):
    page = visit(f"{service.base_url}?order=least")
    page.get_by_role("button", name="Filters").click()
    page.get_by_label("Textuality up to").fill("0.5")
    page.keyboard.press("Enter")
    expect(page.locator("#summary")).to_contain_text("8 images, within the filters")
    shown = [link.get_attribute("title") for link in cards(page).locator("a").all()]
    ranking = [hit["uri"] for hit in service.get("/search").json()["hits"]]
    assert shown == ranking[:12:-1]
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Download").click()
    assert downloaded(page, "List of paths")[1].decode().splitlines() == shown


def test_near_matches_patterns_and_keywords(visit, service, tmp_path):
    page = visit(f"{service.base_url}?q=harbuor")
    expect(cards(page).first.locator("mark.near").first).to_have_text(re.compile("harbour", re.I))
    expect(cards(page).first.locator("polygon.near").first).to_be_visible()
    page.get_by_label("What to search").select_option("regex")
    ask(page, "FR.DGE")
    expect(cards(page)).to_contain_text(["meme.jpg"])
    terms = ["fridge", *(f"absent{number}" for number in range(1000))]
    (listed := tmp_path / "terms.txt").write_text("\r\n".join(terms), "utf-16")
    page.get_by_role("button", name="Keywords").click()
    page.get_by_label("Take them from a file").set_input_files(listed)
    expect(page.locator("#keywords")).to_have_value("\n".join(terms))
    page.get_by_text("Find them all").click()
    page.reload()
    expect(page.locator("#summary")).to_have_text("Found 1 of 1,001 keywords")
    page.get_by_role("button", name="Download").click()
    assert b"OPEN THE FRIDGE" in downloaded(page, "CSV")[1]


def test_every_failure_is_listed_and_names_are_not_markup(visit, service):
    page = visit(f"{service.base_url}?q=bold")
    expect(cards(page)).to_contain_text("<img src=x")
    page.get_by_text(f"{service.broken} failed").click()
    expect(rows := page.locator("#account-rows tr")).to_have_count(100)
    page.get_by_text("Later rows").click()
    expect(rows).to_have_count(service.broken - 100)
    expect(rows.last).to_contain_text("the file is empty")
    page.get_by_role("link", name="Skipped").click()
    expect(rows.filter(has_text="README.md")).to_have_count(1)
    page.keyboard.press("Escape")
    cards(page).click()
    expect(page.locator("#lines li")).to_contain_text("<b>")
    assert page.title() == "1 image with “bold” · Textuality"


def test_the_page_says_what_is_wrong(visit, service, private):
    page = visit(f"{service.base_url}?q=nowhere")
    expect(page.locator("#summary")).to_have_text("No images with “nowhere”")
    with page.expect_request("**/search?q=nowhere*"):
        ask(page, "nowhere")
    page.route("**/search?*", lambda route: route.abort(), times=1)
    ask(page, "fridge")
    expect(page.locator("#problem")).to_contain_text("The service does not answer.")
    expect(page.locator("#summary")).to_be_empty()
    page.get_by_text("Try again").click()
    expect(cards(page)).to_have_count(1)
    page.goto(f"{private.base_url}?q=chapter&token={private.token}")
    expect(page.locator("#problem")).to_contain_text("index --read")


def test_the_grid_follows_a_job_and_keeps_its_place(visit, tmp_path):
    (photos := tmp_path / "photos").mkdir()

    def add(numbers):
        for number in numbers:
            Image.new("L", (32, 32), number).save(photos / f"{number}.png")

    add(range(120))
    options = photos, "--watch", "--workers", 1, "--index", tmp_path / "index"
    with serving(tmp_path / "log", *options) as client:
        page = visit(client.base_url)
        expect(page.locator("#summary")).to_contain_text("120 images")
        card(page, 1).locator("a").focus()
        page.keyboard.press("End")
        expect(card(page, 120)).to_be_in_viewport()
        add(range(120, 230))
        expect(page.locator("#summary")).to_contain_text("230 images")
        expect(card(page, 120)).to_be_in_viewport()
        expect(page.locator("#incomplete")).to_be_empty()
        page.keyboard.press("End")
        expect(card(page, 230)).to_be_in_viewport()
        page.get_by_label("Order").select_option("least")
        expect(card(page, 1)).to_be_in_viewport()
        page.go_back()
        expect(card(page, 230)).to_be_in_viewport()


def test_a_list_taller_than_a_browser_can_lay_out(visit, service):
    """The answers are made up. benchmarks/page.py scrolls through a real index of this size."""
    total, [hit] = 5_000_000, service.get("/search?limit=1").json()["hits"]

    def answer(route):
        offset = int(re.search(r"offset=(\d+)", route.request.url)[1])
        hits = [hit | {"id": n, "uri": f"{n}.jpg"} for n in range(offset + 1, offset + 101)]
        route.fulfill(json={"total": total, "hits": hits[: total - offset], "pending": 7})

    def in_sight():
        return [int(name[:-4]) for name in cards(page).locator(".caption span").all_inner_texts()]

    page = visit(f"{service.base_url}healthz")
    page.route("**/search?*", answer)
    page.route("**/thumbnail", lambda route: route.fulfill(path=SAMPLES / "meme.jpg"))
    page.goto(str(service.base_url))
    expect(page.locator("#incomplete")).to_contain_text("7 images could not be searched")
    page.evaluate("scrollTo(0, document.body.scrollHeight / 2)")
    eventually(lambda: page.evaluate("history.state?.place") and len(in_sight()) > 20)
    expect(page.locator(".waiting")).to_have_count(0)
    before = in_sight()
    assert abs(before[0] - total / 2) < total / 100
    page.mouse.wheel(0, 400)
    after = eventually(lambda: (now := in_sight())[0] > before[0] and now)
    assert after[0] in before
    assert after == list(range(after[0], after[0] + len(after)))
    page.keyboard.press("End")
    expect(card(page, total)).to_be_in_viewport()
    assert cards(page).count() < 100


def test_axe_finds_nothing_on_a_desktop_or_a_dark_phone(visit, service, findings):
    for options in ({}, PHONE | {"color_scheme": "dark"}):
        page = visit(f"{service.base_url}?q=harbuor+street", **options)
        expect(cards(page).first).to_be_visible()
        page.get_by_role("button", name="Filters").click()
        assert findings(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        page.keyboard.press("Escape")
        cards(page).first.click()
        drawn(page)
        expect(page.locator("#lines li").first).to_be_visible()
        assert findings(page) == []
        page.get_by_role("button", name="Close").click()
        page.locator("#tally").click()
        expect(page.locator("#account-rows tr").first).to_be_visible()
        assert findings(page) == []
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 24, 28)")


def test_the_docs_page_needs_no_internet(visit, service):
    expect(visit(f"{service.base_url}docs").get_by_text("/detect", exact=True)).to_be_visible()
