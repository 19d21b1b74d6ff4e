"""The system's own Chromium, kept from calling home."""

import shutil

from playwright.sync_api import Browser, Page, Playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def launch(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(executable_path=CHROMIUM, args=_ARGUMENTS)


def new_page(browser: Browser, **options) -> Page:
    """Returns a page with cookies and a cache of its own, by default of a laptop's size."""
    return browser.new_page(**{"viewport": {"width": 1280, "height": 800}} | options)
