"""How well text and `like` are searched, on real images: python -m benchmarks.searching FOLDER"""

import argparse
import itertools
import json
import re
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import DATA, report
from indexer.query import VERIFIED
from textuality import Index

SAME_TEXT = ("icdar2013", "street")


def true_lines(name: str) -> dict[str, list[str]]:
    with (DATA / name / "truth.jsonl").open() as file:
        return {
            str((DATA / name / "images" / row["image"]).resolve()): [
                region["text"] for region in row["regions"] if not region["ignore"]
            ]
            for row in map(json.loads, file)
        }


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _read_lines(index: Index) -> dict[str, list[str]]:
    hits = index.search(limit=0, with_lines=True)
    return {hit["uri"]: [line.get("text") or "" for line in hit["lines"]] for hit in hits}


def _as_printed(lines: list[str]) -> Iterator[str]:
    for words in map(str.split, lines):
        yield from words
        yield from map(" ".join, itertools.pairwise(words))


def found_as_printed(index: Index, name: str = "receipts") -> float:
    """Returns the share of the true words and pairs that find their image, of those read right.

    Read right means that a stored line has its letters and digits in order, whatever the spacing.
    """
    read, holders, outcomes = _read_lines(index), {}, []
    for uri, lines in true_lines(name).items():
        stored = list(map(_bare, read.get(uri, [])))
        for query in dict.fromkeys(_as_printed(lines)):
            if _bare(query) and any(_bare(query) in line for line in stored):
                if query not in holders:
                    holders[query] = _holders(index, query)
                outcomes.append(uri in holders[query])
    return sum(outcomes) / len(outcomes)


def _holders(index: Index, query: str) -> set[str]:
    return {hit["uri"] for hit in index.search(query, limit=0)}


def first_hits(index: Index, name: str = "icdar2013") -> dict[str, float]:
    """Returns the share of the distinct true words whose first hit shows them, by four measures."""
    lines, read = true_lines(name), _read_lines(index)
    truth = {uri: set(map(_bare, words)) for uri, words in lines.items()}
    queries = {_bare(word): word for words in lines.values() for word in words if _bare(word)}
    firsts = {
        word: hit["uri"] for word, typed in queries.items() for hit in index.search(typed, limit=1)
    }
    right = {word for word, uri in firsts.items() if word in truth[uri]}
    inside = [any(word in own for own in truth[uri]) for word, uri in firsts.items()]
    legible = {
        word
        for uri, own in read.items()
        for word in truth[uri] & set(map(_bare, " ".join(own).split()))
    }
    return {
        "of words that were read right somewhere": len(right & legible) / len(legible),
        "of words with a hit, in a longer word too": sum(inside) / len(firsts),
        "of words with a hit": len(right) / len(firsts),
        "of all words": len(right) / len(queries),
    }


def same_text_pairs(name: str, least: int) -> list[tuple[str, str]]:
    """Returns, both ways, the images that share half of their words, and at least `least`."""
    words = {
        uri: {bare for word in " ".join(lines).split() if len(bare := _bare(word)) >= 3}
        for uri, lines in true_lines(name).items()
    }
    return [
        (a, b)
        for a, b in itertools.permutations(words, 2)
        if len(words[a] & words[b]) >= max(least, len(words[a] | words[b]) / 2)
    ]


def second_photos(index: Index, pairs: list[tuple[str, str]], verify: int) -> list[bool]:
    """Returns for each pair whether the second is among the first five others for the first."""
    ids = {hit["uri"]: hit["id"] for hit in index.search(limit=0)}
    return [
        b in [hit["uri"] for hit in index.search(like=ids[a], limit=6, verify=verify)]
        for a, b in pairs
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the indexes, which the next run uses again")
    folder = parser.parse_args().folder

    def opened(name: str, *sets: str, read: bool) -> Index:
        index = Index(folder / name, create=True)
        index.add(*(DATA / own / "images" for own in sets), read=read)
        return index

    with opened("receipts", "receipts", read=True) as index:
        report("receipts: words and pairs that find their image", found_as_printed(index))
    with opened("icdar2013", "icdar2013", read=True) as index:
        for name, share in first_hits(index).items():
            report(f"icdar2013: first hit, {name}", share)
    pairs = [pair for name in SAME_TEXT for pair in same_text_pairs(name, 2)]
    strict = {pair for name in SAME_TEXT for pair in same_text_pairs(name, 3)}
    for name, verify in (("read", VERIFIED), ("unread", VERIFIED), ("unread", 0)):
        with opened(name, *SAME_TEXT, read=name == "read") as index:
            began, found = time.perf_counter(), second_photos(index, pairs, verify)
            seconds = (time.perf_counter() - began) / len(pairs)
        title = f"like, {name}, verify={verify}"
        report(f"{title}: top 5, of {len(pairs)} that share 2 words", sum(found) / len(found))
        chosen = [own for own, pair in zip(found, pairs, strict=True) if pair in strict]
        report(f"the same of {len(chosen)} that share 3", sum(chosen) / len(chosen))
        report("time a query", 1e3 * seconds, "ms")


if __name__ == "__main__":
    main()
