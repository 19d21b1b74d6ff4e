"""Second photos of the same text."""

from PIL import Image

from benchmarks.synthetic import add_image, level_lines, store_lines
from indexer.job.writer import Writer
from tests.helpers import stems, write
from textuality import Index


def test_read_words_count_by_their_rarity(tmp_path):
    texts = [
        "Harbour Street\nopen daily",
        *["open daily"] * 8,
        "HARB0UR STREET\nopen",
        "Harbour Street open daily " + "lorem ipsum " * 40,
        "東京駅前",
        "駅",
        "ここは東京駅",
    ]
    with Index(tmp_path / "index", create=True) as index:
        with Writer.of(index.store) as writer:
            store_lines(writer, [(add_image(writer), level_lines(t.split("\n"))) for t in texts])
            writer.commit()
        every = [hit["id"] for hit in index.search(like=1, limit=0)]
        assert (every[:3], len(every)) == ([1, 10, 11], len(texts))
        assert [hit["id"] for hit in index.search(like=1, offset=1, limit=2)] == every[1:3]
        assert [hit["id"] for hit in index.search(like=12, limit=2)] == [12, 14]


def board(lines):
    image = Image.new("RGB", (640, 400), "white")
    for number, line in enumerate(lines):
        write(image, line, (30, 40 + 110 * number), 72)
    return image


def test_a_sign_is_found_from_afar_without_reading(tmp_path, quick_jobs):
    (folder := tmp_path / "photos").mkdir()
    near = board(["No entry into", "this area without", "a valid permit"])
    near.save(folder / "near.png")
    far = Image.new("RGB", (640, 480), "olive")
    far.paste(near.resize((230, 160)).rotate(8, Image.BICUBIC, True, fillcolor="olive"), (300, 90))
    far.save(folder / "far.png")
    board(["Fresh fish sold", "on Mondays and", "every holiday"]).save(folder / "other.png")
    with Index(tmp_path / "index", create=True) as index:
        index.add(folder)
        [own] = [hit["id"] for hit in index.search() if stems([hit]) == ["near"]]
        assert stems(index.search(like=own, verify=0)) == ["near", "other", "far"]
        assert stems(index.search(like=own)) == ["near", "far", "other"]
        (folder / "far.png").unlink()
        assert stems(index.search(like=own, verify=5)) == ["near", "other", "far"]
