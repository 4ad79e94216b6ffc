"""Scores an analysis against a recording's reference turns."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import Any

import jiwer

from engine.core.session import Utterance

FILLERS = {"äh", "ähm", "hm", "mhm"}


@dataclass(frozen=True)
class Reference:
    """A recording's sidecar JSON: `lang`, and `turns` with `text`, `speaker` and an optional `role`."""

    language: str
    turns: list[tuple[str, str]]  # the text, and its role if known, or else its speaker
    has_roles: bool

    @staticmethod
    def load_for_recording(recording: Path) -> Reference:
        document = json.loads(recording.with_suffix(".json").read_text("utf-8"))
        turns = [
            (t["text"], t.get("role", t["speaker"]).replace("doctor", "therapist")) for t in document["turns"]
        ]
        return Reference(document["lang"], turns, "role" in document["turns"][0])


def list_recordings(directory: Path) -> list[Path]:
    return sorted(path for path in directory.iterdir() if path.suffix != ".json")


@cache
def _load_english_normalizer() -> Any:
    from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

    return EnglishTextNormalizer({"ok": "okay"})


def tokenize_words(text: str, language: str) -> list[str]:
    if language == "en":
        return list(_load_english_normalizer()(text).split())
    return [word for word in re.findall(r"\w+", text.casefold()) if word not in FILLERS]


def align_words[Tag](
    reference: Reference, hypothesis: Iterable[tuple[str, Tag]]
) -> tuple[int, int, list[tuple[str, Tag]]]:
    """Return the error count, the reference word count and (speaker, tag) for each aligned word."""
    reference_words = [
        (word, speaker)
        for text, speaker in reference.turns
        for word in tokenize_words(text, reference.language)
    ]
    hypothesis_words = [
        (word, tag) for text, tag in hypothesis for word in tokenize_words(text, reference.language)
    ]
    result = jiwer.process_words(
        " ".join(word for word, _ in reference_words), " ".join(word for word, _ in hypothesis_words)
    )
    pairs = [
        (reference_words[chunk.ref_start_idx + offset][1], hypothesis_words[chunk.hyp_start_idx + offset][1])
        for chunk in result.alignments[0]
        if chunk.type in ("equal", "substitute")
        for offset in range(chunk.ref_end_idx - chunk.ref_start_idx)
    ]
    return result.substitutions + result.deletions + result.insertions, len(reference_words), pairs


def count_errors(reference: Reference, utterances: Sequence[Utterance]) -> Counter[str]:
    """Count word and speaker errors. Without reference roles, use the best one-to-one speaker mapping."""
    hypothesis = [(u.text, u.role if reference.has_roles else u.speaker) for u in utterances]
    errors, word_count, pairs = align_words(reference, hypothesis)
    counts = Counter(pairs)
    speakers = sorted({speaker for speaker, _ in pairs})
    labels = [*{label for _, label in pairs}, *[None] * len(speakers)][: max(len(speakers), len(counts))]
    matchings = (
        [speakers] if reference.has_roles or len(speakers) > 6 else permutations(labels, len(speakers))
    )
    correct_count = max(
        sum(counts[pair] for pair in zip(speakers, matching, strict=True)) for matching in matchings
    )
    return Counter(
        errors=errors, words=word_count, aligned=len(pairs), speaker_errors=len(pairs) - correct_count
    )
