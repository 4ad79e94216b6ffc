import random

import pytest
from msgspec.structs import replace

from engine.core.digest import MentionKey, build_digest
from engine.core.risk import list_risk_findings
from engine.core.session import Change, Measure, Medication, RiskMention, Session, Splice
from engine.maintenance.erasure import erase_session
from engine.vault.kinds import RecordKind
from engine.vault.verification import verify_vault
from tests.support.sample_sessions import build_session, build_utterance
from tests.support.sample_vault import SESSION_DATE


def generate_utterances(rng, count):
    def generate_utterance():
        review = rng.choice(["open", "accepted", "rejected"])
        status = rng.choice(["present", "denied", "other"])
        return build_utterance(
            rng.choice("PPT"),
            f"{{{rng.choice('abc')}|Symptom|{status}|{review}}}",
            risk_mentions=(RiskMention(0, 1, rng.randrange(3), "abuse", "unclear", review=review),),
            medications=(Medication(0, 1, "sertraline", review=review),) * rng.randrange(3),
            measures=(Measure(0, 1, "PHQ-9", rng.randrange(27), review=review),) * rng.randrange(2),
        )

    return tuple(generate_utterance() for _ in range(count))


def normalize_digest(digest):
    return replace(digest, mention_counts=dict(digest.mention_counts))


def test_digest_counts_self_reports_and_omits_rejected_annotations():
    utterances = [
        build_utterance("T", "Any {pain|Symptom}?", risk_mentions=(RiskMention(0, 3, 7, "abuse", "denied"),)),
        build_utterance(
            "P",
            "{pain|Symptom}, {pain|Symptom}, no {nausea|Symptom|denied}, her {flu|Symptom|other}",
            risk_mentions=(RiskMention(0, 4, 7, "abuse", "denied"),),
            medications=(Medication(0, 4, "pain", review="rejected"), Medication(6, 10, "aspirin", "1 g")),
        ),
    ]
    digest = build_digest(utterances)
    assert dict(digest.mention_counts) == {
        MentionKey("Symptom", None, "pain", "present"): 2,
        MentionKey("Symptom", None, "nausea", "denied"): 1,
    }
    assert digest.medications == ((1, Medication(6, 10, "aspirin", "1 g")),)
    assert digest.list_risk_findings() == list_risk_findings(utterances)


def test_stored_digest_equals_a_rebuilt_one_after_every_write(vault, client):
    rng = random.Random(0)
    utterances = list(generate_utterances(rng, 20))
    session_id = vault.sessions.create(client, SESSION_DATE, content=build_session(*utterances))
    for step in range(60):
        splices = []
        for _ in range(rng.randint(1, 3)):
            index = rng.randint(0, len(utterances))
            old = tuple(utterances[index : index + rng.randrange(4)])
            splices.append(Splice(index, old, generate_utterances(rng, rng.randrange(4))))
            utterances[index : index + len(old)] = splices[-1].new
        if step % 10 == 9:
            vault.sessions.store_analysis(session_id, build_session(*utterances))
        else:
            vault.sessions.apply_change(session_id, Change("edit", tuple(splices)))
        [digest] = vault.sessions.load_digests([session_id])
        assert normalize_digest(digest) == normalize_digest(build_digest(utterances))
    assert "session.index" not in {entry.action for entry in vault.list_audit_entries()}


@pytest.mark.parametrize("last_write", ["create", "analyze", "edit"])
def test_digest_is_rebuilt_once_after_a_write_that_did_not_update_it(vault, client, monkeypatch, last_write):
    old, new = (build_utterance("P", f"{{{text}|Symptom}}") for text in ("pain", "nausea"))
    if last_write != "create":
        content = build_session(old) if last_write == "edit" else Session()
        session_id = vault.sessions.create(client, SESSION_DATE, content=content)
    with monkeypatch.context() as patch:
        patch.setattr("engine.vault.sessions.write_digest", lambda *_: None)
        if last_write == "create":
            session_id = vault.sessions.create(client, SESSION_DATE, content=build_session(new))
        elif last_write == "analyze":
            vault.sessions.store_analysis(session_id, build_session(new))
        else:
            vault.sessions.apply_change(session_id, Change("edit", (Splice(0, (old,), (new,)),)))
    for _ in range(2):
        assert vault.sessions.load_digests([session_id]) == [build_digest([new])]
    assert [entry.action for entry in vault.list_audit_entries()].count("session.index") == 1
    assert verify_vault(vault) == []


def test_digest_is_erased_with_its_session(vault, client):
    session_id = vault.sessions.create(client, SESSION_DATE)
    with vault.database.read_transaction() as reader:
        assert RecordKind.DIGEST in reader.list_kinds(session_id)
    erase_session(vault, session_id)
    with vault.database.read_transaction() as reader:
        assert reader.list_kinds(session_id) == []
