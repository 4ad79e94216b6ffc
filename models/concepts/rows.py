"""Reads training rows: a language, a tab, and an utterance in which `{words|tag}` marks a mention."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class TaggedSpan(NamedTuple):
    row_index: int
    language: str
    utterance: str
    start: int
    end: int
    tag: str


def iter_tagged_spans(path: Path) -> Iterator[TaggedSpan]:
    for row_index, line in enumerate(path.read_text("utf-8").splitlines()):
        language, markup = line.split("\t")
        utterance, spans = "", []
        for plain, words, tag in re.findall(r"([^{]*)(?:\{([^|]*)\|([^}]*)\})?", markup):
            utterance += plain + words
            if words:
                spans.append((len(utterance) - len(words), len(utterance), tag))
        yield from (TaggedSpan(row_index, language, utterance, *span) for span in spans)
