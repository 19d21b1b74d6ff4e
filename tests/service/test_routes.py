import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from benchmarks.common import serving
from benchmarks.spotting import matches, words
from tests.helpers import SAMPLES, TEXT_FREE, cli, copy_samples, stems

MEME = (SAMPLES / "meme.jpg").read_bytes()


def test_search(service):
    everything = service.get("/search?textuality").json()
    assert everything["total"] == 21
    assert set(stems(everything["hits"][13:])) == TEXT_FREE
    assert service.get("/search?textuality=0.5&offset=10&limit=1000").json() == {
        "pending": 0,
        "total": 13,
        "hits": everything["hits"][10:13],
    }
    [hit] = service.get("/search?q=fridge").json()["hits"]
    assert hit["lines"][0]["text"] == "OPEN THE FRIDGE"
    assert service.get(f"/search?like={hit['id']}").json()["hits"][0]["id"] == hit["id"]
    [note] = service.get("/annotations?q=fridge&canvas=https://example.org/{stem}").json()["items"]
    assert (note["target"].partition("#xywh=")[0], note["body"]["value"]) == (
        "https://example.org/meme",
        "OPEN THE FRIDGE",
    )


def test_detect_takes_a_form_or_raw_bytes(service):
    form = service.post("/detect", files={"image": MEME}).json()
    assert (
        form
        == service.post(
            "/detect", content=MEME, headers={"Content-Type": "application/x-www-form-urlencoded"}
        ).json()
    )
    assert (form["width"], [set(line) for line in form["lines"]]) == (
        451,
        [{"polygon", "score"}] * 2,
    )
    voted = service.post("/detect?method=words&explain=true", content=MEME).json()
    assert (
        voted
        == service.post(
            "/detect", files={"image": MEME}, data={"method": "words", "explain": "1"}
        ).json()
    )
    assert voted["words"]
    assert voted["lines"] != form["lines"]
    assert (
        service.post("/detect?read=true", content=MEME).json()["lines"][0]["text"] == "WE SAW YOU"
    )


def test_an_indexed_image(service):
    [hit] = service.get("/search?q=fridge").json()["hits"]
    path = f"/images/{hit['id']}"
    assert service.get(path).json()["uri"] == hit["uri"]
    assert service.get(f"{path}/file").content == MEME
    stored, live = (service.get(f"{path}/lines?{q}").json() for q in ("", "read=1&explain=1"))
    assert (stored["stored"], live["stored"]) == (True, False)
    assert stored["lines"] == live["lines"]
    assert [line["text"] for line in stored["lines"]] == ["WE SAW YOU", "OPEN THE FRIDGE"]
    thumbnail = service.get(f"{path}/thumbnail?size=150")
    assert Image.open(io.BytesIO(thumbnail.content)).size == (150, 100)
    assert (
        service.get(
            f"{path}/thumbnail?size=150", headers={"If-None-Match": thumbnail.headers["ETag"]}
        ).status_code
        == 304
    )
    assert Image.open(io.BytesIO(service.get(f"{path}/crop?box=10,20,110,60").content)).size == (
        100,
        40,
    )
    [misnamed] = service.get("/search?q=bold").json()["hits"]
    assert service.get(f"/images/{misnamed['id']}/file").headers["Content-Type"] == "image/png"


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/detect", b"", 422, "empty"),
        ("/detect", MEME[:4000], 422, "truncated"),
        ("/detect", str(SAMPLES / "meme.jpg").encode(), 422, "not an image"),
        ("/detect?page=2", MEME, 422, "no page 2"),
        ("/search?textuality=2", None, 422, "textuality"),
        ("/search?q=" + "x" * 201, None, 422, "200"),
        ("/search?like=1&words=5", None, 400, "one of"),
        ("/search?folder=/nowhere", None, 404, "nothing from"),
        ("/images/99999999999999999999/file", None, 404, "no image"),
        ("/web/..%2fapp.py", None, 404, "Not Found"),
        ("/spot?q=a", None, 409, "--spot"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_errors_have_one_form_and_name_their_cause(service, path, body, status, cause):
    answer = service.get(path) if body is None else service.post(path, content=body)
    assert (answer.status_code, list(answer.json())) == (status, ["error"])
    assert cause in answer.json()["error"]


def test_status_metrics_logs_and_docs(service):
    status = service.get("/status").json()
    assert (
        status["images"],
        status["failed"],
        sum(status["histogram"]),
        status["job"]["error"],
    ) == (21, service.broken, 21, None)
    assert service.get("/failures").json()[0]["error"] == "the file is empty"
    assert 'route="/status",status="200"' in service.get("/metrics").text
    assert "/status" in [
        json.loads(line).get("path") for line in service.log.read_text().splitlines()[1:]
    ]
    assert "https://" not in service.get("/docs").text


def test_uploads_are_limited_while_they_stream(archive):
    assert archive.post("/detect", content=bytes(2**20 + 1)).status_code == 413
    assert archive.post("/detect", content=iter([bytes(2**18)] * 5)).status_code == 413


def test_spotting(archive, manuscript):
    word = next(word for word in words(manuscript) if len(word.text) > 4)
    Image.open(manuscript.parent / word.image).crop(word.box).save(crop := io.BytesIO(), "PNG")
    answers = [
        archive.post("/spot", files={"image": crop.getvalue()}),
        archive.get("/spot", params={"q": word.text}),
        archive.get("/spot", params={"image": 1, "box": ",".join(map(str, word.box))}),
    ]
    assert [0 in matches(answer.json()["hits"], [word]) for answer in answers] == [True] * 3


def test_new_images_a_database_restart_and_a_clean_stop(postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTUALITY_DATABASE_URL", postgres.new_database())
    monkeypatch.setenv("TEXTUALITY_INDEX", str(tmp_path / "index"))
    with serving(tmp_path / "log", "--create") as client:
        assert client.get("/search").json() == {"total": 0, "pending": 0, "hits": []}
        cli("index", copy_samples(tmp_path / "photos", "meme"))
        assert client.get("/search").json()["total"] == 1
        postgres.stop()
        try:
            assert [
                client.get(path).status_code for path in ("/search", "/healthz", "/metrics")
            ] == [503, 503, 200]
            assert "database" in cli("search", check=False).stderr
        finally:
            postgres.start()
        assert client.get("/search").json()["total"] == 1
        (tmp_path / "photos" / "meme.jpg").write_text("a secret that is no image")
        assert client.get("/images/1/file").status_code == 422
    assert client.process.returncode == 0


@pytest.mark.parametrize("server", ["service", "archive"])
def test_schemathesis_finds_no_server_error(request, server, tmp_path):
    client = request.getfixturevalue(server)
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{client.base_url}openapi.json",
        "--checks",
        "not_a_server_error",
    ]
    command += [
        "--max-examples",
        "25",
        "--seed",
        "1",
        "--phases",
        "coverage,fuzzing",
        "--header",
        "Authorization: Bearer sesame",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]
