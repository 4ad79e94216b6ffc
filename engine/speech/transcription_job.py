"""The encode and decode stages of one recording's transcription. The scheduler calls them concurrently."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from engine.core.device import Device
from engine.core.formatting import format_timestamp
from engine.core.messages import UserMessage
from engine.core.options import AnalysisOptions
from engine.speech import error_detection
from engine.speech.concurrency import AdaptiveBatcher, ConcurrencyConfig, map_in_threads
from engine.speech.encoders import EncodedWindow
from engine.speech.language_spans import LanguageSpan, find_language_spans, find_longest_language
from engine.speech.language_vote import LanguageVote
from engine.speech.phrases import build_phrases
from engine.speech.recognizer import DecodingResult, RecognizedWord, Recognizer
from engine.speech.repair import redecode_range, repair_words
from engine.speech.segment import TranscribedSegment
from engine.speech.windows import FRAME_SECONDS, Window
from models import whisper

MIN_REPORTED_GAP_SECONDS = 8.0  # of speech without words
VOCABULARY_TRUNCATED_WARNING = UserMessage(
    "The vocabulary is too long for the speech model: only about its first 50 entries guided recognition."
)


class InferenceContext(Protocol):
    device: Device
    concurrency: ConcurrencyConfig
    batcher: AdaptiveBatcher

    def load_recognizer(self, name: str) -> Recognizer: ...


@dataclass(frozen=True)
class DecoderInput:
    encoded: EncodedWindow
    recognizer: Recognizer
    language: str
    language_spans: Sequence[LanguageSpan] = ()


class TranscriptionJob:
    def __init__(
        self,
        context: InferenceContext,
        options: AnalysisOptions,
        completed_segments: Sequence[TranscribedSegment],
    ) -> None:
        self._context, self._options = context, options
        self._vocabulary = ", ".join(options.vocabulary) + "." if options.vocabulary else ""
        self._detected_vote = LanguageVote()  # updated on encoding; selects the model
        self._transcribed_vote = LanguageVote()  # updated in order, from transcribed segments
        for segment in completed_segments:
            self.update_language_vote(segment)
        if language := self._transcribed_vote.leading_language:
            self._detected_vote.add(language, completed_segments[-1].end / 2)

    def encode(self, windows: list[Window]) -> list[DecoderInput | Window]:
        """Encode `windows`. A window without speech is returned unchanged."""
        speech_windows = [window for window in windows if len(window.frames)]
        decoder_inputs = iter(
            self._prepare_decoder_inputs(
                speech_windows, self._select_recognizer(self._detected_vote.leading_language)
            )
            if speech_windows
            else ()
        )
        return [next(decoder_inputs) if len(window.frames) else window for window in windows]

    def decode(self, items: list[DecoderInput | Window]) -> list[TranscribedSegment]:
        by_recognizer = defaultdict(list)
        for item in items:
            if isinstance(item, DecoderInput):
                by_recognizer[item.recognizer].append(item)
        results = {
            recognizer: iter(self._context.batcher.run(self._decode_batch, batch))
            for recognizer, batch in by_recognizer.items()
        }
        decoded = [(item, next(results[item.recognizer])) for item in items if isinstance(item, DecoderInput)]
        segments = iter(
            map_in_threads(
                lambda pair: self._build_segment(*pair), decoded, self._context.concurrency.host_thread_count
            )
        )
        return [
            next(segments) if isinstance(item, DecoderInput) else TranscribedSegment(end=item.end)
            for item in items
        ]

    def update_language_vote(self, segment: TranscribedSegment) -> TranscribedSegment:
        """Add `segment` to the language vote and return it with the session's language so far."""
        if segment.spoken_language and segment.phrases:
            self._transcribed_vote.add(
                segment.spoken_language, sum(p.end - p.start for p in segment.phrases if not p.doubtful)
            )
        return replace(segment, language=self._options.language or self._transcribed_vote.leading_language)

    def _select_recognizer(self, language: str | None) -> Recognizer:
        is_cuda = self._context.device.kind == "cuda"
        recognizer = self._context.load_recognizer(
            self._options.asr or whisper.get_default_model(is_cuda, self._options.language or language)
        )
        recognizer.validate_language(self._options.language or "en")
        return recognizer

    def _encode_windows(self, windows: list[Window], recognizer: Recognizer) -> list[EncodedWindow]:
        concurrency = self._context.concurrency
        thread_count = (
            concurrency.core_count if windows[0].is_only_window else concurrency.encoder_thread_count
        )
        return self._context.batcher.run(
            partial(recognizer.encoder.encode, thread_count=thread_count), windows
        )

    def _detect_languages(self, batch: list[EncodedWindow], recognizer: Recognizer) -> list[dict[str, float]]:
        if self._options.language:
            return [{self._options.language: 1.0}] * len(batch)
        return self._context.batcher.run(recognizer.detect_languages, batch)

    def _find_language_spans(
        self, encoded: EncodedWindow, probabilities: dict[str, float], recognizer: Recognizer
    ) -> list[LanguageSpan]:
        language = self._detected_vote.select_language(probabilities, encoded.window.seconds)
        if self._options.language or language == "en" or self._detected_vote.is_settled_on(language):
            return [LanguageSpan(0, len(encoded.window.frames), language)]
        return find_language_spans(
            encoded.window, language, partial(recognizer.detect_range_languages, encoded)
        )

    def _prepare_decoder_inputs(self, windows: list[Window], recognizer: Recognizer) -> list[DecoderInput]:
        decoder_inputs = []
        batch = self._encode_windows(windows, recognizer)
        for encoded, probabilities in zip(batch, self._detect_languages(batch, recognizer), strict=True):
            spans = self._find_language_spans(encoded, probabilities, recognizer)
            language = find_longest_language(spans)
            self._detected_vote.add(language, encoded.window.seconds)
            # Load another model only if the session's language changes.
            should_switch = (
                language == self._detected_vote.leading_language
                and (preferred := self._select_recognizer(language)) is not recognizer
            )
            if should_switch:
                [encoded] = self._encode_windows([encoded.window], preferred)
            decoder_inputs.append(
                DecoderInput(encoded, preferred if should_switch else recognizer, language, spans)
            )
        return decoder_inputs

    def _decode_batch(self, batch: list[DecoderInput]) -> list[DecodingResult]:
        return batch[0].recognizer.decode(
            [p.encoded for p in batch], [p.language for p in batch], self._vocabulary
        )

    def _redecode_window(self, recognizer: Recognizer, window: Window) -> DecodingResult:
        """Decode `window` without the prompt, which may have caused the error."""
        batch = self._encode_windows([window], recognizer)
        [probabilities] = self._detect_languages(batch, recognizer)
        language = self._detected_vote.select_language(probabilities, window.seconds)
        return recognizer.decode(batch, [language], None)[0]

    def _repair_words(self, item: DecoderInput, result: DecodingResult) -> list[RecognizedWord]:
        window, decode_window = item.encoded.window, partial(self._redecode_window, item.recognizer)
        if len(item.language_spans) > 1:  # decoded as one, the other language would be translated
            return [
                word
                for span in item.language_spans
                for word in redecode_range(window, span.start_frame, span.end_frame, decode_window)
            ]
        if error_detection.is_mostly_dropped(result.words, window):  # the prompt can cause dropped speech
            result = item.recognizer.decode([item.encoded], [item.language], None)[0]
        return repair_words(result, window, decode_window)

    def _build_segment(self, item: DecoderInput, result: DecodingResult) -> TranscribedSegment:
        window, extractor = item.encoded.window, item.recognizer.voice_extractor
        words = self._repair_words(item, result)
        return TranscribedSegment(
            end=window.end,
            phrases=tuple(build_phrases(words, window, partial(extractor.extract_features, item.encoded))),
            spoken_language=item.language,
            model=item.recognizer.name,
            voice_model=extractor.name,
            warnings=_format_gap_warnings(words, window)
            + (() if item.recognizer.fits_in_prompt(self._vocabulary) else (VOCABULARY_TRUNCATED_WARNING,)),
        )


def _format_gap_warnings(words: list[RecognizedWord], window: Window) -> tuple[UserMessage, ...]:
    return tuple(
        UserMessage(
            "What sounds like speech from {start} to {end} could not be made out.",
            start=format_timestamp(window.frame_indices[gap.start_frame] * FRAME_SECONDS),
            end=format_timestamp(window.frame_indices[gap.end_frame - 1] * FRAME_SECONDS),
        )
        for gap in error_detection.find_dropped_speech(words, window)
        if gap.seconds > MIN_REPORTED_GAP_SECONDS
    )
