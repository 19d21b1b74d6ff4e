"""Words read, and the time that takes, against RapidOCR and Tesseract.

python -m benchmarks.recognition [NAME]... [--every N] [--peer-every N]
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
import unicodedata
from collections.abc import Callable
from pathlib import Path

from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from pypdf import PdfReader, PdfWriter

from benchmarks.common import DATA, PHOTOS, one_core, photo_labels, report, run
from benchmarks.peer import Peer
from benchmarks.scripts import LANGUAGES, rendered_set
from detector.recognition.scripts import main_script
from detector.training.synthetic.typeset import catalog_words
from indexer.text.stored import stored_lines
from textuality import Index

Texts = dict[Path, list[str]]
"""The lines, true or read, of each image."""
REAL = ("receipts", "street", "curved")
TESSERACT = {"russian-print": "rus", "arabic-print": "ara", "arabic-signs": None}


def bare(text: str) -> str:
    """Returns a text without case, accents, spaces, punctuation and Arabic's stretching stroke.

    The vowel signs of Devanagari and Thai are letters, and stay.
    """
    letters = unicodedata.normalize("NFKD", text.replace("ı", "i").replace("\u0640", "")).casefold()
    kept = (one for one in letters if one.isalnum() or "\u0900" <= one <= "\u0e7f")
    return unicodedata.normalize("NFC", "".join(kept))


def word_recall(truth: Texts, read: Texts, *, latin: bool = True) -> float:
    """Returns the share of distinct (image, word) pairs where a line that was read has the word."""
    found = []
    for image, lines in truth.items():
        words = {bare(word) for line in lines for word in line.split()}
        stored = [bare(line) for line in read.get(image, [])]
        found += [
            any(word in line for line in stored)
            for word in words
            if len(word) > 2 and (latin or main_script(word) not in ("latin", None))
        ]
    return sum(found) / len(found)


def truth_of(name: str, every: int = 1) -> Texts:
    folder = DATA / name if name in REAL else DATA / "scripts" / name
    rows = map(json.loads, (folder / "truth.jsonl").read_bytes().splitlines()[::every])
    return {
        folder / "images" / row["image"]: [r["text"] for r in row["regions"] if not r["ignore"]]
        for row in rows
    }


def indexed(paths: list[Path]) -> tuple[Texts, float]:
    """Returns what `index --read` stores, and the seconds that the whole command takes."""
    with tempfile.TemporaryDirectory() as scratch:
        (images := Path(scratch, "images")).mkdir()
        for number, path in enumerate(paths):
            shutil.copy(path, images / f"{number}{path.suffix}")
        seconds = run("index", images, "--read", "--index", Path(scratch, "index"))
        read: Texts = {}
        with Index(Path(scratch, "index")) as index, index.store.engine.connect() as connection:
            for image, lines in stored_lines(connection, range(1, len(index) + 1)).items():
                path = paths[int(Path(index[image]["uri"]).stem)]
                read.setdefault(path, []).extend(line["text"] for line in lines if line["text"])
    return read, seconds


def _by_peer(read: Callable[[Path], list[str]], paths: list[Path]) -> tuple[Texts, float]:
    read(paths[0])
    began = time.perf_counter()
    return {path: read(path) for path in paths}, time.perf_counter() - began


def _by_rapidocr(paths: list[Path]) -> tuple[Texts, float]:
    peer = Peer()
    return _by_peer(lambda path: [text for text, _ in peer.texts(path)], paths)


def _by_tesseract(paths: list[Path], language: str) -> tuple[Texts, float]:
    """One process reads all the images, each as a single line: its fastest way."""
    began = time.perf_counter()
    pages = subprocess.run(
        ["tesseract", "stdin", "stdout", "-l", language, "--psm", "7", "-c", "stream_filelist=1"],
        input="\n".join(map(str, paths)) + "\n",
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        capture_output=True,
        encoding="utf-8",
        check=True,
    ).stdout.split("\f")
    read = {path: page.splitlines() for path, page in zip(paths, pages, strict=False)}
    return read, time.perf_counter() - began


def real_set(name: str, every: int, peer_every: int) -> None:
    truth, latin = truth_of(name, every), name in REAL
    read, seconds = indexed(list(truth))
    report(f"{name}: word recall", word_recall(truth, read, latin=latin))
    report(f"{name}: time per image, whole command", 1e3 * seconds / len(truth), "ms")
    if peer_every and (latin or TESSERACT[name]):
        some = list(truth)[::peer_every]
        theirs, slower = _by_rapidocr(some) if latin else _by_tesseract(some, TESSERACT[name])
        recall = word_recall({path: truth[path] for path in some}, theirs, latin=latin)
        report(f"{name}: the peer's word recall, on {len(some)} images", recall)
        report(f"{name}: the peer's time per image", 1e3 * slower / len(some), "ms")
        report(f"{name}: speed against the peer", slower / len(some) / (seconds / len(truth)), "x")


def photos(every: int, peer_every: int) -> None:
    labels = {PHOTOS / name: text for name, text in list(photo_labels().items())[::every]}
    read, seconds = indexed(list(labels))
    for kind, wanted in (("text-free", False), ("with text", True)):
        given = [bool(read.get(path)) for path, text in labels.items() if text == wanted]
        report(f"photos, {kind}: given any stored text", 100 * sum(given) / len(given), "%")
    report("photos: time per image, whole command", 1e3 * seconds / len(labels), "ms")
    if peer_every:
        _, slower = _by_rapidocr(some := list(labels)[::peer_every])
        report("photos: speed against the peer", slower / len(some) / (seconds / len(labels)), "x")


def scripts(every: int) -> dict[str, float]:
    """Returns the word recall of each language, on signs and print in fonts kept from training."""
    with tempfile.TemporaryDirectory() as scratch:
        sets = {
            f"{name}, rendered {kind}": rendered_set(Path(scratch), name, kind, 24 // every)
            for name in LANGUAGES
            for kind in ("sign", "page")
        }
        read, _ = indexed([path for truth in sets.values() for path in truth])
    return {name: word_recall(truth, read) for name, truth in sets.items()}


def born_digital(pages: int) -> None:
    """Letter pages of 45 lines in an embedded font; 20 different ones, again and again."""
    rng, words = random.Random(0), catalog_words("fr", "a-z", 11)
    texts = [[" ".join(rng.choices(words, k=10)) for _ in range(45)] for _ in range(20)]
    with tempfile.TemporaryDirectory() as scratch:
        with rc_context({"pdf.fonttype": 42}), PdfPages(few := Path(scratch, "few.pdf")) as file:
            for lines in texts:
                figure = Figure((8.5, 11))
                figure.text(0.1, 0.92, "\n".join(lines), va="top", size=10, linespacing=1.45)
                file.savefig(figure)
        writer, originals = PdfWriter(), PdfReader(few).pages
        for number in range(pages):
            writer.add_page(originals[number % len(texts)])
        writer.write(path := Path(scratch, "many.pdf"))
        read, seconds = indexed([path])
    true = {line for lines in texts for line in lines}
    report("born-digital PDF: exact lines", sum(t in true for t in read[path]) / (45 * pages))
    report(f"born-digital PDF of {pages:,} pages, read", pages / seconds, "pages/s")


def floors() -> dict[str, tuple[float, float]]:
    """Returns figures on samples of the sets, each with its floor."""
    least = {"receipts": 0.96, "street": 0.73, "curved": 0.8}
    least |= {"russian-print": 0.93, "arabic-print": 0.76, "arabic-signs": 0.69}
    sets = {name: truth_of(name, 2) for name in least}
    read, _ = indexed([path for truth in sets.values() for path in truth])
    return {
        f"word recall, {name}": (word_recall(truth, read, latin=name in REAL), least[name])
        for name, truth in sets.items()
    }


def main() -> None:
    names = [*REAL, *TESSERACT, "photos", "scripts", "pdf"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--every", type=int, default=1, help="take every Nth image")
    parser.add_argument("--peer-every", type=int, default=1, help="of those; 0 for no peer")
    options = parser.parse_args()
    with one_core():
        for name in options.names:
            if name == "photos":
                photos(options.every, options.peer_every)
            elif name == "scripts":
                for label, recall in scripts(options.every).items():
                    report(f"{label}: word recall", recall)
            elif name == "pdf":
                born_digital(1000 // options.every)
            else:
                real_set(name, options.every, options.peer_every)


if __name__ == "__main__":
    main()
