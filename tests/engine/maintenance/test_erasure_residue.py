"""An erasure leaves nothing in the search index, in pseudonym maps or in unused bytes of a page."""

import time

import msgspec
import pytest

from engine.core.session import Session, Utterance
from engine.maintenance import erasure
from engine.maintenance.erasure import erase_client, erase_session
from engine.pseudonyms import ClientPseudonyms
from engine.pseudonyms.terms import PseudonymMap, Term
from engine.vault.verification import verify_vault
from tests.support.sample_caseload import create_name_finder
from tests.support.sample_vault import SESSION_DATE, generate_session
from tests.support.vault_probes import find_markers


def create_session(vault, client_id, *texts):
    return vault.sessions.create(
        client_id, SESSION_DATE, content=Session(utterances=tuple(map(Utterance, texts)))
    )


def add_client(vault, name):
    client_id = vault.clients.add(name).id
    vault.clients.set_consent(client_id, True)
    return client_id


def load_pseudonyms(vault, client_id):
    session_ids = [info.id for info in vault.sessions.all(client_id)]
    return ClientPseudonyms(vault, client_id, session_ids, create_name_finder())


def read_map(vault, client_id):
    (version,) = vault.documents.list_versions(client_id, "pseudonyms")
    return msgspec.json.decode(version.data, type=PseudonymMap)


def count_index_terms(vault, prefix):
    with vault.database.read_transaction() as reader:
        query = "SELECT count(*) FROM search_idx WHERE instr(term, ?)"
        return reader.db.execute(query, (prefix.encode(),)).fetchone()[0]


def test_no_word_prefix_remains_in_the_search_index(vault, client):
    """These rows also leave copies in the unallocated bytes of a page, unless the file is vacuumed."""
    prefixes = ["qqfirst", "qqsecond"]  # the second erasure starts from an index of one segment
    session_ids = [create_session(vault, client, *(f"{p}{n}" for n in range(2000))) for p in prefixes]
    live_id = vault.sessions.create(client, SESSION_DATE, content=generate_session(50))
    for prefix, session_id in zip(prefixes, session_ids, strict=True):
        assert count_index_terms(vault, prefix)
        erase_session(vault, session_id)
        assert not count_index_terms(vault, prefix) and not find_markers(vault.directory, {prefix.encode()})
    assert {hit.session_id for hit in vault.sessions.search("ba")} == {live_id}
    assert not verify_vault(vault)


@pytest.mark.parametrize("history", ["none", "moved", "moved and merged", "moved and client erased"])
def test_pseudonym_map_loses_only_the_erased_names(vault, client, history):
    erased_id = create_session(vault, client, "I met Xaver Quorndike and Ybbsmunds dog on 3 May 1988.")
    create_session(vault, client, "I met Xaver and Wendelgard. Call 0951 123456.")
    pseudonyms = load_pseudonyms(vault, client)
    for name in ("Xaver Quorndike", "Ybbsmund", "Wendelgard", "Unmentioned"):
        pseudonyms.add_term(name, "person")
    pseudonyms.set_kept(Term("Ybbsmund", "person", "added"), True)
    pseudonyms.preview_replacements()
    probe = "Xaver, Wendelgard, Unmentioned, 0951 123456"
    expected_text, expected_code = pseudonyms.pseudonymize_text(probe), pseudonyms.client_code
    pseudonym_map = read_map(vault, client)
    vault.documents.append(client, "pseudonyms", msgspec.json.encode(pseudonym_map))  # as a merge does
    erased_names = ("Xaver Quorndike", "Quorndike", "Ybbsmund", "3 May 1988")
    markers = {
        b"Quorndike",
        b"Ybbsmund",
        *(pseudonym_map.compute_digest(name).encode() for name in erased_names),
    }
    assert find_markers(vault.directory, markers) == markers

    other_id = add_client(vault, "Other")
    if history != "none":
        vault.sessions.move(erased_id, other_id)
    if history == "moved and merged":
        source_id, client = client, add_client(vault, "Target")
        vault.clients.merge(source_id, client)
    if history == "moved and client erased":
        erase_client(vault, other_id)
    else:
        erase_session(vault, erased_id)

    assert not find_markers(vault.directory, markers)
    pseudonyms = load_pseudonyms(vault, client)
    assert (pseudonyms.pseudonymize_text(probe), pseudonyms.client_code) == (expected_text, expected_code)
    assert not verify_vault(vault)


def test_names_left_by_an_earlier_release_are_pruned_at_next_erasure(vault, client, monkeypatch):
    erased_id = create_session(vault, client, "I met Quorndike.")
    load_pseudonyms(vault, client).add_term("Quorndike", "person")
    with monkeypatch.context() as patch:
        patch.setattr(erasure, "prune_pseudonym_map", lambda *_: None)
        erase_session(vault, erased_id)
    with vault.database.write_transaction("test") as change:
        change.delete("", "maps-pruned")
    assert read_map(vault, client).added
    erase_client(vault, add_client(vault, "Other"))
    assert not find_markers(vault.directory, {b"Quorndike"})


def test_client_erasure_time_is_linear_in_the_session_count(vault):
    cpu_seconds = {}
    for session_count in (10, 80):
        client_id = add_client(vault, f"Client {session_count}")
        content = generate_session(100)
        for _ in range(session_count):
            vault.sessions.create(client_id, SESSION_DATE, content=content)
        start = time.process_time()
        erase_client(vault, client_id)
        cpu_seconds[session_count] = time.process_time() - start
    assert cpu_seconds[80] < 12 * cpu_seconds[10]
