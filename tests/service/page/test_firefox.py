"""The main journeys in Firefox. Playwright cannot drive a stock one, so Selenium does."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from benchmarks.common import eventually
from tests.helpers import SAMPLES, need
from tests.service.page.steps import ON_SCREEN, SMALL_PRINT, is_sharp

_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.proxy.type": 0,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}


class Firefox(webdriver.Firefox):
    def evaluate(self, function, argument=None):
        return self.execute_script(f"return ({function})(arguments[0])", argument)

    def one(self, selector):
        return eventually(lambda: self.find_elements("css selector", selector), 30)[0]

    def shows(self, selector, *texts):
        read = "selector => [...document.querySelectorAll(selector)].map(one => one.textContent)"
        eventually(lambda: self.evaluate(read, selector) == list(texts), 30)

    def press(self, *keys):
        ActionChains(self).send_keys(*keys).perform()

    def on_screen(self, point):
        return [round(value) for value in self.evaluate(ON_SCREEN, point)]

    def drag(self, start, end):
        actions = ActionChains(self, duration=50)
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(*self.on_screen(start)).pointer_down()
        pointer.move_to_location(*self.on_screen(end)).pointer_up()
        actions.perform()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    options, downloads = webdriver.FirefoxOptions(), tmp_path_factory.mktemp("downloads")
    options.binary_location = need(
        shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox"
    )
    options.accept_insecure_certs = True
    for argument in ("--headless", "--width=1280", "--height=900"):
        options.add_argument(argument)
    for name, value in (_PREFERENCES | {"browser.download.dir": str(downloads)}).items():
        options.set_preference(name, value)
    # Given a driver's path, Selenium fetches nothing and reports to nobody.
    driver = webdriver.FirefoxService(need(shutil.which("geckodriver"), "geckodriver"))
    with Firefox(options, driver) as browser:
        browser.downloads = downloads
        yield browser


def test_browse_search_select_and_download(firefox, service):
    firefox.get(str(service.base_url))
    firefox.shows("#summary", "21 images")
    firefox.press("/fridge", Keys.ENTER)
    firefox.shows("#grid mark", "FRIDGE")
    firefox.one("#grid a").click()
    firefox.shows("#lines span", "WE SAW YOU", "OPEN THE FRIDGE")
    firefox.one("[data-state=drawn]")
    [hit] = service.get("/search?q=fridge").json()["hits"]
    (left, top), _, (right, bottom), _ = hit["lines"][0]["polygon"]
    firefox.press("s")
    firefox.drag(*((x, (top + bottom) / 2) for x in (left + 3, right - 3)))
    ActionChains(firefox).key_down(Keys.CONTROL).send_keys("c").key_up(Keys.CONTROL).perform()
    firefox.press(Keys.ESCAPE)
    firefox.one("#grid a:focus")
    (field := firefox.one("#query")).send_keys(Keys.CONTROL, "a", "v")
    assert field.get_property("value").strip() == "OPEN THE FRIDGE"
    firefox.one("#download").click()
    firefox.one("#downloads button").click()
    saved = firefox.downloads / "search.csv"
    eventually(lambda: saved.exists() and "OPEN THE FRIDGE" in saved.read_text(), 30)
    firefox.back()
    firefox.shows("#summary", "21 images")


def test_sign_in_behind_a_proxy_zoom_and_try_files(firefox, private, proxy):
    firefox.get(link := f"{proxy}?image={private.ids['sheet', 1]}")
    firefox.one("[name=token]").send_keys(private.token, Keys.ENTER)
    firefox.one("[data-state=drawn]")
    assert firefox.current_url == link
    firefox.one("#show-lines").click()
    pointer = ScrollOrigin.from_viewport(*firefox.on_screen(SMALL_PRINT[:2]))

    def width():
        return firefox.on_screen((5000, 0))[0] - firefox.on_screen((0, 0))[0]

    for wanted in [width() * 1.4**turns for turns in range(1, 6)]:
        ActionChains(firefox).scroll_from_origin(pointer, 0, -100).perform()
        eventually(lambda wanted=wanted: width() == pytest.approx(wanted, rel=0.005), 30)
    eventually(lambda: is_sharp(private, firefox.get_screenshot_as_png(), firefox.evaluate), 30)
    firefox.press(Keys.ESCAPE)
    firefox.one("#file").send_keys(f"{private.files / 'book.pdf'}\n{SAMPLES / 'meme.jpg'}")
    firefox.shows("#summary", "4 pages in 2 files")
    firefox.one("#grid a").click()
    firefox.shows("#lines span", "Chapter One")
    firefox.press(Keys.PAGE_DOWN)
    firefox.shows("#lines span", "Chapter Two")
