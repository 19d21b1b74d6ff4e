import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageOps

from benchmarks.common import eventually, serving
from tests.helpers import SAMPLES, sign

VIEWER = "https://Viewer.example:443/app/"
BROKEN = 130


def settle(client):
    """Waits for the job's end, and for the workers that answer requests to have started."""
    eventually(lambda: not client.get("/status").json()["indexing"], 120)
    [hit] = client.get("/search?limit=1").json()["hits"]
    client.get(f"/images/{hit['id']}/thumbnail?size=16").raise_for_status()


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    """A real server that has indexed and read the samples, broken files and a hostile name."""
    folder = tmp_path_factory.mktemp("service")
    photos = shutil.copytree(SAMPLES, folder / "photos")
    for number in range(BROKEN):
        (photos / f"empty{number}.jpg").touch()
    sign("<b>Bold</b> move").save(photos / '<img src=x onerror="document.title=1">.jpg', "PNG")
    options = "--read", "--workers", 1, "--index", folder / "index", "--allow-origin", VIEWER
    with serving(folder / "log", photos, *options) as client:
        settle(client)
        client.log, client.broken = folder / "log", BROKEN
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


@pytest.fixture(scope="package")
def private(tmp_path_factory):
    """A server of a 5,000 x 3,001 sheet, a PDF and an animation, that wants an awkward token."""
    folder, token = tmp_path_factory.mktemp("private"), "open+sesame/="
    (files := folder / "files").mkdir()
    sheet = Image.radial_gradient("L").resize((5000, 3001)).convert("RGB")
    sheet.paste(sign("Small print"), (4096, 2560))
    sheet.save(files / "sheet.jpg", quality=95)
    first, *others = (sign(f"Chapter {word}") for word in ("One", "Two", "Three"))
    first.save(files / "book.pdf", save_all=True, append_images=others, resolution=200)
    frames = [ImageOps.invert(sign("The end"))]
    first.save(files / "clip.gif", save_all=True, append_images=frames, duration=2500)
    options = "--workers", 1, "--index", folder / "index", "--allow-origin", VIEWER
    with serving(
        folder / "log", files, *options, environment={"TEXTUALITY_TOKEN": token}
    ) as client:
        client.headers["Authorization"] = f"Bearer {token}"
        client.token, client.log, client.files = token, folder / "log", files
        settle(client)
        hits = client.get("/search").json()["hits"]
        client.ids = {(Path(hit["uri"]).stem, hit["page"]): hit["id"] for hit in hits}
        yield client
