import base64

import pytest

from engine.core.errors import UserError
from engine.core.session import Change, Session, Splice, Utterance
from engine.maintenance.erasure import erase_audio, erase_client, erase_session, erase_trained_weights
from engine.maintenance.repair import repair_vault
from engine.vault import snapshot
from engine.vault.track import AudioTrack
from engine.vault.verification import verify_vault
from tests.support.sample_vault import PASSPHRASE, SESSION_DATE, generate_session, generate_tone
from tests.support.vault_probes import find_markers, flip_bit, read_files, unlock_vault

# The search index is prefix-compressed, so these markers are word suffixes.
AUDIO_MARKERS = {b"voiceprint", b"halfheard"}
SESSION_MARKERS = {b"qxylophant", b"qwombatique", b"notemarker"}
CLIENT_MARKERS = {b"uillfeather", b"vocabmarker"}


@pytest.fixture
def marked_session(vault, client):
    """The id and audio key of a session that contains the markers, stored between two of another client."""
    other_id = vault.clients.add("Other").id
    vault.clients.set_consent(other_id, True)
    vault.sessions.create(other_id, SESSION_DATE, content=generate_session(50, 1), audio=[generate_tone(1)])
    utterances = tuple(Utterance(f"ba zqxylophant {n}") for n in range(100))
    session_id = vault.sessions.create(
        client, SESSION_DATE, content=Session(utterances=utterances), audio=[generate_tone(1)]
    )
    vault.sessions.apply_change(
        session_id, Change("edit", (Splice(0, utterances[:1], (Utterance("zqwombatique"),)),))
    )
    vault.documents.put(session_id, "note", b"notemarker")
    vault.documents.put(session_id, "voices", b"voiceprint" * 2000)
    vault.documents.append(session_id, "checkpoint", b"halfheard")
    vault.documents.put(client, "vocabulary", b'["vocabmarker"]')
    vault.sessions.create(other_id, SESSION_DATE, content=generate_session(50, 2))
    vault.refresh_snapshot()
    with vault.database.read_transaction() as reader:
        return session_id, base64.b64encode(reader.get(session_id, "track", AudioTrack).key)


@pytest.mark.parametrize(
    ("erase", "erased_markers"),
    [
        (erase_audio, AUDIO_MARKERS),
        (erase_session, AUDIO_MARKERS | SESSION_MARKERS),
        (erase_client, AUDIO_MARKERS | SESSION_MARKERS | CLIENT_MARKERS),
    ],
)
def test_erasure_removes_markers_from_all_decrypted_pages(
    vault, client, marked_session, erase, erased_markers
):
    session_id, audio_key = marked_session
    all_markers = AUDIO_MARKERS | SESSION_MARKERS | CLIENT_MARKERS | {audio_key}
    assert find_markers(vault.directory, all_markers) == all_markers
    entries_before = vault.list_audit_entries()

    assert erase(vault, client if erase is erase_client else session_id) == []

    assert find_markers(vault.directory, all_markers) == all_markers - erased_markers - {audio_key}
    assert len([*vault.directory.glob("audio/*")]) == len([*vault.directory.glob("snapshot/*.db")]) == 1
    assert vault.list_audit_entries()[: len(entries_before)] == entries_before
    assert vault.list_audit_entries(session_id, action="erase")
    assert vault.sessions.load(vault.sessions.all()[-1].id) == generate_session(50, 2)
    assert not verify_vault(vault)


def test_interrupted_erasure_completes_at_next_unlock(vault, marked_session, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(snapshot, "finish_erasure", lambda _: raise_interrupt())
        erase_session(vault, marked_session[0])
    vault.database.close()
    assert find_markers(vault.directory, SESSION_MARKERS)
    with unlock_vault(vault.directory):
        assert not find_markers(vault.directory, SESSION_MARKERS)


def raise_interrupt():
    raise KeyboardInterrupt


def test_erasure_removes_quarantined_files(vault, marked_session):
    vault.log("view")
    vault.close()
    flip_bit(vault.directory / "records.db", 0)
    with repair_vault(vault.directory, PASSPHRASE) as repaired:
        assert read_files(vault.directory / "damaged")
        erase_session(repaired, marked_session[0])
    assert not find_markers(vault.directory, SESSION_MARKERS)


def test_writes_after_erasure_are_rejected(vault, marked_session):
    session_id = marked_session[0]
    erase_audio(vault, session_id)
    with pytest.raises(UserError, match="audio was erased"):
        vault.documents.put(session_id, "voices", b"late")
    erase_session(vault, session_id)
    for late_write in (
        lambda: vault.documents.put(session_id, "note", b"late"),
        lambda: vault.sessions.store_analysis(session_id, generate_session(1)),
        lambda: vault.sessions.add_mark(session_id, 1),
    ):
        with pytest.raises(UserError):
            late_write()


def test_rejected_erasure_keeps_all_audio(vault, client, marked_session):
    vault.audio.start_recorder(vault.sessions.create(client, SESSION_DATE, state="recording"))
    with pytest.raises(UserError, match="still running"):
        erase_client(vault, client)
    assert list(vault.audio.read_blocks(marked_session[0])) and not verify_vault(vault)


def test_trained_weights_are_erased_with_a_session_that_they_learnt_from(vault, client):
    vault.log("training.start", vault.sessions.create(client, SESSION_DATE))
    vault.documents.put(None, "entity-weights", b"learnt weights")
    assert "Train it again" in erase_client(vault, client)[0]
    assert not find_markers(vault.directory, {b"learnt weights"})


def test_trained_weights_outlive_an_unrelated_erasure_and_are_erasable(vault, client):
    vault.documents.put(None, "entity-weights", b"learnt weights")
    assert not erase_client(vault, client)
    assert find_markers(vault.directory, {b"learnt weights"})
    erase_trained_weights(vault)
    assert not find_markers(vault.directory, {b"learnt weights"})
