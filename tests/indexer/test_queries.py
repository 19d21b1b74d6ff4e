"""What a text query matches, in which order, and where."""

import functools
import itertools
import random
import re

import pytest

from benchmarks.synthetic import add_image, level_lines, store_lines
from indexer.job.writer import Writer
from indexer.text import matching, postings, regex, scan, search
from indexer.text.folding import fold
from textuality import Index, TextualityError


@pytest.fixture
def lite(tmp_path):
    """An empty index, for what the kind of catalog has no part in."""
    with Index(tmp_path / "index", create=True) as opened:
        yield opened


def store(index, texts):
    """Adds an image for each text, or for each list of lines, and returns their ids."""
    with Writer.of(index.store) as writer:
        ids = [add_image(writer) for _ in texts]
        pages = [level_lines(own.split("\n")) if isinstance(own, str) else own for own in texts]
        store_lines(writer, zip(ids, pages, strict=True))
        writer.commit()
    return ids


def ids(hits):
    return [hit["id"] for hit in hits]


def matched(hit):
    return [x["text"][m["start"] : m["end"]] for x in hit["lines"] for m in x.get("matches", [])]


# A page, the queries that find it exactly with what they mark, and those that must not.
PAGES = [
    ("annual mainte-\nnance", {"maintenance": "mainte-|nance", "nance": "nance"}, []),
    ("去图书\n馆看书", {"图书馆": "图书|馆", "书": "书|书"}, ["馆图"]),
    ("W A R R A N T Y  C A R D", {"warranty": "W A R R A N T Y"}, ["wart"]),
    ("XX12 3456 7890 12", {"XX123456789012": "XX12 3456 7890 12"}, ["XX123456789013"]),
    ("Tel (0100) 555-0142", {"01005550142": "0100) 555-0142", "555 0142": "555-0142"}, []),
    ("ref 7731220958", {"7731 2209 58": "7731220958", "77-31-22-09-58": "7731220958"}, []),
    ("ZQ47 XKV", {"zq47xkv": "ZQ47 XKV", "ZQ-47-XKV": "ZQ47 XKV"}, ["ZQ48XKV"]),
    ("481526", {"481526": "481526", "#481526.": "481526"}, ["481527", "418526", "4815266"]),
    ("The Copper\nKettle Bakery", {'"copper kettle"': "Copper|Kettle"}, ['"kettle copper"']),
    (
        "Joe's, Deli",
        {"joes": "Joe's", "Deli,": "Deli", '"deli': "Deli", "“joe’s deli”": "Joe's, Deli"},
        [],
    ),
    ("Straße İzmir ØL", {"strasse izmir øl": "Straße İzmir ØL", "ızmır": "İzmir"}, []),
    ("Tiếng Việt Łódź", {"tieng viet": "Tiếng Việt", "lodz": "Łódź"}, []),
    ("cafe\u0301 ﬁne", {"café": "cafe\u0301", "fine": "ﬁne"}, []),
    ("ΟΔΌΣ", {"οδος": "ΟΔΌΣ", "οδοσ": "ΟΔΌΣ"}, []),
    ("ЁЛКА", {"елка": "ЁЛКА"}, []),
    ("مَدْرَسَة أحمد", {"مدرسه": "مَدْرَسَة", "احمد": "أحمد"}, []),
    ("ﻛﺘﺎﺏ علـــي", {"کتاب": "ﻛﺘﺎﺏ", "علی": "علـــي"}, []),
    ("שָׁלוֹם", {"שלום": "שָׁלוֹם"}, []),
    ("٣٤٥٦ ３９３９ ९८७", {"3456": "٣٤٥٦", "۳۹۳۹": "３９３９", "987": "९८७"}, []),
    ("किताब", {"किताब": "किताब"}, ["कताब", "कुतुब"]),
    ("ร้านอาหาร", {"อาหาร": "อาหาร", "ร้าน": "ร้าน"}, ["ราน"]),
    ("서울역 ガス", {"서울": "서울", "ｶﾞｽ": "ガス"}, ["서우", "カス"]),
    ("50% off *", {"%": "%", "*": "*", "50%": "50"}, ["_", "'); DROP TABLE x; --\0\\"]),
    ("salt AND pepper", {"AND": "AND", "salt\0": "salt"}, ["salt OR off", "\udc80?"]),
]


def test_a_query_finds_what_the_page_says(index):
    found = store(index, [page for page, *_ in PAGES])
    for image, (_, marks, strangers) in zip(found, PAGES, strict=True):
        for query, marked in marks.items():
            hits = {hit["id"]: hit for hit in index.search(query, exact=True)}
            assert "|".join(matched(hits[image])) == marked, query
            assert not hits[image]["near"]
        for query in strangers:
            assert image not in ids(index.search(query, exact=True)), query
    for query in (" ", "\0", "x" * 201):
        with pytest.raises(TextualityError, match="query"):
            index.search(query)


def test_near_matches_come_last_are_marked_and_leave_digits_alone(lite):
    texts = ["EX1T", "exits", "EXIT", "modem", "recieve", "H0TEL 0SL0", "TAKCИ", "481536", "4B1526"]
    store(lite, [*texts, "PECTOPAH"])
    hits = lite.search("exit")
    assert [(*matched(hit), hit["near"]) for hit in hits] == [
        ("EXIT", False),
        ("exit", False),
        ("EX1T", True),
    ]
    assert ids(lite.search("exit", exact=True)) == ids(hits[:2])
    for query, marks in {
        "modern": ["modem"],
        "receive": ["recieve"],
        "hotel oslo": ["H0TEL", "0SL0"],
        "ресторан": ["PECTOPAH"],
    }.items():
        [hit] = lite.search(query)
        assert (matched(hit), hit["near"]) == (marks, True)
    assert lite.search("481526") == []


def test_hits_are_ordered_by_relevance(lite):
    filler = ["lorem ipsum dolor sit amet"] * 6
    unsure = [line | {"confidence": 0.5} for line in level_lines(["red door"])]
    pages = [
        level_lines(["door", *filler, "red"]),
        level_lines(["red door", *filler]),
        unsure,
        level_lines(["red door"]),
        level_lines(["red door"], height=200),
    ]
    store(lite, pages)
    order = ids(lite.search("red door"))
    assert (order[:2], order[-1]) == ([5, 4], 1)


def test_a_word_that_stands_alone_ranks_above_one_tied_to_another(lite):
    store(lite, ["at 12:31", "centre 12"])
    assert ids(lite.search("12")) == [2, 1]


def test_a_match_has_its_outline(lite):
    word = [[200, 0], [260, 0], [260, 20], [200, 20]]
    [placed] = level_lines(["far apart"])
    placed["words"] = [{"start": 4, "end": 9, "polygon": word}]
    store(lite, ["one\nopen door", [placed], "שלום עולם"])
    outlines = [
        lite.search(query)[0]["lines"][0]["matches"][0]["polygon"]
        for query in ("door", "apart", "שלום")
    ]
    assert outlines == [
        [[50, 20], [90, 20], [90, 40], [50, 40]],
        word,
        [[50, 0], [90, 0], [90, 20], [50, 20]],
    ]


def test_regular_expressions(index, monkeypatch):
    store(index, ["Card 4111 1111 1111 1111\nÉmile@example.org", "٤١١١", "a" * 5000, "z\0z"])
    for pattern, marks in {
        r"(\d{4} ?){4}": [["4111 1111 1111 1111"]],
        r"\w+@\w+\.ORG": [["Émile@example.org"]],
        r"^4111$": [["٤١١١"]],
        r"(a+)+b": [],
        "z\0z": [["z\0z"]],
    }.items():
        assert list(map(matched, index.search(regex=pattern))) == marks
    with pytest.raises(TextualityError, match="missing \\)"):
        index.search(regex="(card")
    monkeypatch.setattr(regex, "MAX_SECONDS", -1)
    with pytest.raises(TextualityError, match="simplify"):
        index.search(regex="card")


def test_keywords_as_notepad_saves_them(lite, tmp_path):
    store(lite, ["Café Müller", "müller & sons", "other"])
    terms = 'müller\r\n\r\n  "cafe muller" \r\nzebra\r\nmüller'
    (path := tmp_path / "terms.txt").write_bytes(terms.encode("utf-8-sig"))
    hits = lite.search(keywords=path)
    assert hits.terms == {"müller": 2, '"cafe muller"': 1, "zebra": 0}
    assert [hit["term"] for hit in hits] == ["müller", "müller", '"cafe muller"']
    for encoding in ("utf-16", "cp1252"):
        path.write_bytes(terms.encode(encoding))
        with pytest.raises(TextualityError, match="UTF-8"):
            lite.search(keywords=path)


def test_narrowing_by_date_script_and_copies(index):
    texts = ["taxi", "taxi такси", "taxi", "taxi", "taxi"]
    dates = ["2023-12-31T23:59:59", "2024-01-01T00:00:00", *["2024-06-01T12:00:00"] * 2, None]
    with Writer.of(index.store) as writer:
        for content, date in zip(b"abccc", dates, strict=True):
            add_image(writer, digest=bytes([content]), taken=date)
        store_lines(writer, enumerate((level_lines([text]) for text in texts), 1))
        writer.commit()
    for query in ({}, {"text": "taxi"}, {"regex": "t.x"}, {"words": 5}):
        for options, expected in (
            ({"after": "2024"}, [2, 3, 4]),
            ({"before": "2024-06"}, [1, 2]),
            ({"script": "cyrillic"}, [2]),
            ({"fold_copies": True}, [1, 2, 3]),
            ({"fold_copies": True, "after": "2024-06-01"}, [3]),
        ):
            hits = index.search(**query, **options)
            assert (sorted(ids(hits)), hits.total) == (expected, len(expected))
    assert index.search(fold_copies=True)[2]["copies"] == [4, 5]
    assert index[1]["taken"] == dates[0]
    assert ids(index.search(order="least", offset=1, limit=2)) == [4, 3]
    with pytest.raises(TextualityError, match="2024-05-31"):
        index.search(after="31/05/2024")


@functools.cache
def letters(text):
    """Each letter, and what parts it from the one before: nothing, a seam or a break."""
    text, found = "\n".join(map(fold, text.split("\n"))), []
    for between, letter in re.findall(r"(\W*)(\w)", text):
        last, gap = found[-1][0] if found else None, "break"
        unspaced = "東" in (last, letter) and between in ("", " ", "\n")
        if last and (unspaced or between == "-\n"):
            gap = "seam"
        elif last and not between:
            gap = "seam" if last.isdigit() != letter.isdigit() else "none"
        found.append((letter, gap))
    return [*zip(*found, (None, "break"), strict=True)]


def brute_force(phrase, page):
    """Whether a page holds a phrase as typed, worked out on strings alone."""
    (wanted, wanted_gaps), (held, gaps) = letters(phrase), letters(page)
    size = len(wanted) - 1
    long_number = size >= 7 and any(letter.isdigit() for letter in wanted[:-1])
    for at in range(len(held) - size):
        if held[at : at + size] == wanted[:-1]:
            pairs = zip(wanted_gaps[1:size], gaps[at + 1 : at + size], strict=True)
            respaced = any({*pair} == {"none", "break"} for pair in pairs)
            if not respaced or long_number or "none" not in (gaps[at], gaps[at + size]):
                return True
    return False


def random_page(rng):
    pieces = [*"aabbÉя12東", " ", " ", ".", "\n", "-\n"]
    page = "".join(rng.choices(pieces, k=rng.randint(0, 40)))
    return "\n".join(" ".join(line.split()) for line in page.split("\n"))


def disagreements(index, pages, rng, count):
    """Yields the queries, cut from the pages and respaced, that brute force answers otherwise."""
    for _ in range(count):
        page = rng.choice([page for page in pages.values() if len(page) > 12])
        cut = page[(at := rng.randrange(len(page) - 9)) : at + rng.randint(1, 12)]
        phrase = rng.choice([cut, re.sub(r"\W", "", cut), " ".join(cut)]).replace("\n", " ")
        if re.search(r"\w", phrase):
            expected = {image for image, page in pages.items() if brute_force(phrase, page)}
            if set(ids(index.search(f'"{phrase}"', exact=True, limit=0))) != expected:
                yield phrase


def test_the_index_equals_brute_force_as_it_changes(index, monkeypatch, database_url):
    compiled = database_url is None
    monkeypatch.setattr(scan, "_INTERPRETED_CANDIDATES", -1 if compiled else 10**12)
    monkeypatch.setattr(postings, "CAPACITY", 1500)
    rng, pages = random.Random(compiled), {}
    for _ in range(6):
        texts = [random_page(rng) for _ in range(rng.randint(4, 20))]
        pages |= zip(store(index, texts), texts, strict=True)
        again = {image: random_page(rng) for image in rng.sample(sorted(pages), 3)}
        with Writer.of(index.store) as writer:
            store_lines(writer, ((i, level_lines(text.split("\n"))) for i, text in again.items()))
            writer.commit()
        pages |= again
        index.remove(*(gone := rng.sample(sorted(pages), 2)))
        pages = {image: page for image, page in pages.items() if image not in gone}
        assert list(disagreements(index, pages, rng, 20)) == []
        assert set(ids(index.search(regex="a+b", limit=0))) == {
            image for image, page in pages.items() if "ab" in page
        }
    # The comparison notices a single hit that is missing.
    assert list(disagreements(index, pages | {0: "ab12 " * 5 + max(pages.values())}, rng, 60))


@pytest.mark.parametrize("cells_a_posting", [0, 10**6])
def test_several_words_equal_brute_force(lite, monkeypatch, cells_a_posting):
    monkeypatch.setattr(matching, "_CELLS_A_POSTING", cells_a_posting)
    monkeypatch.setattr(matching, "_SORTED_CANDIDATES", 5)
    monkeypatch.setattr(postings, "CAPACITY", 1500)
    rng = random.Random(2)
    store(lite, pages := [random_page(rng) for _ in range(80)])
    for _ in range(60):
        words = ["".join(rng.choices("aabÉя東", k=rng.randint(1, 3))) for _ in range(3)]
        # A word may also be found as part of a phrase with its neighbours.
        groups = [range(*ends) for ends in itertools.combinations(range(4), 2)]
        held = [
            {at for g in groups if brute_force(" ".join(words[g.start : g.stop]), page) for at in g}
            for page in pages
        ]
        found = lite.search(" ".join(words), exact=True, limit=0)
        assert sorted(ids(found)) == [i for i, own in enumerate(held, 1) if len(own) == 3]


def test_near_matches_are_the_words_one_edit_away(lite):
    rng, letters = random.Random(0), "fjkpxy"

    def edits(word):
        cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
        new = [*letters, ""]
        return {
            *(a + x + b[skip:] for (a, b), x, skip in itertools.product(cuts, new, (0, 1))),
            *(a + b[1::-1] + b[2:] for a, b in cuts),
        }

    queries = ["".join(rng.choices(letters, k=size)) for size in (4, 5, 6, 7, 9, 12) * 2]
    words = [rng.choice(sorted(edits(query))) for query in queries * 8]
    words += [rng.choice(sorted(edits(word))) for word in words]
    store(lite, [f"of {word} to" for word in words])
    for query in queries:
        found = {words[hit["id"] - 1] for hit in lite.search(query, limit=0)}
        close = edits(query)
        assert found >= close & set(words)
        assert all(any(edit in word for edit in close) for word in found)


def test_near_matches_are_left_out_where_exact_ones_abound(lite):
    store(lite, ["EX1T", *["exit"] * search.FEW])
    assert lite.search("exit").total == search.FEW


def test_a_commit_costs_what_it_adds(lite):
    def steps():
        counted = []
        with Writer.of(lite.store) as writer:
            store_lines(writer, [(add_image(writer), level_lines(["new"]))])
            sqlite = writer.connection.connection.driver_connection
            sqlite.set_progress_handler(lambda: counted.append(1), 1)
            writer.commit()
            sqlite.set_progress_handler(None, 1)
        return len(counted)

    store(lite, ["old"] * 10)
    few = steps()
    store(lite, ["old"] * 500)
    assert steps() < 2 * few


def test_a_lost_or_damaged_text_segment_costs_no_hit(index):
    store(index, ["harbour street", "market"])
    [path] = (index.store.folder / postings.FOLDER).iterdir()
    path.write_bytes(path.read_bytes().replace(b"market", b"marked"))
    assert index.damaged() == [path]
    assert ids(index.search(regex="market")) == [2]
    path.unlink()
    store(index, ["x"])
    assert index.damaged() == []
    assert ids(index.search("harbour")) == [1]
