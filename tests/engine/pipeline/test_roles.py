from engine.core.session import Utterance
from engine.pipeline.language import detect_language
from engine.pipeline.roles import assign_roles


def assign_row_roles(rows):
    """Rows are (speaker, given role, the model's probability of the patient)."""
    utterances = [Utterance(str(i), speaker=speaker, role=role) for i, (speaker, role, _) in enumerate(rows)]
    return assign_roles(utterances, lambda texts: [rows[int(text)][2] for text in texts])


def test_named_speaker_has_one_role():
    rows = [("Ann", None, 0.1), ("Bo", None, 0.9), ("Ann", None, 0.7), ("Bo", None, 0.4), ("Ann", None, 0.1)]
    assert [u.role for u in assign_row_roles(rows)] == [
        "therapist",
        "patient",
        "therapist",
        "patient",
        "therapist",
    ]


def test_two_patient_like_speakers_get_distinct_unsure_roles():
    first, second = assign_row_roles([("1", None, 0.8), ("2", None, 0.85)])
    assert (first.role, second.role) == ("therapist", "patient")
    assert first.is_role_uncertain


def test_couple_are_both_patients():
    assert [u.role for u in assign_row_roles([("a", None, 0.9), ("b", None, 0.02), ("c", None, 0.8)])] == [
        "patient",
        "therapist",
        "patient",
    ]


def test_given_role_is_kept_and_determines_other_speaker():
    given, inferred = assign_row_roles([("T", "therapist", 0.99), ("Kim", None, 0.2)])
    assert (given.role, given.role_confidence, inferred.role) == ("therapist", None, "patient")


def test_utterances_without_speakers_are_classified_independently():
    assert [u.role for u in assign_row_roles([(None, None, 0.9), (None, None, 0.8), (None, None, 0.1)])] == [
        "patient",
        "patient",
        "therapist",
    ]


def test_transcript_language_is_detected():
    assert (
        detect_language(["Wie war die Woche?", "Ich hatte ein Meeting with the boss und es war gut."]) == "de"
    )
    assert detect_language(["How was the week?", "I saw Herr Weber."]) == "en"
    assert detect_language(["Comment allez-vous ?", "Je dors mal depuis une semaine."]) == "fr"
    assert detect_language(["Hvordan har du det?", "Jeg sover dårlig siden jeg flyttet."]) in ("no", "da")


def test_short_texts_are_not_assigned_a_third_language():
    assert {detect_language([text]) for text in ("Hello", "Yes.", "Okay.", "José came.")} == {"en"}
    assert {detect_language([text]) for text in ("Ja.", "Danke.", "Wie geht es? Gut.")} == {"de"}
