"""Measures the recall of the identifier patterns, and how many doses, scores and durations they keep."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.files.names import read_rows
from engine.pseudonyms.identifiers import find_identifier_spans
from engine.pseudonyms.normalization import WORD

EVALUATION_PATHS = sorted(Path(__file__).with_name("identifier_sets").glob("*.tsv"))
_KINDS = {
    "P": "Phone numbers",
    "D": "Dates",
    "A": "Addresses",
    "E": "E-mail",
    "C": "Other numbers",
    "S": "Spelt names",
    "all": "All",
    "K": "Quantities kept",
}


def evaluate_rows(path: Path) -> Iterator[tuple[str, str, str, bool]]:
    """Yield the language, kind and text of each annotated span, and whether it was handled correctly."""
    for language, rows in read_rows(path).items():
        for text, gold_spans in rows:
            offsets = {
                offset for start, end, _ in find_identifier_spans(text) for offset in range(start, end)
            }
            for start, end, kind in gold_spans:
                replaced = [w.start() in offsets for w in WORD.finditer(text, start, end) if w[0] != "the"]
                yield language, kind, text[start:end], not any(replaced) if kind == "K" else all(replaced)


def measure_recall(path: Path) -> Iterator[str]:
    results: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for language, kind, _, is_correct in evaluate_rows(path):
        results[language][kind].append(is_correct)
        if kind != "K":
            results[language]["all"].append(is_correct)
    yield f"| Language | {' | '.join(_KINDS.values())} |\n|{'---|' * (len(_KINDS) + 1)}"
    for language, by_kind in results.items():
        yield f"| {language} | {' | '.join(f'{sum(by_kind[k])} of {len(by_kind[k])}' for k in _KINDS)} |"
