import shutil

import pytest

from benchmarks.common import eventually, serving
from tests.helpers import SAMPLES, sign


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    """A real server that has indexed and read the samples, a broken file and a hostile name."""
    folder = tmp_path_factory.mktemp("service")
    photos = shutil.copytree(SAMPLES, folder / "photos")
    (photos / "empty.jpg").touch()
    sign("<b>Bold</b> move").save(photos / '<img src=x onerror="document.title=1">.jpg', "PNG")
    with serving(
        folder / "log", photos, "--read", "--workers", 1, "--index", folder / "index"
    ) as client:
        eventually(lambda: not client.get("/status").json()["indexing"], 120)
        client.log = folder / "log"
        yield client


@pytest.fixture(scope="package")
def archive(tmp_path_factory, manuscript_index):
    """A server of the manuscript that wants a token."""
    log, token = tmp_path_factory.mktemp("archive") / "log", {"TEXTUALITY_TOKEN": "sesame"}
    with serving(
        log, "--index", manuscript_index.store.folder, "--max-upload", 1, environment=token
    ) as client:
        client.headers["Authorization"], client.log = "Bearer sesame", log
        yield client
