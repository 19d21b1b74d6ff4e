"""The source's own vocabulary."""

import re
from collections import Counter

from tests.helpers import ROOT


def test_no_two_classes_share_a_name():
    names = Counter(
        name
        for package in ("detector", "indexer", "service", "spotter", "textuality")
        for path in (ROOT / package).rglob("*.py")
        for name in re.findall(r"^class _?(\w+)", path.read_text("utf-8"), re.MULTILINE)
    )
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
