"""The storage cost of revisions, and the decoding cost of an export."""

import random
from types import SimpleNamespace

import msgspec
import pytest
from msgspec.structs import replace

from audit import chain
from engine.core.diffs import diff_items, diff_text, patch_items, patch_text
from engine.core.errors import UserError
from engine.core.session import LABELS, ROLES, Change, Entity, Session, Signal, Splice, Utterance, Word
from engine.export import export_bundle
from engine.review.state import ReviewState
from engine.vault import revisions
from tests.support.sample_vault import SESSION_DATE, generate_session


def generate_utterance(rng):
    return Utterance(
        "".join(rng.choices("aab ü😀\n", k=rng.randrange(8))),
        start=rng.choice([None, 0.0, 1.5]),
        role=rng.choice([None, *ROLES]),
        entities=tuple(Entity(0, 1, rng.choice(LABELS[:2])) for _ in range(rng.randrange(5))),
        signal=rng.choice([None, Signal("Normal", {"Normal": 0.5}, ((0, 1),))]),
        words=tuple(Word(0, 1, 0.0, 1.0, rng.choice([0.5, 1.0])) for _ in range(rng.randrange(5))),
        doubtful=rng.random() < 0.2,
    )


def generate_change(rng, utterances):
    """Return a random change, and apply it to `utterances` in place."""
    splices = []
    for _ in range(rng.randrange(4)):
        index = rng.randint(0, len(utterances))
        old = tuple(utterances[index : index + rng.randrange(4)])
        if rng.random() < 0.6:
            field = rng.choice(Utterance.__struct_fields__)
            new = tuple(replace(item, **{field: getattr(generate_utterance(rng), field)}) for item in old)
        else:
            new = tuple(generate_utterance(rng) for _ in range(rng.randrange(4)))
        splices.append(Splice(index, old, new))
        utterances[index : index + len(old)] = new
    return Change("edit", tuple(splices))


def test_patch_inverts_diff():
    rng = random.Random(0)
    for _ in range(2000):
        source, target = (tuple(rng.choices("ab", k=rng.randrange(7))) for _ in range(2))
        assert patch_items(source, diff_items(source, target)) == target
        source, target = "".join(source), "".join(target)
        assert patch_text(source, diff_text(source, target)) == target


@pytest.mark.parametrize("seed", range(5))
def test_history_returns_the_saved_changes_from_both_stored_forms(vault, client, monkeypatch, seed):
    rng = random.Random(seed)
    utterances = [generate_utterance(rng) for _ in range(20)]
    session_id = vault.sessions.create(client, SESSION_DATE, content=Session(utterances=tuple(utterances)))
    expected = []
    for _ in range(50):
        encode = rng.choice([msgspec.json.encode, revisions.encode_revision, revisions.encode_revision])
        monkeypatch.setattr("engine.vault.sessions.encode_revision", encode)
        old = tuple(utterances)
        change = generate_change(rng, utterances)
        if rng.random() < 0.1:
            change = Change("analyse", (Splice(0, old, tuple(utterances)),))
            vault.sessions.store_analysis(session_id, Session(utterances=tuple(utterances)))
        else:
            vault.sessions.apply_change(session_id, change)
        expected.append(change)
    actual = [revision.change for revision in vault.sessions.list_revisions(session_id)]
    assert msgspec.json.encode(actual) == msgspec.json.encode(expected)


def test_history_survives_an_analysis_of_an_emptied_session(vault, client):
    session_id = vault.sessions.create(
        client, SESSION_DATE, content=Session(utterances=(Utterance("first"),))
    )
    review = ReviewState(vault, session_id)
    review.correct_text("second")
    review.correct_text("")
    vault.sessions.store_analysis(session_id, Session(utterances=(Utterance("third"),)))
    splices = [revision.change.splices[0] for revision in vault.sessions.list_revisions(session_id)]
    assert [[item.text for item in splice.old] for splice in splices] == [["first"], ["second"], []]


def test_a_delta_is_not_applied_to_other_text():
    data = revisions.encode_revision(Change("edit", (Splice(0, (Utterance("old"),), (Utterance("new"),)),)))
    with pytest.raises(UserError, match="does not match"):
        revisions.revert_revision(data, [Utterance("other")])


def test_a_tag_decision_stores_under_300_bytes_in_a_turn_of_20000_words(vault, client):
    words = tuple(Word(5 * index, 5 * index + 4, index, index + 0.5, 0.9) for index in range(20_000))
    entities = tuple(Entity(word.first, word.last, "Symptom") for word in words[::20])
    turn = Utterance(" ".join(["ache"] * len(words)), entities=entities, words=words)
    session_id = vault.sessions.create(client, SESSION_DATE, content=Session(utterances=(turn,)))
    review = ReviewState(vault, session_id)
    review.cursor.move_to(0, entities[500].start)
    review.review_entity("rejected")
    review.undo()
    review.set_label("Trigger")
    review.cursor.move_to(0, words[7].first)
    review.set_label("Person")
    with vault.database.read_transaction() as reader:
        sizes = [len(data) for data, _ in reader.iter_parts(session_id, "revision")]
    assert len(sizes) == 4 and max(sizes) < 300


def test_exporting_one_session_decodes_only_its_audit_entries(vault, client, tmp_path, monkeypatch):
    exported_id, other_id = (
        vault.sessions.create(client, SESSION_DATE, content=generate_session(2)) for _ in range(2)
    )
    for _ in range(50):
        vault.log("view", other_id)
    decoded = []

    def decode_entry(body):
        decoded.append(msgspec.json.decode(body, type=chain.AuditEntry))
        return decoded[-1]

    monkeypatch.setattr(chain, "_decoder", SimpleNamespace(decode=decode_entry))
    export_bundle(vault, [exported_id], tmp_path / "bundle.zip")
    assert decoded and all({exported_id, client} & set(entry.ids) for entry in decoded)
