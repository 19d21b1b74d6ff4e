"""Another model, such as a hessian-sift one: python -m benchmarks.model FOLDER"""

import argparse
import functools
import tempfile
from pathlib import Path

from benchmarks import detection, ranking
from benchmarks.common import PHOTOS, photo_labels, report, run
from textuality import Index


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    model = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as folder:
        seconds = run("index", PHOTOS, "--model", model, "--index", folder, "--workers", 1)
        report("indexing, one worker", 1e3 * seconds / len(photo_labels()), "ms a photo")
        with Index(folder) as index:
            report("ranking AP", ranking.quality(index)[0])
    voting = functools.partial(detection.ours, method="words", model=model)
    for name, (scorer, _) in detection.SETS.items():
        report(
            f"{name}, words: F",
            detection.scored(voting, detection.truth_of(name), scorer)[0].f_measure,
        )


if __name__ == "__main__":
    main()
