import base64
import io
import itertools
import json
import os
import threading
import time

import pytest

from benchmarks.common import serving
from indexer.output.annotations import annotations, target_by
from indexer.sources import web
from tests.helpers import cli, free_port, sign
from tests.indexer.sources.making import (
    CAT,
    MEME,
    errors,
    found,
    names,
    parquet,
    reasons,
    shard,
    swatch,
    write,
)
from textuality import TextualityError


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(web, "_BACKOFF", 0.005)


def url_list(folder, urls):
    return write(folder, {"urls.txt": "\n".join(urls)}) / "urls.txt"


def in_turn(*statuses, body=CAT, **headers):
    """A page that gives these statuses, and then its body."""
    turns = itertools.chain(statuses, itertools.repeat(200))
    return lambda request: request.answer(next(turns), body, **headers)


def test_only_what_may_pass_is_retried(index, tmp_path, site):
    pages = {
        "/flaky": in_turn(503, 500),
        "/down": in_turn(503, 503, 503),
        "/cut": lambda request: request.answer(200, CAT[:99], Content_Length=len(CAT)),
        "/forbidden": in_turn(403),
        "/gone": None,
        "/page": b"<html>",
        "/huge": lambda request: request.answer(200, Content_Length=2**40),
    }
    urls = [site.add(*page) for page in pages.items()]
    assert index.add(url_list(tmp_path, [*urls, f"http://127.0.0.1:{free_port()}/shut"])).incomplete
    expected = {"down": "HTTP 503", "cut": "connection broke", "forbidden": "HTTP 403"}
    expected |= {"gone": "HTTP 404", "page": "not an image", "huge": "limit", "shut": "refused"}
    said = {name: expected[name] in error for name, error in errors(index).items()}
    assert (names(index), said) == (["flaky"], dict.fromkeys(expected, True))
    assert [site.requests.count(path) for path in pages] == [3, 3, 3, 1, 1, 1, 1]
    site.requests.clear()
    index.add()
    assert (names(index), set(site.requests)) == (["flaky", "down"], {"/down", "/cut"})


def test_requests_overlap_up_to_the_limit_of_a_host(index, tmp_path, site, monkeypatch):
    monkeypatch.setenv("TEXTUALITY_CONNECTIONS", "4")
    together, slots = threading.Barrier(4, timeout=30), threading.Semaphore(4)

    def page(request):
        assert slots.acquire(blocking=False)
        together.wait()
        slots.release()
        request.answer(200, swatch(int(request.path[3:])))

    urls = [f"{site.add('/a', page)}?{number}" for number in range(16)]
    assert index.add(url_list(tmp_path, urls + urls[:2])).indexed == 16
    assert sorted(site.requests) == sorted(url.removeprefix(site.origin) for url in urls)
    assert all(hit["width"] == 20 + urls.index(hit["uri"]) for hit in index.search(limit=99))


def test_retry_after_is_honoured(index, tmp_path, site):
    times, page = [], in_turn(429, Retry_After=1)
    url = site.add("/busy", lambda request: (times.append(time.monotonic()), page(request)))
    assert index.add(url_list(tmp_path, [url])).indexed == 1
    assert times[1] - times[0] >= 1


def test_a_host_that_asks_for_an_hour_is_left_alone(index, tmp_path, site, monkeypatch):
    monkeypatch.setenv("TEXTUALITY_CONNECTIONS", "1")
    url = site.add("/busy", in_turn(429, Retry_After=3600))
    done = index.add(url_list(tmp_path, [f"{url}?{number}" for number in range(50)]))
    assert (done.failed, done.incomplete, len(site.requests)) == (50, True, 1)
    assert all("HTTP 429" in error for error in errors(index).values())


def test_a_slow_url_holds_up_no_other(index, tmp_path, site):
    def slow(request):
        assert other_is_searchable.wait(60)
        request.answer(200, MEME)

    def watch():
        while not len(index) and not site.closing.wait(0.05):
            pass
        other_is_searchable.set()

    other_is_searchable = threading.Event()
    threading.Thread(target=watch).start()
    index.add(url_list(tmp_path, [site.add("/slow", slow), site.add("/quick", CAT)]))
    assert names(index) == ["quick", "slow"]


def test_a_stall_times_out_and_is_tried_again(index, tmp_path, site, monkeypatch):
    monkeypatch.setattr(web, "LONGEST_SILENCE", 0.2)
    assert index.add(site.add("/a.jpg", lambda _: site.closing.wait())).incomplete
    assert "timed out" in errors(index)["a.jpg"]
    monkeypatch.setattr(web, "LONGEST_SILENCE", 30)
    site.add("/a.jpg", CAT)
    assert index.add().indexed == 1


def test_secrets_are_sent_as_typed_and_never_shown(tmp_path, site):
    def signed(request):
        login = "Basic " + base64.b64encode(b"me:hunter2").decode()
        is_right = request.path.endswith(query) and request.headers["Authorization"] == login
        request.answer(200 if is_right else 403, MEME)

    def index(*source):
        typed = url.replace("//", "//me:hunter2@")
        lines = [typed + query, typed + "2" + query, f"htp://me:hunter2@x/a{query}", f"x/a{query}"]
        site.add("/list.csv", "\n".join(["url", *lines]).encode())
        return cli("index", *source, *place, "--workers", 1, check=False).stderr

    url, place = site.add("/a%2Fb%7e.jpg", signed), ("--index", tmp_path / "index")
    query = "?v=1&X-Amz-Date=1&X-Amz-Signature=hunter2%2f+%3D"
    said = index(site.origin + "/list.csv?token=hunter2")
    assert "1 indexed, 3 failed" in said
    query = "?v=1&X-Amz-Date=2&X-Amz-Signature=hunter2-anew"
    again = index()
    assert "0 indexed" in again
    with serving(tmp_path / "log", *place) as client:
        [hit] = client.get("/search").json()["hits"]
        file = client.get(f"/images/{hit['id']}/file")
        assert (hit["uri"], file.content) == (url + "?v=1", MEME)
        said += str(file.headers)
        for path in ("search", "status", "failures", "metrics", f"images/{hit['id']}"):
            said += client.get(path).raise_for_status().text
    assert "hunter2" not in said + again + (tmp_path / "log").read_text()


def test_proxy_variables(tmp_path, site):
    site.add(url := f"http://127.0.0.1:{free_port()}/cat.jpg", CAT)
    plain = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    done = cli("detect", url, "--method", "words", env=plain | {"http_proxy": site.origin})
    assert (site.requests, url in done.stdout) == ([url], True)


def test_a_list_on_the_web_names_no_local_file(index, tmp_path, site):
    local = write(tmp_path, {"private.jpg": MEME}) / "private.jpg"
    site.add("/set/cat.jpg", CAT)
    index.add(site.add("/set/list.txt", f"cat.jpg\n{local}\n{local.as_uri()}".encode()))
    assert (names(index), len(errors(index))) == (["cat.jpg"], 2)


def test_a_long_document_is_fetched_once_for_each_pass(index, site):
    pages = [sign("" if number % 17 else "Chapter", (200, 120)) for number in range(1, 41)]
    pages[0].save(book := io.BytesIO(), "TIFF", save_all=True, append_images=pages[1:])
    assert index.add(site.add("/book.tif", book.getvalue()), read=True).indexed == 40
    assert sorted(hit["page"] for hit in index.search(text="Chapter")) == [17, 34]
    assert len(site.requests) == 2


@pytest.mark.parametrize("ranges", [True, False])
def test_shards_and_parquet_on_the_web(index, tmp_path, site, ranges):
    site.ranges, padding = ranges, os.urandom(2**21)
    for number, packing in enumerate(["", "gz"]):
        members = {"a.txt": padding, f"{number}.png": swatch(number)}
        site.add(f"/{number}.tar", shard(tmp_path / "s", members, packing).read_bytes())
    index.add(site.origin + "/{0..1}.tar?token=1")
    assert site.requests.count("/1.tar?token=1") == 1
    table = parquet(tmp_path / "t", jpg=[swatch(2), swatch(3), swatch(4)], other=[padding] * 3)
    index.add(site.add("/0.parquet", table.read_bytes()))
    assert names(index) == ["0.png", "1.png", "jpg/0", "jpg/1", "jpg/2"]


def test_a_broken_download_of_a_shard_resumes(index, tmp_path, site):
    data = shard(tmp_path / "s", compression="gz").read_bytes()

    def once(request):
        site.add("/0.tgz", data)
        request.answer(200, data[: len(data) // 2], Content_Length=len(data))

    assert index.add(site.add("/0.tgz", once)).indexed == 2


def manifest_2(site):
    service = {"@id": f"{site.origin}/two", "profile": "http://iiif.io/api/image/2/level1.json"}
    image = {"@id": f"{site.origin}/thumbnail.jpg", "@type": "dctypes:Image", "service": service}
    canvases = [
        {
            "@id": f"{site.origin}/canvas/1",
            "images": [{"resource": image}],
            "width": 90,
            "height": 70,
        },
        {"@id": f"{site.origin}/canvas/blank", "@type": "sc:Canvas", "images": []},
    ]
    site.add("/two/full/full/0/default.jpg", MEME)
    return {"@type": "sc:Manifest", "sequences": [{"@type": "sc:Sequence", "canvases": canvases}]}


def manifest_3(site):
    served = {"type": "Image", "service": [{"id": f"{site.origin}/3/", "type": "ImageService3"}]}
    plain = {"id": site.add("/uv.png", swatch(1)), "type": "Image"}
    bodies = [
        {"type": "Choice", "items": [served, plain]},
        {"id": "file:///a.jpg", "type": "Image"},
    ]
    pages = [
        {
            "type": "AnnotationPage",
            "items": [{"body": body, "target": "c#xywh=10,20,30,40"} for body in bodies],
        }
    ]
    site.add("/3/full/max/0/default.jpg", CAT)
    canvas = {"id": f"{site.origin}/canvas/3", "type": "Canvas", "items": pages}
    return {"type": "Manifest", "items": [canvas]}


def test_iiif_collections(index, site):
    def publish(path, document):
        return site.add(path, json.dumps(document).encode())

    older = {"@id": publish("/m2", manifest_2(site)), "@type": "sc:Manifest"}
    inner = {"@type": "sc:Collection", "manifests": [older], "collections": [site.origin + "/top"]}
    items = [publish("/inner", inner), publish("/m3", manifest_3(site))]
    top = publish("/top", {"type": "Collection", "items": [{"id": item} for item in items]})
    expected = [
        ("/two/full/full/0/default.jpg", "/canvas/1#xywh=0,0,90,70"),
        ("/3/full/max/0/default.jpg", "/canvas/3#xywh=10,20,30,40"),
        ("/uv.png", "/canvas/3#xywh=10,20,30,40"),
    ]
    pairs = [(entry.location, entry.canvas) for entry in found(top) if not entry.data]
    assert pairs == [(site.origin + image, site.origin + canvas) for image, canvas in expected]
    assert (index.add(top).indexed, reasons(index)) == (3, {"blank": "the canvas has no image"})
    assert "other than an http(s) URL" in errors(index)["3"]
    hits = sorted(index.search(), key=lambda hit: hit["uri"])
    assert hits[1]["canvas"] == site.origin + "/canvas/1"
    targets = [note["target"] for note in annotations(hits, target_by(None))]
    assert targets == [site.origin + canvas for _, canvas in sorted(expected)]
    del site.pages["/m3"]
    assert (index.add().incomplete, len(index)) == (True, 3)


def test_manifests_on_disk_and_in_lists(tmp_path, site):
    text = json.dumps(manifest_2(site))
    write(tmp_path, {"book.json": text, "other.json": "[]"})
    listing = url_list(tmp_path, [site.add("/book/manifest", text.encode())])
    assert found(tmp_path / "book.json") == found(listing) != []
    with pytest.raises(TextualityError, match="no IIIF manifest"):
        found(tmp_path / "other.json")
