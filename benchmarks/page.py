"""The web page in Chromium, timed by the page's own clock: python -m benchmarks.page FOLDER"""

import argparse
import os
import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks import chromium
from benchmarks.common import DATA, PHOTOS, eventually, report, run, serving
from detector.word_table import SHIPPED_MODEL
from indexer.job import work
from indexer.job.writer import Writer
from indexer.sources.parts import Part
from indexer.tasks import Summarise
from textuality import Index

SHEET = 12_000, 8_400
HITS = 24
_TO_A_FOLDER = 1000
_IN_PAGE = """
const $ = (selector) => document.querySelector(selector);
const inSight = () => [...document.querySelectorAll("#grid li")].filter((item) => {
    const { top, bottom } = item.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
});
window.listed = () => inSight().length && inSight().every((item) => item.querySelector("a"));
window.pictured = () => listed() && inSight().every((item) => item.querySelector("canvas"));
window.opened = () => $("#stage").dataset.state === "drawn" && $("#outlines polygon");
window.sharp = () => {
    const viewer = OpenSeadragon.getViewer("canvas"), { viewport } = viewer;
    const image = viewer.world.getItemAt(0);
    // Until the zoom has ended, the tiles that count as loaded may be those of the last view.
    return Math.abs(viewport.getZoom(true) / viewport.getZoom() - 1) < 0.05 && image.getFullyLoaded();
};
window.until = async (holds) => {
    do await new Promise(requestAnimationFrame); while (!holds());
    return performance.now();
};
window.press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
window.after = async (action, holds) => {
    const began = performance.now();
    action();
    await new Promise((resume) => setTimeout(resume));
    return (await until(holds)) - began;
};
window.firstScreen = (async () => [await until(listed), await until(pictured)])();
"""  # noqa: E501


def build_million(folder: Path, count: int) -> None:
    """An index of `photos/` again and again, each time under a new path that can be opened."""
    photos = sorted(PHOTOS.iterdir())[::3]
    summaries = [work.process_page(Summarise((SHIPPED_MODEL,)), (path, 1)) for path in photos]
    (links := folder / "links").mkdir(parents=True)
    for number in range(_TO_A_FOLDER):
        (links / f"{number}.jpg").symlink_to(photos[number % len(photos)])
    with Index(folder / "index", create=True) as index, Writer.of(index.store) as writer:
        for number in range(count):
            shelf, own = divmod(number, _TO_A_FOLDER)
            if not own:
                (folder / str(shelf)).symlink_to(links)
            part = Part(f"{folder}/{shelf}/{own}.jpg", str(number), page=1)
            file = writer.add_file(part.location, 1, part.stamp, number)
            writer.put(file.id, work.Page(part, 1, summaries[own % len(photos)]))
            writer.update_file(file._replace(complete=True))
            if writer.is_full:
                writer.commit()
        writer.commit()


def build_hits(folder: Path) -> None:
    """Photos and receipts that were read, and a sheet of 100 megapixels made of letters."""
    (hits := folder / "hits").mkdir(parents=True)
    for name in ("icdar2013", "receipts"):
        for path in sorted((DATA / name / "images").iterdir())[: HITS // 2]:
            shutil.copy(path, hits / f"{name}-{path.name}")
    run("index", hits, "--read", "--index", folder / "index")
    sheet, size = Image.new("RGB", SHEET), (SHEET[0] // 6, SHEET[1] // 3)
    for number, path in enumerate(sorted((DATA / "washington" / "pages").iterdir())[:18]):
        sheet.paste(Image.open(path).resize(size), (number % 6 * size[0], number // 6 * size[1]))
    sheet.save(folder / "sheet.jpg", quality=90)
    copy = shutil.copy(folder / "sheet.jpg", folder / "copy.jpg")
    run("index", folder / "sheet.jpg", copy, "--index", folder / "sheet-index")


@contextmanager
def warm_service(index: Path) -> Iterator[str]:
    """Gives the address of a service that has started its workers, and rendered nothing."""
    with serving(index.parent / "service.log", "--index", index) as client:
        family = psutil.Process(client.process.pid)

        def is_idle() -> bool:
            members = [family, *family.children(recursive=True)]
            before = sum(member.cpu_times().user for member in members)
            time.sleep(0.5)
            return sum(member.cpu_times().user for member in members) - before < 0.03

        eventually(is_idle, 120)
        yield str(client.base_url)


def visit(browser: Browser, address: str) -> Page:
    page = chromium.new_page(browser)
    page.add_init_script(_IN_PAGE)
    page.goto(address, wait_until="commit")
    return page


def first_screen(browser: Browser, address: str) -> None:
    """Each visit has an empty cache, and another stretch of the ranking to make thumbnails of."""
    times = []
    for most in (1, 0.99, 0.9, 0.5, 0.1):
        with visit(browser, f"{address}?max_textuality={most}") as page:
            times.append(page.evaluate("firstScreen"))
    for name, own in zip(("cards", "every thumbnail"), zip(*times, strict=True), strict=True):
        report(f"first screen, {name}: median of {len(own)}", statistics.median(own), "ms")
        report("the slowest", max(own), "ms")


def memory(address: str, images: int) -> None:
    """Scrolls a screen at a time, and waits for every thumbnail. Shared memory counts by share."""

    def used() -> dict[str, int]:
        page.send("HeapProfiler.collectGarbage")
        browser = psutil.Process(page.process.pid)
        family = [browser, *browser.children(recursive=True)]
        sizes = [(" ".join(own.cmdline()), own.memory_full_info().pss) for own in family]
        return {
            "the page's process": max(
                size for line, size in sizes if "--type=renderer" in line and "webui" not in line
            ),
            "the whole browser": sum(size for _, size in sizes),
            "the scripts' heap": page.send("Runtime.getHeapUsage")["usedSize"],
        }

    with chromium.bare_tab() as page:
        page.send("Page.navigate", url=address)
        eventually(lambda: page.evaluate("Boolean(window.OpenSeadragon)"))
        page.evaluate(_IN_PAGE)
        start, passed = used(), 0
        for mark in range(images // 4, images + 1, images // 4):
            while passed < mark:
                page.evaluate("after(() => scrollBy(0, innerHeight), pictured)")
                passed = page.evaluate("Number(grid.firstElementChild.ariaPosInSet)")
            for name, now in used().items():
                unit = f"times its {start[name] / 1e6:.0f} MB"
                report(f"after {mark:,} images, {name}", now / start[name], unit)
        jump = page.evaluate("after(() => scrollTo(0, document.body.scrollHeight), pictured)")
        last = page.evaluate("Number(grid.lastElementChild.ariaPosInSet)")
        report(f"a jump to the last image, number {last:,}", jump, "ms")


def opening(browser: Browser, address: str) -> None:
    """The first half of the hits are opened from the grid, and the rest by stepping on."""
    opens, steps = [], []
    with visit(browser, address) as page:
        page.wait_for_function("() => window.OpenSeadragon && pictured()")
        # Opening one hit fetches its neighbours, so those are left out.
        for place in range(1, HITS // 2 + 1, 2):
            page.keyboard.press("Escape")
            page.wait_for_timeout(400)
            click = f"grid.querySelector('[aria-posinset=\"{place}\"] a').click()"
            opens.append(page.evaluate(f"after(() => {click}, opened)"))
        for _ in range(HITS // 2):
            page.wait_for_timeout(600)
            steps.append(page.evaluate("after(() => press('n'), opened)"))
    for name, own in (("opening a hit with its lines", opens), ("the next one", steps)):
        report(f"{name}: median of {len(own)}", statistics.median(own), "ms")
        report("the slowest", max(own), "ms")


def large_sheet(browser: Browser, address: str) -> None:
    """Zooms from the whole sheet to its own pixels, with a look of a second at each step."""
    with visit(browser, f"{address}?image=1") as page:
        page.wait_for_function("() => window.until")
        drawn = "until(() => document.querySelector('#stage')?.dataset.state === 'drawn')"
        report("first view of a 100-megapixel sheet, from its link", page.evaluate(drawn), "ms")
        for step in range(1, 5):
            page.wait_for_timeout(1000)
            took = page.evaluate("after(() => press('+'), sharp)")
            report(f"zoom to {2**step} times, until sharp", took, "ms")
    with visit(browser, f"{address}?image=2") as page:
        page.wait_for_function("() => window.until")
        page.evaluate(drawn)
        took = page.evaluate("after(() => [...'++++'].forEach(press), sharp)")
        report("on a copy, all four steps at once and without a look", took, "ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="kept, and used again by the next run")
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--scroll", type=int, default=20_000, help="images to scroll past")
    parts = ["first", "memory", "opening", "sheet"]
    parser.add_argument("--only", nargs="*", choices=parts, default=parts)
    arguments = parser.parse_args()
    million, real = (Path(os.path.abspath(arguments.folder / name)) for name in ("million", "real"))
    if not million.exists():
        build_million(million, arguments.images)
    if not real.exists():
        build_hits(real)
    runs = {
        "first": (million / "index", first_screen),
        "memory": (million / "index", lambda _, address: memory(address, arguments.scroll)),
        "opening": (real / "index", opening),
        "sheet": (real / "sheet-index", large_sheet),
    }
    with sync_playwright() as playwright:
        for index, measure in map(runs.get, arguments.only):
            with warm_service(index) as address, chromium.launch(playwright) as browser:
                chromium.new_page(browser).close()
                measure(browser, address)


if __name__ == "__main__":
    main()
