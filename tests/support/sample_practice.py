"""A client with notes, goals, scores and entries, for the briefing's tests and its benchmark."""

import datetime

from msgspec.structs import replace

from engine import notes
from engine.core.session import Entity, KeySentence, Measure, Medication, RiskMention, Session, Utterance
from engine.vault import Vault

FIRST_DAY = datetime.date(2020, 1, 6)
GOAL_TEXT = "Take the bus to work three days a week"
CONCEPT_WORDINGS = {
    "insomnia": "lying awake",
    "fatigue": "exhausted",
    "low_mood": "feeling down",
    "nightmares": "bad dreams",
}


def build_therapy_session(
    concept_ids: list[str],
    *,
    score: int = 14,
    dose: str = "50 mg",
    risk: RiskMention | None = None,
    filler: tuple[Utterance, ...] = (),
) -> Session:
    homework, appointment = "Write down each night when you went to bed.", "See you next Monday at ten."
    utterances = [
        Utterance(f"My PHQ-9 is {score}.", role="patient", measures=(Measure(12, 13, "PHQ-9", score),)),
        Utterance(
            f"I take sertraline, {dose}.",
            role="patient",
            medications=(Medication(7, 17, "sertraline", dose),),
        ),
        *(
            Utterance(text, role="patient", entities=(Entity(0, len(text), "Symptom", concept=concept_id),))
            for concept_id in concept_ids
            for text in [CONCEPT_WORDINGS[concept_id]]
        ),
        *filler,
        Utterance(
            homework, role="therapist", key_sentences=(KeySentence(0, len(homework), "agreement", 0.9),)
        ),
        Utterance(
            appointment,
            role="therapist",
            key_sentences=(KeySentence(0, len(appointment), "appointment", 0.9),),
        ),
    ]
    if risk:
        text = "No, no such thoughts now." if risk.status == "denied" else "I thought of ending it."
        utterances.insert(0, Utterance(text, role="patient", risk_mentions=(replace(risk, end=len(text)),)))
    return Session(language="en", duration=3000, models={"salience": "test"}, utterances=tuple(utterances))


def add_weekly_session(vault: Vault, client_id: str, week: int, content: Session) -> str:
    return vault.sessions.create(
        client_id, FIRST_DAY + datetime.timedelta(weeks=week), content=content, state="ready"
    )


def write_note(vault: Vault, session_id: str, *, sign: bool = False, **texts: str) -> None:
    """`texts` maps section ids to the clinician's text."""
    composer, stored = (
        notes.load_composer(vault, session_id, signals=True),
        notes.load_note(vault, session_id),
    )
    edits = stored.edits if stored and stored.edits else notes.NoteEdits(notes.load_template("soap"))
    for section in composer.compose_content(edits).sections:
        if section.id in texts:
            edits = edits.replace_section_text(section, texts[section.id])
    notes.save_draft(vault, session_id, notes.compose_note(composer, edits))
    if sign:
        notes.finalize_note(vault, session_id)
