from itertools import groupby

import numpy as np
import pytest
from msgspec.structs import replace

from engine.core.session import Word
from engine.diarization.assignment import UNVERIFIED_SPEAKERS_WARNING, assign_speakers
from engine.diarization.refit import suggest_reassignments
from engine.speech.segment import Phrase, TranscribedSegment


def make_conversation(
    speaker_count, phrase_count=90, separation=1.5, mood_scale=0.0, seed=0, model="m", start=0
):
    """Return a segment whose sentences name their true speaker. Mood is a confounder in the features."""
    rng = np.random.default_rng(seed)
    voices, moods = rng.normal(size=(speaker_count, 64)) * separation, rng.normal(size=(2, 64)) * mood_scale
    phrases = []
    for index, speaker in enumerate(rng.integers(speaker_count, size=phrase_count)):
        voice = voices[speaker] + moods[rng.integers(2)] + rng.normal(size=64)
        start_time = start + index * 7.0
        words = (Word(0, 6, start_time, start_time + 1, 1.0), Word(7, 9, start_time + 1, start_time + 3, 1.0))
        phrases.append(Phrase(f"Person {speaker}.", words, voice.astype(np.float16).tobytes()))
    return TranscribedSegment(end=start + phrase_count * 7.0, phrases=tuple(phrases), voice_model=model)


def make_role_model(error_rate):
    """Return a role model stub that labels person 0 the therapist, with the given `error_rate`."""

    def predict_patient_probabilities(texts):
        error_mask = np.random.default_rng(1).random(len(texts)) < error_rate
        return [
            0.1 if ("0" in text) != is_error else 0.9
            for text, is_error in zip(texts, error_mask, strict=True)
        ]

    return predict_patient_probabilities


def predict_uniform(texts):
    return [0.5] * len(texts)


def count_role_errors(utterances):
    return sum((u.role == "therapist") != ("0" in u.text) for u in utterances)


def test_voice_features_correct_role_model_errors():
    utterances, *_ = assign_speakers([make_conversation(2)], make_role_model(0.2), None)
    assert count_role_errors(utterances) == 0
    assert not any(utterance.is_role_uncertain for utterance in utterances)


def test_text_separates_speakers_despite_mood_confounder():
    assert (
        count_role_errors(
            assign_speakers([make_conversation(2, separation=0.9, mood_scale=1.2)], make_role_model(0.05), 2)[
                0
            ]
        )
        <= 2
    )


def test_roles_are_unsure_with_uninformative_text():
    assert all(
        utterance.is_role_uncertain
        for utterance in assign_speakers([make_conversation(2)], predict_uniform, None)[0]
    )


def test_single_speaker_is_not_split_by_text():
    utterances, *_ = assign_speakers([make_conversation(1)], make_role_model(0.3), None)
    assert {(u.speaker, u.role) for u in utterances} == {("A", "therapist")}


def test_brief_speaker_is_found_but_unsure_without_embeddings():
    phrases = make_conversation(2, 120).phrases
    brief_phrase = next(phrase for phrase in phrases[60:] if "1" in phrase.text)
    phrases = tuple(phrase for phrase in phrases if "0" in phrase.text or phrase is brief_phrase)
    utterances, *_ = assign_speakers([TranscribedSegment(end=840, phrases=phrases)], make_role_model(0), None)
    assert len({(u.speaker, u.text) for u in utterances}) == len({u.speaker for u in utterances}) == 2
    assert all(utterance.is_role_uncertain for utterance in utterances)


def test_dead_channel_balance_creates_no_second_speaker():
    segment = make_conversation(1)
    phrases = tuple(replace(p, channel_balance=40.0 + 20 * (i % 2)) for i, p in enumerate(segment.phrases))
    utterances, *_ = assign_speakers([replace(segment, phrases=phrases)], predict_uniform, None)
    assert len({utterance.speaker for utterance in utterances}) == 1


@pytest.mark.parametrize("people", [3, 6])
def test_group_session_has_one_therapist(people):
    utterances, *_ = assign_speakers([make_conversation(people)], make_role_model(0.1), people)
    assert len({(u.speaker, u.text) for u in utterances}) == len({u.speaker for u in utterances}) == people
    assert count_role_errors(utterances) == 0


def test_voice_model_change_keeps_roles():
    segments = [make_conversation(2, 20), make_conversation(2, seed=5, model="other", start=200)]
    assert count_role_errors(assign_speakers(segments, make_role_model(0.1), None)[0]) == 0


@pytest.mark.parametrize("speakers", [None, 1, 2, 6])
@pytest.mark.parametrize("count", range(5))
def test_small_phrase_counts_are_supported(count, speakers):
    utterances, voices, _ = assign_speakers([make_conversation(2, count)], make_role_model(0), speakers)
    assert len(utterances) == count
    assert all(0 <= utterance.role_confidence <= 1 for utterance in utterances)
    assert suggest_reassignments(voices, [replace(u, role_confidence=None) for u in utterances]) == {}


def test_utterances_merge_sentences_and_keep_word_offsets():
    segment = make_conversation(2)
    adjacent_phrases = [
        replace(p, words=tuple(replace(w, start=w.start - 3 * i, end=w.end - 3 * i) for w in p.words))
        for i, p in enumerate(segment.phrases)
    ]
    utterances, *_ = assign_speakers(
        [replace(segment, phrases=tuple(adjacent_phrases))], make_role_model(0), None
    )
    assert len(list(groupby(p.text for p in adjacent_phrases))) <= len(utterances) < len(adjacent_phrases)
    for utterance in utterances:
        assert [utterance.text[w.first : w.last] for w in utterance.words] == utterance.text.split()
        assert len(set(utterance.text.split())) == 2


def test_corrections_fix_partition_by_mood():
    utterances, voices, _ = assign_speakers(
        [make_conversation(2, separation=0.9, mood_scale=1.3)], predict_uniform, 2
    )
    assert 25 < count_role_errors(utterances) < 65
    expected = {"Person 0.": ("therapist", "A"), "Person 1.": ("patient", "B")}
    corrected = list(utterances)
    for index in [i for i, u in enumerate(utterances) if count_role_errors([u])][:6]:
        role, speaker = expected[utterances[index].text]
        corrected[index] = replace(utterances[index], role=role, speaker=speaker, role_confidence=None)
    suggestions = suggest_reassignments(voices, corrected)
    assert all(corrected[index].role_confidence is not None for index in suggestions)
    assert count_role_errors([suggestions.get(index, u) for index, u in enumerate(corrected)]) <= 2


def test_single_outlier_correction_gives_no_suggestions():
    utterances, voices, _ = assign_speakers([make_conversation(2)], make_role_model(0.1), None)
    index = next(index for index, u in enumerate(utterances) if u.role == "patient")
    corrected = list(utterances)
    corrected[index] = replace(utterances[index], role="therapist", speaker="A", role_confidence=None)
    assert suggest_reassignments(voices, corrected) == {}


def test_third_voice_does_not_merge_the_other_two_and_is_unsure_without_embeddings():
    utterances, _, warnings = assign_speakers([make_conversation(3)], predict_uniform, None)
    assert len({(u.speaker, u.text) for u in utterances}) == len({u.speaker for u in utterances}) == 3
    assert all(utterance.is_role_uncertain for utterance in utterances)
    assert warnings == (UNVERIFIED_SPEAKERS_WARNING,)


def test_two_clients_taken_for_one_are_unsure_without_embeddings():
    utterances = assign_speakers([make_conversation(3)], make_role_model(0), None).utterances
    assert count_role_errors(utterances) == 0
    assert all(u.is_role_uncertain == (u.role == "patient") for u in utterances)


@pytest.mark.parametrize(
    ("balances", "expected_therapist"),
    [((-30, 30), 1), ((2, 25), 1), ((22, 30), 0), ((0, 0), 0), ((-30, -30), None)],
    ids=["headphones", "loud echo", "both at the microphone", "not a call", "muted microphone"],
)
def test_therapist_of_a_call_is_at_the_microphone_whatever_the_text(balances, expected_therapist):
    segment = make_conversation(2)
    phrases = tuple(replace(p, channel_balance=balances["1" in p.text]) for p in segment.phrases)
    utterances, *_ = assign_speakers([replace(segment, phrases=phrases)], make_role_model(0), 2, is_call=True)
    assert all((u.role == "therapist") == (str(expected_therapist) in u.text) for u in utterances)
    assert not any(utterance.is_role_uncertain for utterance in utterances)
