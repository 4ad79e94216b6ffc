import datetime
import random
import threading

import msgspec
import pytest
from msgspec.structs import replace

from engine.core.errors import UserError
from engine.core.session import Change, Entity, Session, Splice, Utterance
from engine.pseudonyms.terms import PseudonymMap, Term
from engine.vault.verification import verify_vault
from tests.support.sample_vault import SESSION_DATE, generate_session, generate_tone
from tests.support.vault_probes import unlock_vault


def make_session(*texts):
    return Session(utterances=tuple(map(Utterance, texts)))


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_match_list_model_in_text_index_counts_and_history(vault, client, seed):
    rng, numbers = random.Random(seed), iter(range(10**6))

    def make_utterances(count):
        tags = [(), (Entity(0, 1, "Symptom"),)]
        return tuple(Utterance(f"w{next(numbers)}x all", entities=rng.choice(tags)) for _ in range(count))

    original = make_utterances(rng.choice([0, 16, 50]))
    model, session_id = (
        list(original),
        vault.sessions.create(client, SESSION_DATE, content=Session(utterances=original)),
    )
    for _ in range(40):
        splices = []
        for _ in range(rng.randint(1, 3)):
            index = rng.randint(0, len(model))
            old = tuple(model[index : index + rng.choice([0, 1, 1, 2, 40])])
            splices.append(
                Splice(index, old, make_utterances(rng.choice([0, 1, 1, 2, 3, 70, len(old), len(old)])))
            )
            Change("edit", (splices[-1],)).apply(model)
        vault.sessions.apply_change(session_id, Change("edit", tuple(splices)))

    assert list(vault.sessions.load(session_id).utterances) == model
    info = vault.sessions.get_info(session_id)
    assert (info.utterances, info.open_entities) == (len(model), sum(len(u.entities) for u in model))
    assert [(h.index, h.text) for h in vault.sessions.search("all", None)] == [
        *enumerate(u.text for u in model)
    ]
    for revision in reversed(vault.sessions.list_revisions(session_id)):
        revision.change.build_inverse("undo").apply(model)
    assert tuple(model) == original
    assert not verify_vault(vault)


@pytest.mark.parametrize("index", [-1, 0, 2, 99])
def test_stale_edit_is_rejected_atomically(vault, client, index):
    session_id = vault.sessions.create(client, SESSION_DATE, content=make_session("a", "b"))
    head, valid_splice = vault.get_audit_head(), Splice(0, (Utterance("a"),), (Utterance("z"),))
    with pytest.raises(UserError, match="changed elsewhere"):
        vault.sessions.apply_change(
            session_id, Change("edit", (valid_splice, Splice(index, (Utterance("b"),), ())))
        )
    assert (vault.sessions.load(session_id), vault.get_audit_head()) == (make_session("a", "b"), head)
    assert not vault.sessions.search("z")


def test_revision_write_count_is_independent_of_session_length(vault, client):
    digest_counts = []
    for length in (20, 2000):
        content = generate_session(length)
        session_id, old = vault.sessions.create(client, SESSION_DATE, content=content), content.utterances[17]
        vault.sessions.apply_change(
            session_id, Change("reject", (Splice(17, (old,), (replace(old, entities=()),)),))
        )
        digest_counts.append(len(vault.list_audit_entries(limit=1)[0].digests))
    assert digest_counts == [4, 4]


def test_reanalysis_keeps_marks_duration_and_previous_text(vault, client):
    session_id = vault.sessions.create(
        client, SESSION_DATE, content=make_session("first"), audio=[generate_tone(2)]
    )
    vault.sessions.add_mark(session_id, 1.5)
    vault.sessions.store_analysis(
        session_id, replace(make_session("second"), models={"speech": "whisper-tiny"})
    )
    stored, (revision,) = vault.sessions.load(session_id), vault.sessions.list_revisions(session_id)
    assert (stored.marks, stored.duration, vault.sessions.get_info(session_id).state) == ((1.5,), 2, "ready")
    assert (revision.change.splices[0].old[0].text, revision.user) == ("first", "Dr Ilse Marrow")
    assert vault.list_audit_entries(session_id, action="analyse")[0].detail == "speech whisper-tiny"
    assert not vault.sessions.search("first")


def test_undecodable_session_is_not_stored(vault, client):
    session_id = vault.sessions.create(client, SESSION_DATE, content=make_session("kept"))
    invalid_utterance = Utterance("x", entities=(Entity(0, 1, "Symptom", confidence=float("nan")),))
    with pytest.raises(ValueError, match="float"):
        vault.sessions.store_analysis(session_id, Session(utterances=(invalid_utterance,)))
    assert vault.sessions.load(session_id) == make_session("kept")


@pytest.mark.parametrize(
    ("query", "expected_indexes"),
    [
        ("MUDE", [0]), ("müde strasse", [0]), ("mu\u0308de", [0]), ("JOSÉ", [1]), ("jose can't", [1]),
        ("pani", [2]), ("attack panic", [2]), ("soren", [2]), ("müde panic", []), ("", []),
        ('" OR * NEAR( -- \0', []), ("ΟΔΟΣ", [3]),
        ('"panic attack" laugh', [2]), ('"attack panic"', []), ("„pani“", []),
    ],
)  # fmt: skip
def test_search_ignores_case_and_accents_and_escapes_query_syntax(vault, client, query, expected_indexes):
    texts = make_session("Müde auf der Straße.", "Jose can’t sleep", "[laughs] Søren's panic-attack", "οδός")
    vault.sessions.create(client, SESSION_DATE, content=texts)
    assert [hit.index for hit in vault.sessions.search(query)] == expected_indexes


def test_find_move_redate_and_sort_sessions(vault, client):
    first, second = (
        vault.sessions.create(client, SESSION_DATE, fingerprint=f, content=make_session("word")) for f in "ab"
    )
    other = vault.clients.add("Other").id
    vault.sessions.move(first, other)
    vault.sessions.set_date(first, datetime.datetime(2026, 5, 1, 9, 30))
    assert (vault.sessions.find_by_fingerprint("b"), vault.sessions.find_by_fingerprint("c")) == (
        second,
        None,
    )
    assert [info.id for info in vault.sessions.all()] == [second, first]
    assert [(info.id, info.date) for info in vault.sessions.all(other)] == [
        (first, datetime.date(2026, 5, 1))
    ]
    assert [hit.session_id for hit in vault.sessions.search("word")] == [first, second]


def test_storing_and_recording_require_consent(vault, client):
    session_id = vault.sessions.create(client, SESSION_DATE)
    vault.clients.set_consent(client, False)
    for attempt in (
        lambda: vault.sessions.create(client, SESSION_DATE),
        lambda: vault.audio.store(session_id, [generate_tone(1)]),
        lambda: vault.audio.start_recorder(session_id),
    ):
        with pytest.raises(UserError, match="consent"):
            attempt()
    assert (len(vault.sessions.all()), [*vault.directory.glob("audio/*")]) == (1, [])


def test_client_names_are_unique_ignoring_case_and_whitespace(vault, client):
    assert vault.clients.find("  zoe\u0308   QUILLFEATHER\x1b").id == client
    assert vault.clients.find("Zoe Quillfeather") is None
    other = vault.clients.add("Other").id
    for attempt in (lambda: vault.clients.add("OTHER"), lambda: vault.clients.rename(client, "other")):
        with pytest.raises(UserError, match="Another client"):
            attempt()
    vault.clients.rename(other, "OTHER")
    vault.clients.set_archived(other, True)
    assert [(c.name, c.archived) for c in vault.clients.all()] == [
        ("OTHER", True),
        ("Zoë Quillfeather", False),
    ]


def test_merge_combines_sessions_vocabulary_and_pseudonym_terms(vault, client):
    session_id, target = vault.sessions.create(client, SESSION_DATE), vault.clients.add("Target").id
    for owner, words in ((client, b'["a","b"]'), (target, b'["b","c"]')):
        vault.documents.put(owner, "vocabulary", words)
        pseudonym_map = PseudonymMap(salt=owner, added=[Term(f"Friend of {owner}", "person", "added")])
        vault.documents.put(owner, "pseudonyms", msgspec.json.encode(pseudonym_map))
    vault.clients.merge(client, target)
    assert vault.sessions.get_info(session_id).client_id == target
    assert vault.documents.get(target, "vocabulary") == b'["b","c","a"]'
    pseudonym_map = msgspec.json.decode(vault.documents.get(target, "pseudonyms"), type=PseudonymMap)
    assert pseudonym_map.salt == target
    assert [term.text for term in pseudonym_map.added] == [f"Friend of {target}", f"Friend of {client}"]
    assert ([c.id for c in vault.clients.all()], vault.documents.get(client, "vocabulary")) == (
        [target],
        None,
    )


def test_append_keeps_document_history_and_put_replaces_it(vault):
    vault.documents.put(None, "note", b"1")
    vault.documents.put(None, "note", b"2")
    vault.documents.append(None, "note", b"3")
    assert [version.data for version in vault.documents.list_versions(None, "note")] == [b"2", b"3"]
    assert vault.documents.get(None, "note") == b"3"
    vault.documents.delete(None, "note")
    assert vault.documents.get(None, "note") is None


def test_slow_import_does_not_block_a_revision(vault, client):
    session_id = vault.sessions.create(client, SESSION_DATE, content=make_session("a"))

    def generate_blocks():
        yield generate_tone(1)
        change = Change("edit", (Splice(0, (Utterance("a"),), (Utterance("b"),)),))
        review = threading.Thread(target=vault.sessions.apply_change, args=(session_id, change))
        review.start()
        review.join(10)
        assert vault.sessions.load(session_id) == make_session("b")
        with unlock_vault(vault.directory) as second_instance:  # must not remove the incomplete audio file
            assert not verify_vault(second_instance)
        yield generate_tone(1)

    assert (
        vault.sessions.get_info(vault.sessions.create(client, SESSION_DATE, audio=generate_blocks())).duration
        == 2
    )
    assert not verify_vault(vault)
