"""Measures the end-to-end recall of pseudonymization on annotated names, with no known names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import models
from engine.pseudonyms.detection import find_terms
from engine.pseudonyms.matching import Matcher, count_words, find_common_words
from engine.pseudonyms.normalization import WORD, fold_word
from engine.pseudonyms.terms import PseudonymMap
from engine.pseudonyms.wordlists import NAME_PARTICLES, NAME_STOP_WORDS
from engine.worker import Worker

EVALUATION_PATH = Path(models.__file__).parent / "data/names-eval.tsv"
_ANNOTATION = re.compile(r"\{([^{}|]+)\|([A-Z])\}")
_KINDS = {"N": "Personal names", "L": "Places", "O": "Organisations"}
Spans = list[tuple[int, int, str]]


def read_rows(path: Path) -> dict[str, list[tuple[str, Spans]]]:
    rows = defaultdict(list)
    for line in path.read_text("utf-8").splitlines():
        if "\t" in line and not line.startswith("#"):
            language, annotated = line.split("\t", 1)
            starts = (
                (len(_ANNOTATION.sub(r"\1", annotated[: m.start()])), m)
                for m in _ANNOTATION.finditer(annotated)
            )
            rows[language].append(
                (
                    _ANNOTATION.sub(r"\1", annotated),
                    [(offset, offset + len(m[1]), m[2]) for offset, m in starts],
                )
            )
    return rows


def measure_recall(path: Path) -> Iterator[str]:
    yield f"| Language | {' | '.join(_KINDS.values())} | Other words replaced |\n|---|---|---|---|---|"
    with Worker() as worker:
        for language, rows in read_rows(path).items():
            texts = [text for text, _ in rows]
            model_spans, common_words = (
                dict(zip(texts, worker.find_names(texts), strict=True)),
                find_common_words(count_words(texts)),
            )
            hits, totals = Counter[str](), Counter[str]()
            for text, gold_spans in rows:
                # Evaluate each row separately, so that a detection in one row cannot affect another.
                terms = find_terms(
                    [text],
                    language,
                    lambda queries, model_spans=model_spans: [model_spans[t] for t in queries],
                )
                replaced_offsets = {
                    offset
                    for m in Matcher(terms, PseudonymMap(), common_words).find_mentions(text)
                    for offset in range(m.start, m.end)
                }
                words = list(WORD.finditer(text))
                for start, end, kind in gold_spans:
                    span_words = [w for w in words if start <= w.start() < end and len(w[0]) > 1]
                    hits[kind] += all(
                        w.start() in replaced_offsets or fold_word(w[0]) in NAME_STOP_WORDS - NAME_PARTICLES
                        for w in span_words
                    )
                    totals[kind] += 1
                other_words = [
                    w for w in words if not any(start <= w.start() < end for start, end, _ in gold_spans)
                ]
                hits["other"] += sum(word.start() in replaced_offsets for word in other_words)
                totals["other"] += len(other_words)
            rates = (f"{hits[k] / max(totals[k], 1):.1%} of {totals[k]:,}" for k in (*_KINDS, "other"))
            yield f"| {language} | {' | '.join(rates)} |"
