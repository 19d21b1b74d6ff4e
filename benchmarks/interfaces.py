"""Every feature through every interface: python -m benchmarks.interfaces FOLDER [--each N]

The large collection has N crops of each of the 624 `photos`.
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path

import cv2

import textuality
from benchmarks.common import DATA, milliseconds, run, serving
from benchmarks.endurance import crops
from benchmarks.ranking import RECOMMENDED_WORDS
from textuality import Index

Action = Callable[[], object] | None
_YEAR = r"\b(19|20)\d\d\b"


def row(
    name: str, command: list[object] | None, http: Action = None, python: Action = None
) -> None:
    actions = (command and (lambda: run(*command)), http, python)
    cells = (f"{milliseconds(action, 3):,.1f}" if action else "" for action in actions)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _single_images(folder: Path, client) -> None:
    small, large = DATA / "icdar2013" / "images" / "img_1.jpg", folder / "large.jpg"
    cv2.imwrite(
        str(large), cv2.resize(cv2.imread(str(small)), (4000, 3000), interpolation=cv2.INTER_CUBIC)
    )
    for name, path in (("1 megapixel", small), ("12 megapixels", large)):
        row(f"score, {name}", None, None, lambda path=path: textuality.score(path))
        for verb, flags in (("detect", []), ("read", ["--read"])):
            row(
                f"{verb}, {name}",
                ["detect", path, *flags],
                lambda path=path, flags=flags: client.post(
                    "/detect", params={"read": bool(flags)}, content=path.read_bytes()
                ).raise_for_status(),
                lambda path=path, verb=verb: getattr(textuality, verb)(path),
            )


def _collection(name: str, index: Index, client, folder: Path) -> None:
    place, [first] = ["--index", index.store.folder], index.search(limit=1)

    def get(path: str, **options: object) -> Action:
        return lambda: client.get(path, params=options).raise_for_status()

    row(f"rerun with no change, {name}", ["index", *place], None, index.add)
    for way, options in {
        "": {},
        " by words": {"words": RECOMMENDED_WORDS},
        " by likeness": {"like": first["id"]},
    }.items():
        flags = [part for key, value in options.items() for part in (f"--{key}", value)]
        row(
            f"search{way}, {name}",
            ["search", *place, *flags],
            get("/search", limit=20, **options),
            lambda options=options: index.search(**options),
        )
    if "read" in index.status()["stages"]:
        row(
            f"text search, {name}",
            ["search", *place, "--text", "the"],
            get("/search", q="the"),
            lambda: index.search("the"),
        )
        row(
            f"regex, {name}",
            ["search", *place, "--regex", _YEAR],
            get("/search", regex=_YEAR),
            lambda: index.search(regex=_YEAR),
        )
        row(
            f"1,000 hits with their lines, {name}",
            ["search", *place, "--with-lines", "--limit", 1000, "-o", folder / "lines.jsonl"],
            get("/search", with_lines=True, limit=1000),
            lambda: index.search(with_lines=True, limit=1000),
        )
    row(f"status, {name}", ["status", *place], get("/status"), index.status)
    row(
        f"export of every row, {name}",
        ["search", *place, "--limit", 0, "-o", folder / "all.parquet"],
        None,
        lambda: index.search(limit=0),
    )
    row(f"thumbnail, {name}", None, get(f"/images/{first['id']}/thumbnail"))


def _spotting(folder: Path) -> None:
    pages, crop = DATA / "washington" / "pages", folder / "crop.png"
    cv2.imwrite(str(crop), cv2.imread(str(pages / "2700270.jpg"))[146:249, 251:499])
    with (
        Index(folder / "pages-index", create=True) as index,
        serving(folder / "log", "--index", index.store.folder) as client,
    ):
        index.add(pages, spot=True)
        place = ["spot", "--index", index.store.folder]
        row(
            "spot by example, 20 pages",
            [*place, "--image", crop],
            lambda: client.post("/spot", content=crop.read_bytes()).raise_for_status(),
            lambda: index.spot_image(crop),
        )
        row(
            "spot by string, 20 pages",
            [*place, "--text", "letters"],
            lambda: client.get("/spot?q=letters").raise_for_status(),
            lambda: index.spot_text("letters"),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--each", type=int, default=16)
    folder, each = (arguments := parser.parse_args()).folder, arguments.each
    print("| Milliseconds | Command line | HTTP | Python |\n| --- | --- | --- | --- |")
    row("`--help`", ["--help"])
    (few := folder / "hundred").mkdir(parents=True, exist_ok=True)
    for path in sorted((DATA / "icdar2013" / "images").iterdir())[:100]:
        shutil.copy2(path, few)
    shutil.rmtree(small := folder / "hundred-index", ignore_errors=True)
    with Index(small, create=True) as index:
        index.add(few)
        row(
            "index, 100",
            ["index", "--index", small, "--rebuild"],
            None,
            lambda: index.add(rebuild=True),
        )
        index.add(read=True)
        with serving(folder / "log", "--index", small) as client:
            _single_images(folder, client)
            _collection("100", index, client, folder)
    with (
        Index(folder / "files-index", create=True) as index,
        serving(folder / "log", "--index", index.store.folder) as client,
    ):
        index.add(crops(folder, each), read=True)
        _collection(f"{len(index):,}", index, client, folder)
    _spotting(folder)


if __name__ == "__main__":
    main()
