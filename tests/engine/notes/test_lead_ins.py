import pytest

from engine.core.concepts import NO_CONCEPT_EDITS, get_split_id
from engine.core.session import Entity, KeySentence, Utterance
from engine.notes import load_template
from engine.notes.composition import load_composer
from engine.vault.document_types import CONCEPT_EDITS_DOCUMENT
from tests.support.sample_sessions import build_session, store_session

TEXT = "I have had bad dreams about the crash every night this week."


@pytest.mark.parametrize(
    ("edits", "lead_in"),
    [
        (NO_CONCEPT_EDITS, "Client (Nightmares)"),
        (NO_CONCEPT_EDITS.merge_members(["insomnia", "nightmares"]), "Client (Sleep problems)"),
        (NO_CONCEPT_EDITS.rename_members(["nightmares"], "The {crash} dream"), "Client (The {crash} dream)"),
        (NO_CONCEPT_EDITS.split_member(get_split_id("Bad dreams")), "Client"),
    ],
)
def test_lead_in_follows_the_concept_edits_of_the_client(vault, edits, lead_in):
    utterance = Utterance(
        TEXT,
        role="patient",
        entities=(Entity(11, 21, "Symptom", concept="nightmares"),),
        key_sentences=(KeySentence(0, len(TEXT), "complaint", 0.9),),
    )
    session_id = store_session(vault, build_session(utterance))
    vault.documents.save(vault.sessions.get_info(session_id).client_id, CONCEPT_EDITS_DOCUMENT, edits)
    draft = load_composer(vault, session_id, signals=True).get_draft(load_template("soap"))
    assert [s.text for section in draft.sections for s in section.statements] == [f"{lead_in}: “{TEXT}”"]
