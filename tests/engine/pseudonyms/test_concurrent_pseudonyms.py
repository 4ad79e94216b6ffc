"""Concurrent use of one client's pseudonym map by two windows or exports."""

import pytest

from engine.core.errors import UserError
from engine.maintenance.erasure import erase_session
from engine.pseudonyms import ClientPseudonyms
from engine.pseudonyms.terms import Term
from tests.support.sample_caseload import create_name_finder


def open_pseudonyms(vault, session_id):
    return ClientPseudonyms(
        vault,
        vault.sessions.get_info(session_id).client_id,
        [session_id],
        create_name_finder(person="Tobias"),
    )


def test_concurrent_changes_are_all_stored(vault, sessions):
    first, second = (open_pseudonyms(vault, sessions[0]) for _ in range(2))
    first.add_term("Xanthippe", "person")
    second.add_term("Quirinus", "person")
    first.set_kept(Term("Tobias", "person", "model"), True)
    expected = {
        "Xanthippe": first.pseudonymize_text("Xanthippe"),
        "Quirinus": second.pseudonymize_text("Quirinus"),
        "1/2/2020": second.pseudonymize_text("1/2/2020"),
        "3/4/2021": first.pseudonymize_text("3/4/2021"),
    }
    reopened = open_pseudonyms(vault, sessions[0])
    assert {text: reopened.pseudonymize_text(text) for text in expected} == expected
    assert len({*expected, *expected.values()}) == 8
    assert reopened.pseudonymize_text("Tobias") == "Tobias"
    assert first.client_code == second.client_code == reopened.client_code


def test_stale_instance_does_not_restore_names_of_erased_session(vault, sessions):
    client_id, pseudonyms = (
        vault.sessions.get_info(sessions[0]).client_id,
        open_pseudonyms(vault, sessions[0]),
    )
    erase_session(vault, sessions[0])
    expected = vault.documents.get(client_id, "pseudonyms")
    with pytest.raises(UserError, match="erased"):
        pseudonyms.add_term("Xanthippe", "person")
    assert vault.documents.get(client_id, "pseudonyms") == expected
