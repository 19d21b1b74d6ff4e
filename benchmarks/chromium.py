"""The system's own Chromium, kept from calling home."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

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


class BareTab:
    """A tab that only runs scripts. In Playwright's, the inspector keeps every response's body."""

    def __init__(self, process: subprocess.Popen) -> None:
        self.process, self._unread, self._session = process, b"", {}
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **target)
        size = {"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)

    def send(self, method: str, **params) -> dict:
        """Returns the result of a command of the DevTools protocol."""
        request = {"id": 1, "method": method, "params": params} | self._session
        os.write(self.process.stdin.fileno(), json.dumps(request).encode() + b"\0")
        while True:
            while b"\0" not in self._unread:
                block = os.read(self.process.stdout.fileno(), 2**16)
                assert block, "Chromium has ended"
                self._unread += block
            message, self._unread = self._unread.split(b"\0", 1)
            if "id" in (answer := json.loads(message)):
                return answer["result"]

    def evaluate(self, script: str):
        answer = self.send(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")


@contextmanager
def bare_tab() -> Iterator[BareTab]:
    # Chromium takes commands on descriptor 3, and answers on 4.
    piped = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *_ARGUMENTS]
    options = "--headless", "--no-sandbox", "--disable-dev-shm-usage", "--remote-debugging-pipe"
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
        subprocess.Popen(
            [*piped, *options, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as process,
    ):
        try:
            yield BareTab(process)
        finally:
            process.terminate()
