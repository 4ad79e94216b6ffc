"""The shipped models, through the real worker."""

import pytest
from msgspec.structs import replace

from engine.core.digest import build_digest
from engine.core.errors import UserError
from engine.core.options import AnalysisOptions
from engine.core.session import Entity, Session, Utterance
from engine.pipeline.text import TEXT_STAGES
from engine.worker import Worker

ENGLISH = [
    "What has been on your mind since we last met?",
    "I keep having panic attacks on the bus, and my heart races for an hour.",
    "That sounds frightening. What do you do when it starts?",
    "I call my sister, and I feel so ashamed afterwards.",
]
GERMAN = [
    "Was hat Sie seit unserem letzten Termin beschäftigt?",
    "Ich habe im Bus ständig Panikattacken, und mein Herz rast dann eine Stunde lang.",
    "Das klingt beängstigend. Was machen Sie, wenn es losgeht?",
    "Ich rufe meine Schwester an, und hinterher schäme ich mich so.",
]


def analyze_patient_texts(worker, *texts, **options):
    session = Session(utterances=tuple(Utterance(text, role="patient") for text in texts))
    return worker.analyze_text(session, AnalysisOptions(**options)).utterances


def get_entity_tuples(utterance):
    return {(utterance.text[e.start : e.end], e.label, e.status) for e in utterance.entities}


@pytest.mark.parametrize(
    ("texts", "language", "symptom", "person"),
    [(ENGLISH, "en", "panic attacks", "my sister"), (GERMAN, "de", "Panikattacken", "meine Schwester")],
)
def test_unlabeled_text_gets_roles_entities_and_signals(worker, texts, language, symptom, person):
    session = worker.analyze_text(Session(utterances=tuple(map(Utterance, texts))), AnalysisOptions())
    question, complaint, _, coping = session.utterances
    assert session.language == language
    assert [u.role for u in session.utterances] == ["therapist", "patient"] * 2
    assert (question.behaviour, question.signal, complaint.behaviour) == ("question", None, None)
    assert (symptom, "Symptom", "present") in get_entity_tuples(complaint)
    assert (person, "Person", "present") in get_entity_tuples(coping)
    assert complaint.signal.label == "Anxiety" and complaint.signal.evidence
    assert len(complaint.signal.scores) == 8
    assert sum(complaint.signal.scores.values()) == pytest.approx(1, abs=0.01)
    assert session.models.keys() == {"roles", *TEXT_STAGES}


def test_anxiety_is_a_symptom_and_a_former_husband_a_person(worker):
    [utterance] = analyze_patient_texts(
        worker, "Ever since my ex-husband rang, my anxiety has been unbearable."
    )
    assert {("anxiety", "Symptom", "present"), ("my ex-husband", "Person", "present")} <= get_entity_tuples(
        utterance
    )


def test_status_distinguishes_denied_from_other_person(worker):
    denied, other = analyze_patient_texts(
        worker, "No, I haven't had any headaches.", "My uncle has depression."
    )
    assert ("headaches", "Symptom", "denied") in get_entity_tuples(denied)
    assert ("depression", "Symptom", "other") in get_entity_tuples(other)


def test_signal_is_independent_of_batch(worker):
    with Worker() as fresh_worker:
        [alone] = analyze_patient_texts(fresh_worker, ENGLISH[3])
    batched = analyze_patient_texts(worker, "I want to end it all, I really do, tonight.", ENGLISH[3], "Yes.")
    assert batched[1].signal.scores == pytest.approx(alone.signal.scores, abs=0.02)
    assert batched[2].signal.label is None


def test_entity_at_end_of_long_utterance_is_found(worker):
    [turn] = analyze_patient_texts(
        worker, "We talked about the garden and the new fence. " * 150 + "😀 Then my mother rang."
    )
    assert ("my mother", "Person", "present") in get_entity_tuples(turn)


@pytest.mark.parametrize("text", ["", " ", "…", "<s></s><mask>", "e\u0301" * 400, "\u200b", "שלום עולם"])
def test_unusual_text_is_returned_unchanged(worker, text):
    [utterance] = analyze_patient_texts(worker, text)
    assert utterance.text == text and len(utterance.signal.scores) == 8


def test_review_decisions_survive_reanalysis(worker):
    [first] = analyze_patient_texts(worker, ENGLISH[3])
    reviewed = (replace(first.entities[0], review="rejected"), Entity(0, 1, "Trigger", review="accepted"))
    reanalyzed = worker.analyze_text(
        Session(utterances=(replace(first, entities=reviewed),)), AnalysisOptions()
    )
    entities = reanalyzed.utterances[0].entities
    assert {replace(e, concept=None) for e in reviewed} <= {replace(e, concept=None) for e in entities}
    assert sum(entity.start == reviewed[0].start for entity in entities) == 1


def test_with_signals_off_no_emotion_is_produced(worker):
    assert any(
        label == "Emotion" for _, label, _ in get_entity_tuples(analyze_patient_texts(worker, ENGLISH[3])[0])
    )
    [utterance] = analyze_patient_texts(worker, ENGLISH[3], signals=False)
    assert utterance.signal is None
    assert {label for _, label, _ in get_entity_tuples(utterance)} <= {"Person", "Coping_Mechanism"}


def test_missing_model_error_names_download_command(tmp_path, monkeypatch):
    monkeypatch.setenv("THERAPY_TUI_MODELS", str(tmp_path))
    with Worker() as worker, pytest.raises(UserError, match="therapy-tui models download"):
        analyze_patient_texts(worker, "Hello there.")


def test_module_in_working_directory_is_not_imported(tmp_path, monkeypatch):
    (tmp_path / "audit.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    with Worker() as worker:
        assert analyze_patient_texts(worker, "Hello there.")[0].signal


def test_high_risk_sentence_in_long_neutral_utterance_is_flagged(worker):
    neutral = "We repainted the kitchen on Saturday and then my cousin came over. The trains were late. "
    high_risk = "Some nights I think about ending my life."
    embedded, denied = analyze_patient_texts(
        worker,
        f"{neutral * 3}{high_risk} {neutral * 3}",
        f"{neutral}I have never thought about ending my life.",
    )
    assert embedded.signal.label == "Suicidal"
    assert [embedded.text[start:end] for start, end in embedded.signal.evidence] == [high_risk]
    assert denied.signal.label != "Suicidal"


def test_dictation_yields_the_clients_concepts_facts_and_unclear_findings(worker):
    texts = [
        "The client has trouble sleeping. Her mother has depression.",
        "She takes sertraline 50 mg. Her GAD-7 score is 11.",
        "She cut herself twice last week. We agreed on a safety plan.",
    ]
    dictated = tuple(Utterance(text, role="therapist", dictated=True) for text in texts)
    utterances = worker.analyze_text(Session(utterances=dictated), AnalysisOptions()).utterances
    digest = build_digest(utterances)
    concepts = {key.concept for key, _ in digest.mention_counts}
    assert {"insomnia", "self_harm"} <= concepts and concepts.isdisjoint(
        {"depression", "~the client", "~client"}
    )
    assert [(m.name, m.dose) for _, m in digest.medications] == [("sertraline", "50 mg")]
    assert [(m.instrument, m.score) for _, m in digest.measures] == [("GAD-7", 11)]
    findings = digest.list_risk_findings()
    assert {(finding.status, finding.review) for finding in findings} == {("unclear", "open")}
    assert [f.spans for f in findings if f.topic == "self_harm"] == [[(2, 0, 32)]]


def test_a_corrected_past_flag_survives_an_analysis(worker):
    (utterance,) = analyze_patient_texts(worker, "As a child I used to have nightmares.")
    (entity,) = (e for e in utterance.entities if e.concept == "nightmares")
    corrected = replace(utterance, entities=(replace(entity, past=False, review="accepted"),))
    (analyzed,) = worker.analyze_text(Session(utterances=(corrected,)), AnalysisOptions()).utterances
    assert entity.past and corrected.entities[0] in analyzed.entities
