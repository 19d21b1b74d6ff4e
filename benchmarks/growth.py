"""Time and memory at ten times the pixels or pages: python -m benchmarks.growth"""

import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.common import measured, report

PAGE = Path(__file__).parents[1] / "samples" / "printed-page.jpg"


def _stacked(path: Path, count: int) -> list[object]:
    page = Image.open(PAGE)
    image = Image.new("L", (page.width, page.height * count))
    for number in range(count):
        image.paste(page, (0, page.height * number))
    image.save(path)
    return ["detect", path]


def _bound(path: Path, count: int) -> list[object]:
    page = Image.open(PAGE).convert("1")
    options = {"compression": "group4"} if path.suffix == ".tif" else {"resolution": 200}
    page.save(path, save_all=True, append_images=[page] * (count - 1), **options)
    return ["index", path, "--index", f"{path}-index"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        measured("detect", PAGE)
        for name, write, count, suffix in (
            ("detect, pages stacked in one image", _stacked, 6, ".png"),
            ("index, pages of one TIFF", _bound, 100, ".tif"),
            ("index, pages of one PDF", _bound, 100, ".pdf"),
        ):
            small, large = (
                measured(*write(Path(folder, f"{n}{suffix}"), n)) for n in (count, 10 * count)
            )
            name += f", {count} to {10 * count}"
            report(f"{name}: time from {small[0]:.1f} s", large[0] / small[0], "times")
            report(f"{name}: memory from {small[1] >> 20} MiB", large[1] / small[1], "times")


if __name__ == "__main__":
    main()
