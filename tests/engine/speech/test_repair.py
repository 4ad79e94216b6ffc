import numpy as np
import pytest

from engine.speech import error_detection
from engine.speech.language_spans import find_language_spans, find_longest_language
from engine.speech.language_vote import LanguageVote
from engine.speech.phrases import build_phrases
from engine.speech.recognizer import DecodingResult, RecognizedWord
from engine.speech.repair import repair_words
from engine.speech.vad import FRAME_SAMPLES, AudioFrames
from engine.speech.windows import Window

FRAMES_PER_WORD = 10
REFERENCE_WORDS = [f"word{index}" for index in range(40)]


def make_window(word_count):
    frame_count = word_count * FRAMES_PER_WORD
    frames = AudioFrames(
        np.ones((frame_count, FRAME_SAMPLES), "f4"),
        np.ones((frame_count, 1, FRAME_SAMPLES), "f4"),
        np.ones(frame_count, "f4"),
        frame_count * FRAME_SAMPLES,
    )
    return Window(frames, np.arange(frame_count), 60.0)


def make_words(words, start=0, frames_per_word=FRAMES_PER_WORD, confidence=0.9):
    return [
        RecognizedWord(f" {w}", start + i * frames_per_word, start + (i + 1) * frames_per_word, confidence)
        for i, w in enumerate(words)
    ]


def decode_reference(window):
    start_frame = int(window.frame_indices[0])
    inside = [
        w
        for w in make_words(REFERENCE_WORDS)
        if start_frame <= (w.start + w.end) / 2 < window.frame_indices[-1] + 1
    ]
    return DecodingResult(error_detection.shift_words(inside, -start_frame))


def get_confident_texts(words):
    return [word.normalized_text for word in words if not word.doubtful]


def test_repetition_loop_is_redecoded():
    looping = make_words(REFERENCE_WORDS[:20]) + make_words(
        ["and", "then"] * 30, start=200, frames_per_word=0.1
    )
    assert (
        get_confident_texts(repair_words(DecodingResult(looping), make_window(40), decode_reference))
        == REFERENCE_WORDS
    )


def test_persistent_loop_is_truncated_and_marked_doubtful():
    looping = DecodingResult(
        make_words(["so"]) + make_words(["and", "then"] * 30, start=10, frames_per_word=0.1)
    )
    words = repair_words(looping, make_window(6), lambda _: looping)
    assert get_confident_texts(words) == ["so", "and", "then"]
    assert 3 < len(words) < 25


def test_every_loop_in_window_is_marked_doubtful():
    looping = DecodingResult(make_words(["and", "then"] * 20 + ["so"] * 20, frames_per_word=0.1))
    assert get_confident_texts(repair_words(looping, make_window(6), lambda _: looping)) == [
        "and",
        "then",
        "so",
    ]


def test_real_repetition_is_kept():
    words = make_words(["No,"] * 8 + ["I", "can't."] * 3)
    assert (
        repair_words(DecodingResult(words), make_window(14), lambda _: pytest.fail("nothing is wrong"))
        == words
    )


@pytest.mark.parametrize(("first", "last"), [(0, 12), (15, 27), (28, 40), (35, 40), (0, 40)])
def test_dropped_speech_is_redecoded(first, last):
    reference = make_words(REFERENCE_WORDS)
    overlong = [
        RecognizedWord(w.text, first * FRAMES_PER_WORD, w.end, 0.9) for w in reference[last : last + 1]
    ]
    words = repair_words(
        DecodingResult(reference[:first] + overlong + reference[last + 1 :]),
        make_window(40),
        decode_reference,
    )
    assert get_confident_texts(words) == REFERENCE_WORDS
    assert [word.start for word in words] == sorted(word.start for word in words)


def test_gap_across_several_words_is_redecoded_as_one():
    reference = make_words(REFERENCE_WORDS)
    overlong = [
        RecognizedWord(" word24", 100, 190, 0.9),
        RecognizedWord(" word25", 190, 195, 0.9),
        RecognizedWord(" word26", 195, 270, 0.9),
    ]
    assert (
        get_confident_texts(
            repair_words(
                DecodingResult(reference[:10] + overlong + reference[27:]), make_window(40), decode_reference
            )
        )
        == REFERENCE_WORDS
    )


@pytest.mark.parametrize(("confidence", "is_redecoded"), [(0.02, True), (0.9, False)])
def test_short_gap_is_redecoded_only_before_low_confidence_word(confidence, is_redecoded):
    words = [RecognizedWord(" word3", 0, 40, confidence), *make_words(REFERENCE_WORDS)[4:]]
    assert (
        get_confident_texts(repair_words(DecodingResult(words), make_window(40), decode_reference))
        == REFERENCE_WORDS[0 if is_redecoded else 3 :]
    )


def test_sparse_transcript_is_mostly_dropped():
    assert error_detection.is_mostly_dropped(make_words(REFERENCE_WORDS[:8]), make_window(40))
    assert not error_detection.is_mostly_dropped(make_words(REFERENCE_WORDS[:30]), make_window(40))


def test_speech_misclassified_as_silence_is_redecoded():
    result = DecodingResult(make_words(["Mm-hmm."], confidence=0.1), no_speech_probability=0.9)
    assert get_confident_texts(repair_words(result, make_window(40), decode_reference)) == REFERENCE_WORDS


def test_low_confidence_recovery_is_discarded():
    words = make_words(REFERENCE_WORDS[:20])
    assert (
        repair_words(
            DecodingResult(words),
            make_window(40),
            lambda _: DecodingResult(make_words(REFERENCE_WORDS[20:], confidence=0.2)),
        )
        == words
    )


@pytest.mark.parametrize(
    ("confidence", "no_speech", "expected_flags"),
    [(0.1, 0.9, []), (0.4, 0.9, [True]), (0.1, 0, [True]), (0.9, 0.9, [False])],
)
def test_words_are_filtered_by_confidence_and_no_speech_probability(confidence, no_speech, expected_flags):
    words = repair_words(
        DecodingResult(make_words(["you"], confidence=confidence), no_speech),
        make_window(1),
        decode_reference,
    )
    assert [word.doubtful for word in words] == expected_flags


@pytest.mark.parametrize(
    ("sentence", "frames_per_word", "doubtful"),
    [
        ("Untertitel der Amara.org-Community", FRAMES_PER_WORD, True),
        ("Thanks for watching!", FRAMES_PER_WORD, True),
        ("Thanks for watching my children.", FRAMES_PER_WORD, False),
        ("Ich lese immer die Untertitel.", FRAMES_PER_WORD, False),
        ("There was no time to say all this.", 0.5, True),
    ],
)
def test_hallucination_is_marked_doubtful(sentence, frames_per_word, doubtful):
    [phrase] = build_phrases(
        make_words(sentence.split(), frames_per_word=frames_per_word), make_window(10), lambda *_: np.zeros(2)
    )
    assert (phrase.text, phrase.doubtful) == (sentence, doubtful)


def test_accent_or_short_window_does_not_change_language():
    vote = LanguageVote()
    assert vote.select_language({"cy": 0.7, "en": 0.25, "de": 0.05}, 25) == "en"
    vote.add("de", 100)
    assert vote.select_language({"en": 0.95, "de": 0.02}, 1) == "de"
    assert vote.select_language({"en": 0.95, "de": 0.02}, 25) == "en"
    assert vote.select_language({"fr": 0.99, "de": 0.001}, 25) == "fr"


def test_sentence_repeated_eight_times_is_written_eight_times():
    sentence = ["i", "cannot", "do", "this", "anymore"]

    def decode_first_repetition(_):
        return DecodingResult(make_words(sentence))

    words = repair_words(decode_first_repetition(None), make_window(40), decode_first_repetition)
    assert get_confident_texts(words) == sentence * 8


@pytest.mark.parametrize(
    ("german_frames", "expected_languages", "expected_longest"),
    [(range(200), ["de", "en"], "en"), (range(600, 800), ["en", "de"], "en"), (range(800), ["de"], "de")],
)
def test_window_is_split_where_its_language_changes(german_frames, expected_languages, expected_longest):
    window = make_window(80)
    for pause_frame in (200, 400, 600):
        window.frames.speech_probabilities[pause_frame - 4 : pause_frame + 5] = 0

    def detect_languages(start_frame, end_frame):
        return {"de": 0.6, "en": 0.4} if (start_frame + end_frame) // 2 in german_frames else {"en": 0.99}

    spans = find_language_spans(window, "de", detect_languages)
    assert [span.language for span in spans] == expected_languages
    assert {span.end_frame for span in spans} <= {200, 600, 800}
    assert find_longest_language(spans) == expected_longest
