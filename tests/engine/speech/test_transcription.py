"""With whisper-tiny, which makes a few errors even on the demo's clear voices."""

import time
import tracemalloc
from itertools import chain, pairwise, repeat

import msgspec
import numpy as np
import pytest

from engine.audio import SAMPLE_RATE
from engine.core.device import Device
from engine.core.options import AnalysisOptions
from engine.diarization.assignment import assign_speakers
from engine.speech.segment import TranscribedSegment
from engine.speech.transcription import Transcriber
from engine.speech.vad import detect_speech
from engine.speech.windows import pack_windows
from tests.support.paths import GERMAN_RECORDING
from tests.support.sample_audio import (
    DEMO_TURNS,
    compute_word_error_rate,
    extract_turns,
    load_audio,
    make_noise,
    make_silence,
    split_into_blocks,
)


@pytest.fixture(scope="module")
def transcriber():
    return Transcriber(Device("cpu"))


@pytest.fixture(scope="module")
def transcribe(transcriber):
    def transcribe(audio, completed_segments=(), **options):
        return list(
            transcriber.transcribe(
                split_into_blocks(audio), AnalysisOptions(asr="tiny", **options), completed_segments
            )
        )

    return transcribe


@pytest.fixture(scope="module")
def demo_segments(transcribe):
    return transcribe(load_audio())


def join_text(segments):
    return " ".join(segment.text for segment in segments)


def list_phrases(segments):
    return [phrase for segment in segments for phrase in segment.phrases]


def predict_uniform(texts):
    return [0.5] * len(texts)


def test_demo_is_transcribed_with_correct_timestamps(demo_segments):
    assert (
        compute_word_error_rate(" ".join(turn["text"] for turn in DEMO_TURNS), join_text(demo_segments)) < 0.1
    )
    assert (demo_segments[-1].language, demo_segments[-1].end) == ("en", load_audio().shape[1] / SAMPLE_RATE)
    assert not any(segment.warnings for segment in demo_segments)
    for phrase in list_phrases(demo_segments):
        assert any(
            turn["start"] - 0.3 <= phrase.start < phrase.end <= turn["end"] + 0.3 for turn in DEMO_TURNS
        )
        assert "".join(phrase.text[w.first : w.last] for w in phrase.words) == phrase.text.replace(" ", "")
        assert not phrase.doubtful


def test_voice_features_alone_separate_demo_speakers(demo_segments):
    utterances, *_ = assign_speakers(demo_segments, predict_uniform, None)
    pairs = {(u.speaker, next(t["role"] for t in DEMO_TURNS if t["end"] > u.start)) for u in utterances}
    assert len(pairs) == len(dict(pairs)) == 2


@pytest.mark.parametrize("turn_indices", [(1, 3, 5, 7, 9), (0, 2, 4, 6, 8)])
def test_single_speaker_is_not_split(transcribe, turn_indices):
    utterances, *_ = assign_speakers(transcribe(extract_turns(*turn_indices)[0]), predict_uniform, None)
    assert len({utterance.speaker for utterance in utterances}) == 1


def test_same_voice_on_separate_channels_is_two_speakers(transcribe):
    first, second = extract_turns(1)[0], extract_turns(7)[0]
    audio = np.block([[first, second // 20], [first // 20, second]])
    utterances, *_ = assign_speakers(transcribe(audio), predict_uniform, None)
    assert len({(u.speaker, u.start < first.shape[1] / SAMPLE_RATE) for u in utterances}) == 2
    assert utterances[0].speaker != utterances[-1].speaker


def test_transcription_resumes_after_completed_segments(transcribe, demo_segments):
    checkpoint = msgspec.msgpack.decode(
        msgspec.msgpack.encode(demo_segments[:1]), type=list[TranscribedSegment]
    )
    resumed_segments = transcribe(load_audio(), checkpoint)
    assert compute_word_error_rate(join_text(demo_segments[1:]), join_text(resumed_segments)) < 0.1
    assert list_phrases(resumed_segments)[0].start == pytest.approx(
        list_phrases(demo_segments[1:])[0].start, abs=0.3
    )
    assert resumed_segments[-1].end == demo_segments[-1].end
    assert not list_phrases(transcribe(load_audio(), demo_segments))


@pytest.mark.parametrize(
    "distort",
    [
        lambda audio: np.vstack([audio, -audio]),
        lambda audio: np.vstack([audio * 0, audio]),
        lambda audio: audio // 100,
        lambda audio: audio // 4 + 8000,
    ],
    ids=["inverted", "dead channel", "quiet", "offset"],
)
def test_channel_and_level_faults_lose_no_words(transcribe, distort):
    audio, expected_text = extract_turns(2, 6)
    assert compute_word_error_rate(expected_text, join_text(transcribe(distort(audio)))) < 0.15


def test_vad_detects_quiet_voice_after_loud_voice():
    loud, quiet = extract_turns(1)[0], extract_turns(2)[0] // 60
    speech = np.concatenate(
        [
            frames.speech_probabilities
            for frames in detect_speech(
                [np.hstack([loud, quiet]) + make_noise(20, 3)[:, : loud.size + quiet.size]]
            )
        ]
    )
    assert (speech[loud.size // 512 :] > 0.6).mean() > 0.6


def test_long_pause_preserves_timestamps_and_no_word_spans_it(transcribe):
    audio, _ = extract_turns(2)
    duration = audio.shape[1] / SAMPLE_RATE
    words = [
        w
        for p in list_phrases(transcribe(np.hstack([make_silence(200), audio, make_silence(20), audio])))
        for w in p.words
    ]
    assert words[0].start == pytest.approx(200.3, abs=0.3)
    assert max(word.end - word.start for word in words) < 1.5
    [after] = [later for earlier, later in pairwise(words) if later.start - earlier.end > 19]
    assert after.start == pytest.approx(220.3 + duration, abs=0.3)


def test_noise_yields_empty_segments_for_progress(transcribe):
    segments = transcribe(make_noise(130))
    assert not list_phrases(segments)
    assert len(segments) > 2
    assert segments[-1].end == 130


def test_memory_does_not_grow_with_length():
    def measure_peak_memory(minutes):
        tracemalloc.start()
        for _ in pack_windows(
            detect_speech(chain([extract_turns(2)[0]], repeat(make_silence(1), minutes * 60)))
        ):
            pass
        result = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return result

    assert measure_peak_memory(2) * 1.2 > measure_peak_memory(20)


def test_foreign_opening_is_not_translated_and_loses_language_vote(transcribe):
    segments = transcribe(np.hstack([load_audio(GERMAN_RECORDING), make_silence(61), extract_turns(3, 5)[0]]))
    assert (segments[0].spoken_language, segments[-1].language) == ("de", "en")
    assert "ich" in segments[0].text.lower().split()
    assert "divorce" in join_text(segments)


def test_vocabulary_determines_spelling(transcribe):
    audio, _ = extract_turns(7)
    assert "Annah" not in join_text(transcribe(audio))
    assert "Annah" in join_text(transcribe(audio, vocabulary=("my sister Annah",)))


def test_segments_are_yielded_before_live_source_ends(transcriber):
    def stream_live_audio():
        yield load_audio()
        for _ in range(50):
            time.sleep(0.5)
            yield make_silence(1.1)
        pytest.fail("no text came before the recording ended")

    segments = transcriber.transcribe(stream_live_audio(), AnalysisOptions(asr="tiny"))
    assert "week" in next(segments).text
    segments.close()
