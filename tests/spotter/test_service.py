"""Spotting over HTTP, and IIIF Content Search."""

import csv
import shutil
from urllib.parse import quote, urlencode

import pytest

from benchmarks.common import serving


@pytest.fixture(scope="module")
def client(tmp_path_factory, letters_index):
    folder = shutil.copytree(
        letters_index.store.folder, tmp_path_factory.mktemp("served") / "index"
    )
    with serving(folder.parent / "log", "--index", folder, "--workers", 1) as opened:
        yield opened


def test_words_verdicts_and_downloads(client):
    answer = client.get("/spot?q=Beaumont&q=Dinwiddie&together=true&limit=2").json()
    assert (answer["pending"], answer["likely"]) == (0, 0.5)
    assert {hit["query"] for hit in answer["hits"]} == {"beaumont", "dinwiddie"}
    hit = answer["hits"][0]
    given = {name: hit[name] for name in ("query", "id", "box")}
    assert client.put("/spot/verdicts", json=given | {"verdict": "accepted"}).status_code == 204
    download = client.get("/spot", params={"q": hit["text"], "accepted": True, "format": "csv"})
    [row] = csv.DictReader(download.text.splitlines())
    assert (row["text"], row["verdict"]) == (hit["text"], "accepted")
    assert [row["text"] for row in client.get("/spot/verdicts").json()] == [hit["query"]]
    for wrong in ({"verdict": "maybe"}, {"box": [9, 9, 1, 1]}, {"query": "?"}, {"id": 10**30}):
        refused = client.put("/spot/verdicts", json=given | {"verdict": None} | wrong)
        assert refused.is_client_error, wrong
    client.put("/spot/verdicts", json=given | {"verdict": None})
    assert client.get("/spot/verdicts").json() == []
    assert client.get("/spot?q=a&offset=4999&limit=2").is_client_error


def test_content_search_in_both_versions(client, letters):
    first, second = (
        client.get(f"/iiif/search/{v}?q=Beaumont+Fairfax&user=x").json() for v in (1, 2)
    )
    assert (first["within"]["ignored"], second["ignored"]) == (["user"], ["user"])
    assert [one["on"] for one in first["resources"]] == [one["target"] for one in second["items"]]
    assert [hit["annotations"] for hit in first["hits"]] == [[one["id"]] for one in second["items"]]
    assert [one["body"]["value"] for one in second["items"]] == ["Beaumont"] * 3

    settings = {"folder": letters[0] / "mono0.png", "canvas": "https://example.org/{stem}"}
    [only] = client.get(f"/iiif/search/2/{quote(urlencode(settings))}?q=Beaumont").json()["items"]
    assert only["target"].startswith("https://example.org/mono0#xywh=")
    assert client.get("/iiif/search/2").json()["items"] == []
    assert client.get("/iiif/search/2/nonsense?q=a").is_client_error
