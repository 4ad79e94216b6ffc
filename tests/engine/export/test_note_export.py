"""The note as a document of its own, and clinical findings in the reports."""

import io

import docx
import pytest

from engine import notes
from engine.core.errors import UserError
from engine.export import ExportOptions, export_bundle
from tests.support.review_items import build_item_session
from tests.support.sample_caseload import create_name_finder, read_zip_members
from tests.support.sample_sessions import store_session


@pytest.fixture
def session_id(vault):
    return store_session(vault, build_item_session())


@pytest.fixture
def export_members(vault, session_id, tmp_path):
    def run_export(**options):
        path, options = tmp_path / "out.zip", ExportOptions(overwrite=True, **options)
        passphrase = export_bundle(vault, [session_id], path, options, find_names=create_name_finder())
        return {name.rpartition("/")[2]: data for name, data in read_zip_members(path, passphrase).items()}

    return run_export


def list_paragraphs(data):
    return [(p.style.name, p.text) for p in docx.Document(io.BytesIO(data)).paragraphs]


def sign_note(vault, session_id):
    composer, edits = (
        notes.load_composer(vault, session_id, signals=True),
        notes.NoteEdits(notes.load_template("soap")),
    )
    sections = {section.id: section for section in composer.compose_content(edits).sections}
    edits = edits.replace_section_text(sections["assessment"], "Anna Berg is <b>stable</b>.")
    notes.save_draft(vault, session_id, notes.compose_note(composer, edits))
    notes.finalize_note(vault, session_id, signals=False)
    notes.add_addendum(vault, session_id, "Rang.")


def test_note_purpose_holds_only_the_note(vault, session_id, export_members):
    assert b"Draft, not signed" in export_members(purpose="note")["note.html"]
    sign_note(vault, session_id)
    members = export_members(purpose="note")
    assert set(members) == {"note.docx", "note.html", "note.txt", "README.txt", "manifest.json"}
    paragraphs = list_paragraphs(members["note.docx"])
    assert paragraphs[:3] == [
        ("Title", "Session note, 2026-03-02"),
        ("Normal", "Anna Berg"),
        ("Heading 2", "Subjective"),
    ]
    assert any(
        style == "List Bullet" and text.endswith("most nights.” (00:03)") for style, text in paragraphs
    )
    assert ("Heading 2", "Plan") not in paragraphs and paragraphs[-1] == ("Normal", "Rang.")
    html = members["note.html"].decode()
    assert "&lt;b&gt;stable" in html and "Finalised by Dr. Vogel" in html and "not signed" not in html


def test_pseudonymized_note_has_no_name_or_date(vault, session_id, export_members):
    sign_note(vault, session_id)
    members = export_members(purpose="note", pseudonymise=True)
    for text in (members["note.html"].decode(), str(list_paragraphs(members["note.docx"]))):
        assert "stable" in text and not any(
            word in text for word in ("Anna", "Berg", "Vogel", "2026", "2027")
        )


def test_note_format_alone_requires_notes():
    with pytest.raises(UserError, match="needs the notes"):
        ExportOptions(purpose="note", notes=False).resolve_purpose()


def test_reports_quote_findings_medication_and_scores(export_members):
    members = export_members(formats=("html", "docx"))
    for text in (members["report.html"].decode(), str(list_paragraphs(members["report.docx"]))):
        expected = ["Suicide, disclosed", "unread", "Any thoughts of ending your life?", "Self-harm, denied"]
        expected += [
            "sertralean 50 mg (to be checked, possibly sertraline)",
            "PHQ-9: 15 (to be checked)",
            "Transcript",
        ]
        positions = [text.index(fragment) for fragment in expected]
        assert positions == sorted(positions) and "0.87" not in text
