import shutil
import socket
import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks import chromium
from benchmarks.common import eventually
from tests.helpers import ROOT, free_port, need

AXE = ROOT / ".venv" / "web" / "node_modules" / "axe-core" / "axe.min.js"
_NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl http2;
        ssl_certificate site.pem;
        ssl_certificate_key site.key;
        location /photos/ {{
            proxy_pass {service};
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-Proto $scheme;
            proxy_set_header X-Forwarded-Prefix /photos;
            client_max_body_size 256m;
        }}
    }}
}}
"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright holds this thread's event loop meanwhile."""
    need(chromium.CHROMIUM, "Chromium")
    with sync_playwright() as playwright:
        yield chromium.launch(playwright)


@pytest.fixture
def visit(browser):
    """Opens addresses in Chromium.

    A script error fails the test, as does a request that the page's policy refuses or that goes
    to another machine.
    """
    faults = []

    def check(sent):
        if not sent.url.startswith(("http://127.0.0.1", "https://127.0.0.1", "data:", "blob:")):
            faults.append(sent.url)

    def opened(address, **options):
        page = chromium.new_page(browser, **options)
        pages.callback(page.close)
        page.on("pageerror", faults.append)
        page.on("request", check)
        page.on("console", lambda said: "Security" in said.text and faults.append(said.text))
        page.goto(str(address))
        return page

    with ExitStack() as pages:
        yield opened
    assert faults == []


@pytest.fixture
def findings():
    """Gives what axe-core finds on a page, of any severity."""
    source = need(AXE.exists() and AXE.read_text("utf-8"), "axe-core, which .ci/web installs")

    def found(page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(source)
        violations = page.evaluate("axe.run().then(({violations}) => violations)")
        return [(rule["id"], node["target"]) for rule in violations for node in rule["nodes"]]

    return found


@pytest.fixture(scope="module")
def proxy(private, tmp_path_factory):
    """The address of `private` behind nginx, with TLS and under a prefix."""
    nginx = need(shutil.which("nginx") or shutil.which("/usr/sbin/nginx"), "nginx")
    folder, port = tmp_path_factory.mktemp("proxy"), free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout site.key -out site.pem"
    subprocess.run(["openssl", *request.split()], cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(_NGINX.format(port=port, service=private.base_url))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(
        [nginx, "-p", folder, "-c", "nginx.conf", "-e", "log"], cwd=folder
    ) as own:
        try:
            eventually(listens)
            yield f"https://127.0.0.1:{port}/photos/"
        finally:
            own.terminate()
