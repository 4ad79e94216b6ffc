import numpy as np
import pytest
from msgspec.structs import replace
from scipy.cluster.hierarchy import linkage

from engine.core.errors import UserError
from engine.diarization.agglomeration import find_speakers, iter_merges
from engine.diarization.assignment import SINGLE_VOICE_WARNING, assign_speakers
from engine.diarization.features import FeatureMatrices, PhraseFeatures
from engine.diarization.refit import suggest_reassignments
from engine.diarization.voiceprints import compute_voiceprint
from engine.speech.segment import TranscribedSegment
from tests.support.sample_voices import VOICES, build_embedded_segment, predict_first_as_therapist


def diarize(segment, speaker_count=None, therapist_voice=None):
    return assign_speakers([segment], predict_first_as_therapist, speaker_count, therapist_voice)


def assert_one_label_per_person(utterances):
    pairs = {(u.speaker, u.text) for u in utterances}
    assert len(pairs) == len({speaker for speaker, _ in pairs}) == len({text for _, text in pairs})


def test_merges_match_average_linkage():
    vectors = np.random.default_rng(0).normal(size=(40, 5))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    *similarities, last = [similarity for similarity, _ in iter_merges(vectors, np.ones(40))]
    assert np.allclose(1 - np.array(similarities), linkage(vectors, "average", "cosine")[:, 2])
    assert last == -np.inf


@pytest.mark.parametrize("is_rectified", [False, True])
@pytest.mark.parametrize("person_count", range(1, 7))
def test_speaker_count_is_found(person_count, is_rectified):
    voices = np.maximum(VOICES * 2, 0) if is_rectified else VOICES
    utterances, _, warnings = diarize(build_embedded_segment(list(range(person_count)) * 6, voices=voices))
    assert_one_label_per_person(utterances)
    assert all((u.role == "therapist") == ("0" in u.text) for u in utterances)
    assert warnings == ((SINGLE_VOICE_WARNING,) if person_count == 1 else ())


@pytest.mark.parametrize(("speaker_count", "expected_count"), [(None, 6), (1, 1), (3, 3)])
def test_speaker_count_is_limited_without_warning(speaker_count, expected_count):
    utterances, _, warnings = diarize(build_embedded_segment(list(range(8)) * 3), speaker_count)
    assert (len({u.speaker for u in utterances}), warnings) == (expected_count, ())


@pytest.mark.parametrize("speaker_count", [None, 2, 6])
@pytest.mark.parametrize(("phrase_count", "seconds"), [(1, 3.0), (2, 3.0), (2, 0.3), (7, 0.3), (3, 1.1)])
def test_little_speech_is_supported(phrase_count, seconds, speaker_count):
    segment = build_embedded_segment(([0, 1] * 4)[:phrase_count], seconds=seconds)
    utterances = diarize(segment, speaker_count).utterances
    assert len(utterances) == phrase_count
    assert all(0 <= u.role_confidence <= 1 for u in utterances)


def test_speaker_with_one_phrase_survives_clustering_and_refitting():
    utterances, voice_features, _ = diarize(build_embedded_segment([0] * 30 + [1] + [0] * 30))
    assert_one_label_per_person(utterances)
    confirmed = [replace(utterances[0], role_confidence=None), *utterances[1:]]
    assert suggest_reassignments(voice_features, confirmed) == {}


def test_speaker_with_only_short_phrases_is_counted():
    speakers = [0] * 20 + [1] * 5 + [0] * 20
    assert_one_label_per_person(diarize(build_embedded_segment(speakers, seconds=0.8)).utterances)


def test_two_emotions_of_a_dominant_speaker_merge_before_a_brief_speaker():
    similarities = [[1, 0.5, 0.25], [0.5, 1, 0.41], [0.25, 0.41, 1]]
    basis = np.linalg.qr((VOICES - VOICES.mean(1, keepdims=True)).T)[0].T[:3]
    voices = np.linalg.cholesky(similarities) @ basis
    durations = [50.0, 50.0, 4.0]
    phrases = [
        PhraseFeatures(0, d, v.astype(np.float16).tobytes(), "embedding@test", 0, 0, 1, 0.5)
        for d, v in zip(durations, voices, strict=True)
    ]
    assert find_speakers(FeatureMatrices.from_phrases(phrases), None).argmax(1).tolist() == [0, 0, 1]


@pytest.mark.parametrize("voice_model", ["embedding@test", "tiny"])
@pytest.mark.parametrize(("doubtful", "seconds"), [(True, 3.0), (False, 9.0)])
def test_words_invented_over_music_are_no_speaker(doubtful, seconds, voice_model):
    speakers = [0, 1] * 5 + [2] * 10 + [0, 1] * 5
    speech = build_embedded_segment(speakers).phrases
    music = build_embedded_segment(speakers, seconds=seconds, voices=VOICES * 4).phrases
    phrases = (*speech[:10], *(replace(phrase, doubtful=doubtful) for phrase in music[10:20]), *speech[20:])
    utterances = diarize(TranscribedSegment(end=300, phrases=phrases, voice_model=voice_model)).utterances
    assert_one_label_per_person([u for u in utterances if "2" not in u.text])
    assert len({u.speaker for u in utterances}) == 2


def test_remembered_voice_overrules_the_text():
    utterances, voice_features, _ = diarize(build_embedded_segment([0, 1] * 8))
    voiceprint = compute_voiceprint(voice_features, utterances, "A")

    def list_roles(speakers, therapist_voice):
        segment = build_embedded_segment(speakers, seed=1)
        result = assign_speakers([segment], lambda texts: [0.8, 0.2], None, therapist_voice)
        return [(u.role, u.is_role_uncertain) for u in result.utterances]

    assert list_roles([0, 2], voiceprint) == [("therapist", False), ("patient", False)]
    assert list_roles([3, 2], voiceprint) == list_roles([3, 2], None)
    assert list_roles([0, 2], replace(voiceprint, voice_model="embedding@other"))[0][0] == "patient"


def test_voiceprint_excludes_a_mislabeled_client_turn():
    utterances, voice_features, _ = diarize(build_embedded_segment([0, 1] * 8))
    mislabeled = [utterances[0], replace(utterances[1], role="therapist", speaker="A"), *utterances[2:]]
    assert compute_voiceprint(voice_features, mislabeled, "A") == compute_voiceprint(
        voice_features, utterances, "A"
    )


@pytest.mark.parametrize(
    ("changes", "speaker", "cause"),
    [
        ({}, "B", "Too little"),
        ({"role_confidence": 0.5}, "A", "Too little"),
        ({"role": "therapist", "speaker": "A"}, "A", "more than one voice"),
    ],
)
def test_voiceprint_of_a_client_or_of_unsure_turns_is_refused(changes, speaker, cause):
    utterances, voice_features, _ = diarize(build_embedded_segment([0, 1] * 8))
    with pytest.raises(UserError, match=cause):
        compute_voiceprint(voice_features, [replace(u, **changes) for u in utterances], speaker)


def test_voiceprint_needs_the_embedding_model():
    utterances, voice_features, _ = diarize(replace(build_embedded_segment([0, 1] * 8), voice_model="tiny"))
    with pytest.raises(UserError, match="without the model that tells voices apart"):
        compute_voiceprint(voice_features, utterances, "A")
