import io
import zipfile


def test_text_queries_and_keywords(service):
    [hit] = service.get("/search", params={"q": '"you open"', "exact": True}).json()["hits"]
    assert [line["text"] for line in hit["lines"]] == ["WE SAW YOU", "OPEN THE FRIDGE"]
    assert hit["lines"][1]["matches"][0].items() >= {"start": 0, "end": 4, "near": False}.items()
    assert service.get("/search?regex=fr.dge&after=&script=").json()["hits"][0]["id"] == hit["id"]
    assert service.get("/search?q=fridge%00").json()["total"] == 1
    assert service.get("/search?regex=(").status_code == 400
    listed = service.get("/search?keywords=fridge%0Azebra").json()
    assert (listed["terms"], listed["pending"]) == ({"fridge": 1, "zebra": 0}, 0)
    assert service.post("/search", json={"keywords": ["fridge", "zebra"]}).json() == listed


def test_downloads(service):
    table = service.get("/search/download?with_lines=true")
    assert "OPEN THE FRIDGE" in table.text
    assert len(table.text.splitlines()) - 1 == int(table.headers["textuality-total"])
    pages = service.post("/search/download", json={"q": "fridge", "format": "alto"})
    assert zipfile.ZipFile(io.BytesIO(pages.content)).namelist() == ["meme.xml"]
    report = service.get("/search/download?q=fridge&format=html")
    assert report.headers["content-disposition"].startswith("attachment")
    assert report.text.count("data:image/jpeg") == 2
