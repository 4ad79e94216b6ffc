"""Adds statuses from the built-in tagger to the spans of a published tagger, which predicts none."""

from collections.abc import Callable, Sequence

import numpy as np

from models.entities.tagger import compute_word_scores
from models.entities.tags import STATUSES, Span, find_word_offsets
from models.text.runtime import LoadedModel


class StatusTagger:
    def __init__(
        self, find_spans: Callable[[Sequence[str]], list[list[Span]]], status_model: LoadedModel
    ) -> None:
        self.find_spans, self.status_model = find_spans, status_model

    def tag(self, texts: Sequence[str]) -> list[list[Span]]:
        spans_by_text = self.find_spans(texts)
        tagged = [(text, spans) for text, spans in zip(texts, spans_by_text, strict=True) if spans]
        for (text, spans), token_outputs in zip(
            tagged, self.status_model.encode([text for text, _ in tagged]), strict=True
        ):
            words = find_word_offsets(text)
            _, scores = compute_word_scores(words, token_outputs)
            for index, span in enumerate(spans):
                if span.label != "Person":
                    first, stop = np.searchsorted(words[:, 0], (span.start, span.end))
                    spans[index] = span._replace(status=STATUSES[scores[first:stop].sum(0).argmax()])
        return spans_by_text
