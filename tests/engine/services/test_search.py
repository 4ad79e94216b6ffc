"""Search across transcripts, notes, concepts and names, and the migration of the index."""

import random

import pytest
from msgspec.structs import replace

from engine.core.errors import UserError
from engine.core.excerpts import build_excerpt
from engine.core.folding import fold_words
from engine.core.search_query import fold_text, parse_query
from engine.core.session import Change, Entity, Session, Splice, Utterance
from engine.maintenance.erasure import erase_session
from engine.notes import save_draft, save_private_note
from engine.services.search import PUBLIC_SOURCES, VaultSearch
from engine.vault import search_index
from engine.vault.verification import verify_vault
from tests.support.sample_vault import SESSION_DATE, create_sample_vault
from tests.support.vault_probes import find_markers, unlock_vault


@pytest.fixture
def vault(tmp_path):
    with create_sample_vault(tmp_path / "vault")[0] as new_vault:
        yield new_vault


def create_session(vault, *texts, client_name="Zoë Quillfeather", **fields):
    client = vault.clients.find(client_name) or vault.clients.add(client_name)
    vault.clients.set_consent(client.id, True)
    content = Session(utterances=tuple(Utterance(text, **fields) for text in texts))
    return vault.sessions.create(client.id, SESSION_DATE, content=content, state="ready")


def find_texts(vault, query, *arguments, **keywords):
    return [hit.text for hit in VaultSearch(vault).find_hits(query, None, *arguments, **keywords)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("angst", ["Prüfungsangst", "Angst", "Todesangstanfall"]),
        ('"angst"', ["Angst"]),
        ("ruhe", ["Unruhe"]),
        ("rust", []),
        ("an", ["Angst"]),
    ],
)
def test_words_match_inside_compounds(vault, query, expected):
    create_session(vault, "Prüfungsangst", "Angst", "Todesangstanfall", "Unruhe", "trust")
    assert find_texts(vault, query) == expected
    assert [build_excerpt(f"x {text}", query, 9)[1] for text in expected] == [
        [(2, 2 + len(text))] for text in expected
    ]


def test_index_and_in_memory_matching_agree(vault):
    rng = random.Random(0)
    texts = ["".join(rng.choices("aabÜü -·§", k=rng.randrange(30))) for _ in range(80)] + ["ab" * 3000]
    create_session(vault, *texts)
    for _ in range(150):
        query = "".join(rng.choices('aabu "·', k=rng.randrange(1, 9)))
        expected = [text for text in texts if parse_query(query).matches(fold_text(text))]
        assert [hit.text for hit in vault.sessions.search(query, None)] == expected, query


def test_notes_and_names_are_searched_and_private_notes_only_on_request(vault):
    session_id = create_session(vault, "Eine Feder.")
    other_id = create_session(vault, "Federball", client_name="Roger Federer")
    save_draft(vault, session_id, "Plan: Schreibfeder")
    save_private_note(vault, session_id, "Federleicht")
    hits = VaultSearch(vault).find_hits("feder", None)
    assert [hit.source for hit in hits] == ["client", "note", "transcript", "transcript"]
    client_id, other_client_id = (vault.sessions.get_info(id_).client_id for id_ in (session_id, other_id))
    assert set(vault.list_audit_entries(action="search")[-1].ids) == {session_id, other_id, other_client_id}
    assert find_texts(vault, "feder", (*PUBLIC_SOURCES, "private_note"), client_id) == [
        "Plan: Schreibfeder",
        "Federleicht",
        "Eine Feder.",
    ]
    assert not find_texts(vault, "feder", client_id=vault.clients.add("No sessions").id)


def test_limit_applies_after_the_client_filter(vault):
    client_id = vault.sessions.get_info(create_session(vault, "word one")).client_id
    create_session(vault, *["word"] * 5, client_name="Other")
    assert [hit.text for hit in VaultSearch(vault).find_hits("word", 2, client_id=client_id)] == ["word one"]


def test_concept_is_found_by_either_name_until_its_tag_is_rejected(vault):
    entity = Entity(2, 16, "Symptom", concept="insomnia")
    session_id = create_session(vault, "I lie awake a lot.", role="patient", entities=(entity,))
    for query, name in (("insomnia", "Sleep problems"), ("schlafstör", "Schlafstörungen")):
        (hit,) = VaultSearch(vault).find_hits(query, None)
        assert (hit.source, hit.concept, hit.index) == ("concept", name, 0)
    (old,) = vault.sessions.load(session_id).utterances
    new = replace(old, entities=(replace(entity, review="rejected"),))
    vault.sessions.apply_change(session_id, Change("reject", (Splice(0, (old,), (new,)),)))
    assert not find_texts(vault, "insomnia") and not verify_vault(vault)


def test_earlier_index_is_migrated_once_and_erasure_leaves_no_suffix(vault, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(search_index, "_build_row", lambda utterance: " ".join(fold_words(utterance.text)))
        session_id = create_session(vault, "Xylophonangst", *(f"qqword{n}" for n in range(500)))
    with vault.database.write_transaction("test") as transaction:
        transaction.db.execute(f"DROP VIEW {search_index.VERSION_VIEW}")
    vault.close()

    def raise_disk_full(*_):
        raise UserError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(search_index, "add_rows", raise_disk_full)
        with unlock_vault(vault.directory) as reopened:
            assert "not upgraded" in reopened.notices[0]
            assert find_texts(reopened, "xylo") and not find_texts(reopened, "angst")
    unlock_vault(vault.directory).close()
    with unlock_vault(vault.directory) as reopened:
        assert len(reopened.list_audit_entries(action="search.reindex")) == 1
        assert find_texts(reopened, "angst") == ["Xylophonangst"] and not verify_vault(reopened)
        markers = {b"phonangst", "·word".encode()}
        assert find_markers(vault.directory, markers) == markers
        erase_session(reopened, session_id)
        assert not find_markers(vault.directory, markers)
