"""Finds labelled spans in texts."""

from collections.abc import Sequence

from models.entities.crf import Crf
from models.entities.tags import STATUSES, Span, find_boundary_tokens, find_word_offsets
from models.text.encoder import TokenOutputs
from models.text.runtime import LoadedModel
from models.text.weights import Array


def compute_word_scores(words: Array, token_outputs: TokenOutputs) -> tuple[Array, Array]:
    """Return each word's tag scores and status scores. Accepts arrays or tensors."""
    first, last = find_boundary_tokens(words, token_outputs.offsets)
    scores = (token_outputs.values[first] + token_outputs.values[last]) / 2
    return scores[:, : -len(STATUSES)], scores[:, -len(STATUSES) :]


class Tagger:
    def __init__(self, model: LoadedModel) -> None:
        self.model = model
        parameter_names = ("start_transitions", "transitions", "end_transitions")
        self.crf = Crf(*(model.weights.tensors[f"head.crf.{name}"] for name in parameter_names))

    def tag(self, texts: Sequence[str]) -> list[list[Span]]:
        return [self.decode_spans(text, r) for text, r in zip(texts, self.model.encode(texts), strict=True)]

    def decode_spans(self, text: str, token_outputs: TokenOutputs) -> list[Span]:
        metadata = self.model.metadata
        words = find_word_offsets(text)
        tags, statuses = compute_word_scores(words, token_outputs)
        spans = []
        for first, last, index, probability in self.crf.decode_spans(
            tags / metadata.temperature, metadata.threshold
        ):
            start, end, label = int(words[first, 0]), int(words[last, 1]), metadata.labels[index]
            status = "present" if label == "Person" else STATUSES[statuses[first : last + 1].sum(0).argmax()]
            if any(map(str.isalnum, text[start:end])):
                spans.append(Span(start, end, label, status, round(probability, 3)))
        return spans
