import re

import pytest

from engine import notes
from engine.core.errors import UserError
from tests.support.sample_sessions import build_sample_session, store_session


def test_finalized_note_accepts_only_signed_addenda(vault):
    session_id = store_session(vault, build_sample_session())
    with pytest.raises(UserError, match="empty"):
        notes.finalize_note(vault, session_id)
    notes.save_draft(vault, session_id, "First")
    with pytest.raises(UserError, match="draft"):
        notes.add_addendum(vault, session_id, "Early")
    notes.finalize_note(vault, session_id)
    with pytest.raises(UserError, match="addendum"):
        notes.save_draft(vault, session_id, "Rewritten")
    notes.add_addendum(vault, session_id, "Later")
    pattern = r"First\n\nFinalised by Dr\. Vogel, .+\n\nADDENDUM by Dr\. Vogel, .+\nLater"
    assert re.fullmatch(pattern, notes.load_note_text(vault, session_id))
    assert notes.is_finalized(vault, session_id)


def test_private_notes_are_stored_separately(vault):
    session_id = store_session(vault, build_sample_session())
    notes.save_private_note(vault, session_id, "A hunch")
    assert (notes.load_note_text(vault, session_id), notes.load_private_note_text(vault, session_id)) == (
        None,
        "A hunch",
    )
