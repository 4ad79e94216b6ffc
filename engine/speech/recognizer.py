"""One loaded Whisper model: language detection, decoding and word alignment of encoded windows."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens, merge_punctuations

from engine.core.device import Device
from engine.core.errors import UserError
from engine.speech.concurrency import ConcurrencyConfig
from engine.speech.encoders import (
    STEP_SAMPLES,
    EncodedWindow,
    FullEncoder,
    MergingEncoder,
    count_speech_steps,
    to_storage_view,
)
from engine.speech.segment import normalize_word
from engine.speech.state_merging import StateMatrix
from engine.speech.vad import FRAME_SAMPLES
from engine.speech.voice_features import WhisperVoiceExtractor, load_embedding_extractor
from models.whisper.layout import DEFAULT_BEAM_SIZE, read_layout

LEADING_PUNCTUATION, TRAILING_PUNCTUATION = "\"'“„¿([{-", "\"'.。,，!！?？:：”)]}、"
# Whisper imitates the style of its prompt. This one preserves punctuation, fillers and backchannels.
STYLE_PROMPTS = {"en": " Okay. Yeah, I, I mean, it was, like, fine. Mm-hmm."}
MIN_SUBSAMPLE_PROBABILITY = 0.9


@dataclass(frozen=True)
class RecognizedWord:
    """A word with its leading space and punctuation. `start` and `end` are frames of its window."""

    text: str
    start: float
    end: float
    confidence: float
    doubtful: bool = False

    @property
    def normalized_text(self) -> str:
        return normalize_word(self.text)


@dataclass(frozen=True)
class DecodingResult:
    words: list[RecognizedWord]
    no_speech_probability: float = 0.0


class Recognizer:
    def __init__(
        self, name: str, model_directory: Path, device: Device, concurrency: ConcurrencyConfig
    ) -> None:
        self.name = name
        layout = read_layout(model_directory)
        self._beam_size = layout.beam_size
        self._language_stride = layout.language_stride if device.kind == "cpu" else 1
        self.voice_extractor = load_embedding_extractor() or WhisperVoiceExtractor(name, model_directory)
        self.encoder: MergingEncoder | FullEncoder
        if device.kind == "cpu":
            thread_options = {
                "cpu_threads": concurrency.decoder_thread_count,
                "num_workers": concurrency.worker_count,
            }
            self._whisper = WhisperModel(
                str(model_directory / "decoder"), "cpu", compute_type="int8", **thread_options
            )
            self.encoder = MergingEncoder(model_directory, self._whisper)
        else:
            has_float16 = "float16" in ctranslate2.get_supported_compute_types(device.kind, device.index)
            gpu_options = {"device_index": device.index, "compute_type": "float16" if has_float16 else "int8"}
            self._whisper = WhisperModel(
                str(model_directory), device.kind, num_workers=concurrency.worker_count, **gpu_options
            )
            voice_encoder = (
                ctranslate2.models.Whisper(str(model_directory / "voice"), device.kind, **gpu_options)
                if isinstance(self.voice_extractor, WhisperVoiceExtractor)
                else None
            )
            self.encoder = FullEncoder(self._whisper, voice_encoder, concurrency.host_thread_count)
        self._suppressed_tokens = get_suppressed_tokens(self._create_tokenizer("en"), [-1])

    def validate_language(self, language: str) -> None:
        if language not in self._whisper.supported_languages:
            raise UserError(
                "Whisper {name} has no language {language!r}. Choose another model.",
                name=self.name,
                language=language,
            )

    def fits_in_prompt(self, vocabulary: str) -> bool:
        return bool(
            len(self._create_tokenizer("en").encode(f" {vocabulary}")) < self._whisper.max_length // 2
        )

    def detect_languages(self, batch: list[EncodedWindow]) -> list[dict[str, float]]:
        """Read a subsample of the states where the model allows it, and all if that leaves doubt."""
        states = [encoded.final_layer.states for encoded in batch]
        results = self._detect_from_states([matrix[:: self._language_stride] for matrix in states])
        return [
            self._detect_from_states([matrix])[0]
            if self._language_stride > 1 and max(result.values()) < MIN_SUBSAMPLE_PROBABILITY
            else result
            for matrix, result in zip(states, results, strict=True)
        ]

    def detect_range_languages(
        self, encoded: EncodedWindow, start_frame: int, end_frame: int
    ) -> dict[str, float]:
        """Return the probabilities for a range of the window, which is followed by the window's padding."""
        frames = np.array([start_frame, end_frame, len(encoded.window.frames)])
        start, end, padding = np.searchsorted(
            encoded.final_layer.edges, frames * FRAME_SAMPLES // STEP_SAMPLES
        )
        states = encoded.final_layer.states
        return self._detect_from_states([np.concatenate([states[start:end], states[padding:]])])[0]

    def decode(
        self, batch: list[EncodedWindow], languages: list[str], vocabulary: str | None
    ) -> list[DecodingResult]:
        """Decode `batch`. `vocabulary=None` retries with timestamps and no prompt, which skips less."""
        indices_by_group = defaultdict(list)  # one call takes one language and one state count
        for index, (encoded, language) in enumerate(zip(batch, languages, strict=True)):
            indices_by_group[language, len(encoded.final_layer.states)].append(index)
        results: dict[int, DecodingResult] = {}
        for (language, _state_count), indices in indices_by_group.items():
            batch_results = self._decode_batch(
                [batch[index] for index in indices], self._create_tokenizer(language), vocabulary
            )
            results.update(zip(indices, batch_results, strict=True))
        return [results[index] for index in range(len(batch))]

    def _detect_from_states(self, batch: list[StateMatrix]) -> list[dict[str, float]]:
        if not self._whisper.model.is_multilingual:
            return [{"en": 1.0}] * len(batch)
        return [
            {token[2:-2]: probability for token, probability in token_probabilities}
            for token_probabilities in self._whisper.model.detect_language(to_storage_view(batch))
        ]

    def _decode_batch(
        self, batch: list[EncodedWindow], tokenizer: Tokenizer, vocabulary: str | None
    ) -> list[DecodingResult]:
        states = to_storage_view([encoded.final_layer.states for encoded in batch])
        is_retry = vocabulary is None
        style_tokens = [] if is_retry else tokenizer.encode(STYLE_PROMPTS.get(tokenizer.language_code, ""))
        prompt = self._whisper.get_prompt(
            tokenizer, style_tokens, without_timestamps=not is_retry, hotwords=vocabulary
        )
        results = self._whisper.model.generate(
            states,
            [prompt] * len(batch),
            beam_size=DEFAULT_BEAM_SIZE if tokenizer.language_code == "en" else self._beam_size,
            suppress_tokens=self._suppressed_tokens,
            return_no_speech_prob=True,
        )
        tokens = [[token for token in result.sequences_ids[0] if token < tokenizer.eot] for result in results]
        nonempty_tokens = [row or tokenizer.encode(".") for row in tokens]  # an empty row cannot be aligned
        aligned = self._align_words(batch, states, tokenizer, nonempty_tokens)
        return [
            DecodingResult(_convert_alignment(words, encoded) if row else [], result.no_speech_prob)
            for row, words, encoded, result in zip(tokens, aligned, batch, results, strict=True)
        ]

    def _align_words(
        self,
        batch: list[EncodedWindow],
        states: ctranslate2.StorageView,
        tokenizer: Tokenizer,
        tokens: list[list[int]],
    ) -> list[list[dict[str, Any]]]:
        """On a CPU, align one window at a time: a padded batch takes a third longer."""
        align = partial(self._whisper.find_alignment, tokenizer)
        frame_counts = [2 * _count_unpadded_states(encoded) for encoded in batch]
        if isinstance(self.encoder, FullEncoder):
            return list(align(tokens, states, frame_counts))
        return [
            align([row], to_storage_view([encoded.final_layer.states]), frame_count, median_filter_width=3)[0]
            for row, encoded, frame_count in zip(tokens, batch, frame_counts, strict=True)
        ]

    def _create_tokenizer(self, language: str) -> Tokenizer:
        return Tokenizer(
            self._whisper.hf_tokenizer, self._whisper.model.is_multilingual, "transcribe", language
        )


def _count_unpadded_states(encoded: EncodedWindow) -> int:
    return max(4, int(np.searchsorted(encoded.final_layer.edges, count_speech_steps(encoded.window))))


def _convert_alignment(aligned: list[dict[str, Any]], encoded: EncodedWindow) -> list[RecognizedWord]:
    def to_frame_position(seconds: float) -> float:
        """Convert a faster-whisper time, which assumes 20 ms per state, to frames of the window."""
        return float(encoded.final_layer.edges[round(seconds * 50)]) * STEP_SAMPLES / FRAME_SAMPLES

    merge_punctuations(aligned, LEADING_PUNCTUATION, TRAILING_PUNCTUATION)
    words: list[RecognizedWord] = []
    for word in aligned:
        if word["word"].strip():
            words.append(
                RecognizedWord(
                    word["word"],
                    to_frame_position(word["start"]),
                    to_frame_position(word["end"]),
                    float(word["probability"]),
                )
            )
    return words
