"""python -m benchmarks.files: the share of names and other identifiers that pseudonymization finds."""

import argparse
from pathlib import Path

from benchmarks.files import identifiers, names


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.files")
    parser.add_argument("--only", choices=["names", "identifiers"])
    parser.add_argument(
        "--names", type=Path, default=names.EVALUATION_PATH, help="rows of LANG, a tab, annotated text"
    )
    arguments = parser.parse_args()
    benchmarks = {
        "names": lambda: names.measure_recall(arguments.names),
        "identifiers": lambda: (
            line for path in identifiers.EVALUATION_PATHS for line in (*identifiers.measure_recall(path), "")
        ),
    }
    for name, measure in benchmarks.items():
        if arguments.only in (None, name):
            print(*measure(), "", sep="\n")


if __name__ == "__main__":
    main()
