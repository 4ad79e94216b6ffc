"""The clinician's edits survive review decisions, transcript edits, prose and a change of template."""

import datetime
import random

import pytest
from msgspec.structs import replace

from engine import notes
from engine.core.session import Change, Medication, Splice, Utterance
from engine.core.settings import Settings
from engine.core.words import find_word_spans
from engine.export import ExportOptions, export_bundle
from engine.notes.anchors import AnchorResolver, Passage
from engine.notes.store import Signature
from engine.review.text_edits import join_utterances, replace_text, split_utterance
from engine.services.note_views import read_note
from tests.support.prose import create_prose
from tests.support.review_items import add_key_sentence, add_risk_mention
from tests.support.sample_caseload import read_zip_members
from tests.support.sample_sessions import build_session, build_utterance, store_session

DRUGS = Medication(7, 17, "sertralean", suggestion="sertraline"), Medication(22, 32, "quetiapine")
SESSION = build_session(
    build_utterance("T", "Good morning. How was the week?"),
    add_key_sentence(build_utterance("P", "I lie awake for hours most nights.")),
    add_key_sentence(build_utterance("P", "My manager shouted at me on Monday.")),
    build_utterance("P", "I take sertralean and quetiapine.", medications=DRUGS),
    add_risk_mention(build_utterance("P", "I have never cut myself."), 0, "self_harm", "denied"),
)
PROSE = create_prose(
    "/home/anna/writer-3b",
    {SESSION.utterances[1].text: "Reports insomnia.", SESSION.utterances[2].text: "Reports a conflict."},
)


@pytest.fixture
def edits():
    return notes.NoteEdits(notes.load_template("soap"))


def compose_note(session, edits, **options):
    return notes.compose_note(notes.NoteComposer(session, None, signals=True, **options), edits)


def edit_statement(edits, fragment, text, session=SESSION, **options):
    sections = compose_note(session, edits, **options).content.sections
    statement = next(s for section in sections for s in section.statements if fragment in s.text)
    return edits.replace_statement_text(statement, text)


def write_section(edits, section_id, text):
    section = next(s for s in compose_note(SESSION, edits).content.sections if s.id == section_id)
    return edits.replace_section_text(section, text)


def replace_utterance(index, *utterances, session=SESSION):
    return replace(
        session, utterances=(*session.utterances[:index], *utterances, *session.utterances[index + 1 :])
    )


def test_edits_survive_a_split_and_a_correction(edits):
    edits = edit_statement(edit_statement(edits, "awake", "Insomnia."), "manager", "")
    session = replace_utterance(2, replace_text(SESSION.utterances[2], "My manager shouted at me on Sunday."))
    session = replace_utterance(0, *split_utterance(SESSION.utterances[0], 14), session=session)
    text = compose_note(session, edits).text
    assert "- Insomnia. (turn 3)" in text and "awake" not in text and "manager" not in text


def test_an_edited_statement_outlives_its_turn(edits):
    text = compose_note(replace_utterance(1), edit_statement(edits, "awake", "Insomnia.")).text
    assert "- Insomnia.\n" in text and "manager" in text


@pytest.mark.parametrize("decision", [{"review": "rejected"}, {"review": "accepted", "name": "sertraline"}])
def test_a_removed_drug_stays_removed_and_hides_no_other(edits, decision):
    edits = edit_statement(edits, "Medication: sertralean", "")
    utterance = replace(SESSION.utterances[3], medications=(replace(DRUGS[0], **decision), DRUGS[1]))
    text = compose_note(replace_utterance(3, utterance), edits).text
    assert "Medication: sertral" not in text and "Medication: quetiapine" in text


def test_an_edit_never_hides_a_risk_finding_that_changed(edits):
    edits = edit_statement(edits, "Self-harm", "Denies cutting.")
    assert "Self-harm" not in compose_note(SESSION, edits).text
    session = replace_utterance(4, add_risk_mention(SESSION.utterances[4], 0, "self_harm", "disclosed"))
    text = compose_note(session, edits).text
    assert "Self-harm, disclosed" in text and "Denies cutting." in text


def test_prose_does_not_bring_back_a_removed_statement(edits):
    note = compose_note(SESSION, edits, prose=PROSE)
    assert "Reports insomnia" in note.text and "model writer-3b" in note.text
    text = compose_note(SESSION, edit_statement(edits, "manager", ""), prose=PROSE).text
    assert "insomnia" in text and "manager" not in text and "conflict" not in text


@pytest.mark.parametrize("options", [{}, {"prose": PROSE}])
def test_edited_prose_replaces_its_quotation(edits, options):
    edits = edit_statement(edits, "Reports", "Stressed.", prose=PROSE)
    text = compose_note(SESSION, edits, **options).text
    assert text.count("Stressed.") == 1 and not any(word in text for word in ("awake", "insomnia"))


def test_a_change_of_template_keeps_text_without_a_section(edits):
    edits = edit_statement(write_section(edits, "assessment", "Improving."), "awake", "Insomnia.")
    text = compose_note(SESSION, replace(edits, template=notes.load_template("birp"))).text
    assert "BEHAVIOUR\n- Insomnia." in text and text.endswith("ASSESSMENT\nImproving.")


def test_anchors_follow_random_splits_and_joins():
    rng = random.Random(0)
    words = ["yes", "no", "I", "the", *(f"w{n}" for n in range(30))]
    for _ in range(40):
        utterances = [Utterance(" ".join(rng.choices(words, k=rng.randint(1, 9)))) for _ in range(25)]
        index = rng.randrange(len(utterances))
        expected_start = sum(len(u.text) + 1 for u in utterances[:index])
        anchor = AnchorResolver(utterances).create_anchor(Passage(index, 0, len(utterances[index].text)))
        for _ in range(8):
            n = rng.randrange(len(utterances) - 1)
            if parts := split_utterance(utterances[n], rng.choice(find_word_spans(utterances[n].text))[0]):
                utterances[n : n + 1] = parts
            else:
                utterances[n : n + 2] = [join_utterances(*utterances[n : n + 2])]
        passages = AnchorResolver(utterances).resolve_anchors([anchor])
        assert " ".join(utterances[i].text[start:end] for i, start, end in passages) == anchor.text
        first = passages[0]
        assert sum(len(u.text) + 1 for u in utterances[: first.utterance]) + first.start == expected_start


def test_review_flows_into_a_stored_note_until_it_is_signed(vault, edits, tmp_path):
    session_id = store_session(vault, replace_utterance(4))
    assert notes.load_section_texts(vault, session_id) == ("none", {})
    edits = edit_statement(write_section(edits, "assessment", "Improving."), "quetiapine.", "")
    notes.save_draft(vault, session_id, compose_note(SESSION, edits))

    def remove_second_turn():
        old = vault.sessions.load(session_id).utterances[1:2]
        vault.sessions.apply_change(session_id, Change("remove-utterance", (Splice(1, old, ()),)))

    remove_second_turn()
    state, texts = notes.load_section_texts(vault, session_id)
    assert (state, texts["assessment"]) == ("draft", "Improving.") and "awake" not in texts["subjective"]
    options = ExportOptions(formats=("history",), removed_text=False)
    members = read_zip_members(
        tmp_path / "a.zip", export_bundle(vault, [session_id], tmp_path / "a.zip", options)
    )
    exported = b"".join(members.values())
    assert (
        b"Improving." in exported and b"awake" not in exported and b"Medication: sertralean" not in exported
    )

    with pytest.raises(notes.NoteConflictError):
        notes.finalize_note(vault, session_id, expected_text=compose_note(SESSION, edits).text)
    signed = notes.finalize_note(vault, session_id)
    remove_second_turn()
    assert notes.load_current_note(vault, session_id) == signed and "manager" in signed.text
    assert notes.get_note_state(vault, session_id) == "signed"
    structure = read_note(vault, session_id, Settings()).structure
    assert structure["template"] == "soap"
    assert [s["utterances"] for s in structure["sections"][1]["statements"]] == [[], [1]]


def test_versions_restore_plain_text_and_edits(vault, edits):
    session_id = store_session(vault, SESSION)
    first, second = (write_section(edits, "plan", text) for text in ("Diary ü", "Walk"))
    drafts = ["Plain", compose_note(SESSION, first), "Plain again", compose_note(SESSION, first)]
    for draft in drafts:
        notes.save_draft(vault, session_id, draft)
    assert notes.save_draft(vault, session_id, compose_note(SESSION, second), base=edits).conflict
    notes.finalize_note(vault, session_id, signals=False)
    assert notes.save_draft(vault, session_id, compose_note(SESSION, edits), base=second).conflict
    sources = [version.edits or version.text for version in notes.list_versions(vault, session_id)]
    assert sources == [second, edits, second, first, "Plain again", first, "Plain"]


def test_a_plain_note_is_split_at_its_headings(vault):
    session_id = store_session(vault, SESSION)
    notes.save_draft(vault, session_id, "Sitzungsnotiz\n\nEINSCHÄTZUNG\nStabil.\n\nPLAN\n- Tagebuch")
    expected = {"": "Sitzungsnotiz", "assessment": "Stabil.", "plan": "- Tagebuch"}
    assert notes.load_section_texts(vault, session_id) == ("draft", expected)


@pytest.mark.parametrize(("language", "expected_date"), [("en", "2026-03-31"), ("de", "31.03.2026")])
def test_title_and_signature_have_the_date_format_of_the_note(edits, language, expected_date):
    signed_at = datetime.datetime(2026, 3, 31, 9, 5)
    composer = notes.NoteComposer(replace(SESSION, language=language), signed_at.date(), signals=True)
    note = notes.compose_note(composer, edits)
    note = replace(note, language=language, finalised=Signature("Lee", signed_at))
    title, *_, signature = note.full_text.splitlines()
    assert title.endswith(f", {expected_date}")
    assert signature.endswith(f"Lee, {expected_date} 09:05")
