"""TherapyBERT NER's layout: an encoder, a linear layer and a CRF that tags every subword."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torchcrf import CRF
from transformers import AutoConfig, AutoModel

from models.entities.crf import Crf
from models.entities.tags import ENTITY_LABELS, Span, find_word_offsets, get_illegal_transitions
from models.errors import ModelError
from models.published.layouts import TaggerMetadata, read_json
from models.published.windows import WindowedEncoder, WindowOutput
from models.text.pretrained import LOCAL_ONLY_OPTIONS, load_tokenizer, validate_vocabulary_size

WINDOW_TOKENS = 512
MIN_CONFIDENCE = 0.01


class TherapyBertNetwork(nn.Module):
    """Attribute names match the checkpoint's tensor keys."""

    def __init__(self, backbone: Path, tag_count: int) -> None:
        super().__init__()
        config = AutoConfig.from_pretrained(backbone, **LOCAL_ONLY_OPTIONS)
        self.bert = AutoModel.from_config(
            config, attn_implementation="eager", dtype=torch.float32, trust_remote_code=False
        )
        self.classifier = nn.Linear(config.hidden_size, tag_count)
        self.crf = CRF(tag_count, batch_first=True)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        emissions: Tensor = self.classifier(self.bert(input_ids=ids, attention_mask=mask).last_hidden_state)
        return emissions


def get_tag_order(metadata: TaggerMetadata) -> tuple[list[str], list[int]]:
    """Return the checkpoint's labels, and its index for each tag of the IOB scheme in `entities.tags`."""
    tag_indices = {tag: index for index, tag in metadata.id2label.items()}
    labels = [label for label in ENTITY_LABELS if f"B-{label}" in tag_indices]
    iob_tags = ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]
    if (
        not labels
        or set(iob_tags) != set(tag_indices)
        or sorted(tag_indices.values()) != list(range(metadata.num_labels))
    ):
        raise ModelError(
            "model_meta.json must number O, and B- and I- tags among: {names}.",
            names=", ".join(ENTITY_LABELS),
        )
    return labels, [tag_indices[tag] for tag in iob_tags]


class TherapyBert:
    def __init__(self, directory: Path, tokenizer_directory: Path, device: str) -> None:
        metadata = read_json(directory / "model_meta.json", TaggerMetadata)
        self.labels, self.tag_order = get_tag_order(metadata)
        network = TherapyBertNetwork(directory / "backbone", metadata.num_labels)
        network.load_state_dict(load_file(directory / "model.safetensors"))
        self.viterbi = self._reorder_crf(network.crf)
        scores = self.viterbi.start_transitions, self.viterbi.transitions, self.viterbi.end_transitions
        self.crf = Crf(*(parameter.numpy() for parameter in scores))
        tokenizer = load_tokenizer(tokenizer_directory)
        validate_vocabulary_size(tokenizer, network.bert)
        window_tokens = min(WINDOW_TOKENS, network.bert.config.max_position_embeddings)
        self.windowed_encoder = WindowedEncoder(tokenizer, network.eval().to(device), window_tokens, device)

    def tag(self, texts: Sequence[str]) -> list[list[Span]]:
        outputs_by_text = zip(texts, self.windowed_encoder.encode(texts), strict=True)
        return [
            align_spans_to_words(text, self._decode_subword_spans(window_outputs))
            for text, window_outputs in outputs_by_text
        ]

    def _reorder_crf(self, source_crf: CRF) -> CRF:
        crf, order = CRF(len(self.tag_order), batch_first=True).requires_grad_(False), self.tag_order
        illegal_starts, illegal_transitions = map(torch.from_numpy, get_illegal_transitions(len(self.labels)))
        crf.start_transitions.copy_(
            source_crf.start_transitions.data[order].masked_fill(illegal_starts, -torch.inf)
        )
        crf.transitions.copy_(
            source_crf.transitions.data[order][:, order].masked_fill(illegal_transitions, -torch.inf)
        )
        crf.end_transitions.copy_(source_crf.end_transitions.data[order])
        return crf

    def _decode_subword_spans(self, window_outputs: list[WindowOutput]) -> Iterator[Span]:
        """Yield the spans of the Viterbi path, as the original model does, with their probabilities."""
        start_emissions, end_emissions = (
            window_outputs[0].output[:1],
            window_outputs[-1].output[window_outputs[-1].chunk.keep.stop][None],
        )
        emissions = np.concatenate(
            [
                start_emissions,
                *(window_output.output[window_output.chunk.keep] for window_output in window_outputs),
                end_emissions,
            ]
        )[:, self.tag_order]
        offsets = np.concatenate(
            [p.offsets[p.chunk.keep.start - 1 : p.chunk.keep.stop - 1] for p in window_outputs]
        )
        probabilities = {
            (first, last, label): p
            for first, last, label, p in self.crf.iter_candidate_spans(emissions, MIN_CONFIDENCE)
        }
        (path,) = self.viterbi.decode(torch.from_numpy(emissions)[None], torch.ones(1, len(emissions)).bool())
        for first, last, label in iter_path_spans(path):
            if len(covered := offsets[max(first - 1, 0) : last]):
                confidence = round(probabilities.get((first, last, label), MIN_CONFIDENCE), 3)
                yield Span(int(covered[0, 0]), int(covered[-1, 1]), self.labels[label], confidence=confidence)


def iter_path_spans(path: list[int]) -> Iterator[tuple[int, int, int]]:
    for first, tag in enumerate(path):
        if tag % 2:
            last = first
            while last + 1 < len(path) and path[last + 1] == tag + 1:
                last += 1
            yield first, last, tag // 2


def align_spans_to_words(text: str, spans: Iterator[Span]) -> list[Span]:
    """Expand each span to word boundaries. A word that two spans share goes to the earlier one."""
    words, next_free_word, aligned_spans = find_word_offsets(text), 0, []
    for span in spans:
        first = max(next_free_word, int(np.searchsorted(words[:, 1], span.start, side="right")))
        stop = int(np.searchsorted(words[:, 0], span.end))
        if first < stop and any(map(str.isalnum, text[words[first, 0] : words[stop - 1, 1]])):
            aligned_spans.append(span._replace(start=int(words[first, 0]), end=int(words[stop - 1, 1])))
            next_free_word = stop
    return aligned_spans
