"""Decodes faulty parts of a window again, and marks the words that remain doubtful."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from engine.speech import error_detection
from engine.speech.recognizer import DecodingResult, RecognizedWord
from engine.speech.windows import FRAME_SECONDS, Window

DecodeWindow = Callable[[Window], DecodingResult]

MIN_SPLIT_SECONDS = 4.0
MAX_RETRY_DEPTH = 2  # so no audio is decoded more than three times, unless a sentence is repeated
MIN_REPEATED_FRACTION = 0.7  # of a result's words
MIN_RECOVERED_CONFIDENCE = 0.55  # mean over the words recovered from a gap
NO_SPEECH_THRESHOLD = 0.6
LOW_CONFIDENCE, VERY_LOW_CONFIDENCE = 0.5, 0.3  # means over a window


def repair_words(
    result: DecodingResult, window: Window, decode_window: DecodeWindow, retries_left: int = MAX_RETRY_DEPTH
) -> list[RecognizedWord]:
    words = _filter_by_confidence(result)
    is_all_dropped = all(word.doubtful for word in words) and error_detection.find_dropped_speech([], window)
    if (
        retries_left
        and window.seconds > MIN_SPLIT_SECONDS
        and (is_all_dropped or error_detection.find_repetition_loop(words))
    ):
        split_frame = window.find_split_frame(len(window.frames) // 3, 2 * len(window.frames) // 3)
        halves = ((0, split_frame), (split_frame, len(window.frames)))
        return [
            word for half in halves for word in redecode_range(window, *half, decode_window, retries_left)
        ]
    words = _truncate_loops(words)
    for gap in reversed(error_detection.find_dropped_speech(words, window) if retries_left else []):
        # The words aligned over the gap may lie anywhere in it, so they are decoded again too.
        before, overlong, after = (
            words[: gap.word_slice.start],
            words[gap.word_slice],
            words[gap.word_slice.stop :],
        )
        is_shorter = gap.end_frame - gap.start_frame < len(window.frames) - 1 / FRAME_SECONDS
        if is_shorter or retries_left == MAX_RETRY_DEPTH:
            recovered = redecode_range(
                window,
                gap.start_frame,
                gap.end_frame,
                decode_window,
                retries_left,
                words if is_shorter else (),
            )
            is_confident = error_detection.compute_mean_confidence(
                recovered
            ) > MIN_RECOVERED_CONFIDENCE and not any(word.doubtful for word in recovered)
            if is_confident and len(recovered) > len(overlong) + 1:
                words = before + _merge_recovered_words(before, recovered, overlong, after) + after
    return words


def _filter_by_confidence(result: DecodingResult) -> list[RecognizedWord]:
    confidence, is_silent = (
        error_detection.compute_mean_confidence(result.words),
        result.no_speech_probability > NO_SPEECH_THRESHOLD,
    )
    if is_silent and confidence < VERY_LOW_CONFIDENCE:
        return []
    return (
        _mark_doubtful(result.words)
        if confidence < (LOW_CONFIDENCE if is_silent else VERY_LOW_CONFIDENCE)
        else result.words
    )


def _truncate_loops(words: list[RecognizedWord]) -> list[RecognizedWord]:
    if not (loop_range := error_detection.find_repetition_loop(words)):
        return words
    start, end = loop_range
    return (
        words[:start]
        + _mark_doubtful(words[start:end][: error_detection.MAX_NGRAM_WORDS])
        + _truncate_loops(words[end:])
    )


def redecode_range(
    window: Window,
    start_frame: int,
    end_frame: int,
    decode_window: DecodeWindow,
    retries_left: int = MAX_RETRY_DEPTH,
    known_words: Sequence[RecognizedWord] = (),
) -> list[RecognizedWord]:
    """Decode and repair a range. A result that repeats `known_words` uses up no retry.

    Whisper writes a repeated sentence once, so each attempt recovers only one more repetition.
    """
    subwindow = window.slice_frames(start_frame, end_frame)
    result = decode_window(subwindow)
    known_texts = {word.normalized_text for word in known_words}
    repeated_count = sum(word.normalized_text in known_texts for word in result.words)
    is_repetition = repeated_count > MIN_REPEATED_FRACTION * len(result.words)
    return error_detection.shift_words(
        repair_words(result, subwindow, decode_window, retries_left - (not is_repetition)), start_frame
    )


def _merge_recovered_words(
    before: list[RecognizedWord],
    recovered: list[RecognizedWord],
    overlong: list[RecognizedWord],
    after: list[RecognizedWord],
) -> list[RecognizedWord]:
    """Return the words for a gap, without duplicates that imprecise timestamps cause at its boundaries."""
    boundary_words = {
        word.normalized_text for word in recovered[: len(overlong) + 2] + recovered[-len(overlong) - 2 :]
    }
    if before and before[-1].normalized_text == recovered[0].normalized_text:
        recovered = recovered[1:]
    if after and after[0].normalized_text == recovered[-1].normalized_text:
        recovered = recovered[:-1]
    kept = [
        word
        for word in overlong
        if word.normalized_text not in boundary_words
        and word.confidence > error_detection.LOW_WORD_CONFIDENCE
    ]
    return recovered + [
        replace(word, start=recovered[-1].end, end=max(word.end, recovered[-1].end)) for word in kept
    ]


def _mark_doubtful(words: list[RecognizedWord]) -> list[RecognizedWord]:
    return [replace(word, doubtful=True) for word in words]
