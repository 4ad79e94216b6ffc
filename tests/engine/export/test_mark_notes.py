import json

import pytest

from engine.core.errors import UserError
from engine.core.session import MarkNote
from engine.export import ExportOptions, export_bundle
from engine.transcripts.session_json import parse_session
from tests.support.app_driver import add_session
from tests.support.sample_caseload import create_name_finder, read_zip_members


def test_mark_notes_are_exported_like_the_note_and_imported_again(vault, tmp_path):
    session_id = add_session(vault, "Ana")
    vault.sessions.add_mark(session_id, 2.0, "Call Wendelgard")

    def export_session(purpose):
        path, options = tmp_path / f"{purpose}.zip", ExportOptions(purpose=purpose)
        find_names = create_name_finder(person="Wendelgard")
        members = read_zip_members(
            path, export_bundle(vault, [session_id], path, options, find_names=find_names)
        )
        return next(json.loads(data) for name, data in members.items() if name.endswith("/session.json"))

    record = export_session("record")
    assert parse_session(record).mark_notes == (MarkNote(2.0, "Call Wendelgard"),)
    assert export_session("supervision")["mark_notes"] == [{"seconds": 2.0, "text": "Call [Person 1]"}]
    assert export_session("research")["mark_notes"] == []
    with pytest.raises(UserError, match="mark_notes"):
        parse_session(record | {"marks": []})
