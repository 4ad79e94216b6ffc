import datetime

import pytest
from msgspec.structs import replace

from engine.core.concepts import ConceptEdits, get_split_id
from engine.core.digest import build_digest
from engine.core.errors import UserError
from engine.core.session import Measure, Medication, RiskMention, Utterance
from engine.insight.history import build_client_history
from engine.insight.quotes import QuoteLoader
from engine.maintenance.erasure import erase_session
from engine.services import history as history_service
from engine.vault import SessionInfo
from engine.vault.kinds import DocumentKind
from tests.support.sample_sessions import build_session, build_utterance, store_session


def build_mention(text, concept=None, label="Symptom", status="present", *, past=False):
    utterance = build_utterance("P", f"Well, {{{text}|{label}|{status}}}.")
    return replace(utterance, entities=(replace(utterance.entities[0], concept=concept, past=past),))


def build_history(*sessions, edits=None, signals=True):
    """Each of `sessions` is a list of utterances."""
    infos = [SessionInfo(str(n), "client", datetime.date(2026, 1, 1)) for n in range(len(sessions))]
    digests = [build_digest(utterances) for utterances in sessions]
    return build_client_history(infos, digests, edits or ConceptEdits(), signals=signals)


def count_mentions(history):
    return {concept.name: concept.mention_count for concept in history.concepts}


def test_only_client_self_reports_count():
    utterances = [
        build_utterance("T", "Any {headaches|Symptom}?"),
        build_utterance("P", "No {nausea|Symptom|denied}. Mum has {asthma|Symptom|other}."),
        build_utterance(
            "P", "A {cold|Symptom|present|rejected} day. {Insomnia|Symptom}, {insomnia|Symptom}."
        ),
        build_utterance("P", "{Subtitles|Symptom}", doubtful=True),
        build_utterance("O", "I get {migraines|Symptom}."),
    ]
    assert count_mentions(build_history(utterances)) == {"Sleep problems": 2}


@pytest.mark.parametrize(
    ("sessions", "expected"),
    [
        (["", "+"], "new"),
        (["+", "+"], "again"),
        (["+", ""], "absent"),
        (["+", "-"], "denied"),
        (["+", "++-"], "again"),
        (["++", "+", "-"], "absent"),
        (["++", "-", "-"], "denied"),
        (["p", ""], "past"),
        (["p", "-"], "past"),
        (["", "pp+"], "new"),
        (["p", "+"], "again"),
        (["++", "p"], "absent"),
    ],
)
def test_trend(sessions, expected):
    mentions = {
        "+": build_mention("it", "insomnia"),
        "-": build_mention("it", "insomnia", status="denied"),
        "p": build_mention("it", "insomnia", past=True),
    }
    [concept] = build_history(*([mentions[code] for code in codes] for codes in sessions)).concepts
    assert concept.get_trend(len(sessions)) == expected


def test_recurring_and_recent_concepts_rank_above_old_and_past_ones():
    recurring, old, recent = (build_mention("it", concept) for concept in ("insomnia", "cough", "nausea"))
    last = [build_mention("it", "asthma", past=True), build_mention("Ann", label="Person"), recent, recurring]
    history = build_history([old, recurring], [recurring], [], [], [], last)
    assert list(count_mentions(history)) == [
        *("Sleep problems", "Nausea", "Ann", "Asthma or lung disease", "Cough")
    ]


def test_unlinked_mentions_are_stemmed_except_people():
    first = [build_mention("verruca patch"), build_mention("Ann", label="Person")]
    last = [build_mention("verruca patches"), build_mention("Anne", label="Person")]
    assert count_mentions(build_history(first, last)) == {"verruca patch": 2, "Ann": 1, "Anne": 1}


def test_clusters_that_share_a_wording_are_one_concept_across_sessions():
    first = [build_mention("wart", "~wart"), build_mention("verruca", "~wart")]
    last = [build_mention("verrucas", "~verrucas"), *[build_mention("foot wart", "~verrucas")] * 2]
    assert count_mentions(build_history(first, last)) == {"foot wart": 5}
    edits = ConceptEdits().split_member(get_split_id("Foot wart"))
    assert count_mentions(build_history(first, last, edits=edits)) == {"wart": 3, "foot wart": 2}
    edits = ConceptEdits().rename_members(["Symptom:wart"], "A").rename_members(["Symptom:verruca"], "B")
    assert count_mentions(build_history(first, last, edits=edits)) == {"A": 1, "B": 4}


def test_facts_are_listed_over_time_and_signals_off_hides_risk_and_emotions():
    def build_facts(dose, score):
        return replace(
            build_mention("sad", "sadness", "Emotion"),
            risk_mentions=(RiskMention(0, 4, 0, "suicide", "disclosed"),),
            medications=(Medication(0, 4, "sertraline", dose),),
            measures=(Measure(0, 4, "PHQ-9", score),),
        )

    sessions = [build_facts("50 mg", 18)], [], [build_utterance("T", "And?"), build_facts("100 mg", 9)]
    history = build_history(*sessions)
    assert [(*f[:2], f.value.dose) for f in history.medications["sertraline"]] == [
        *((0, 0, "50 mg"), (2, 1, "100 mg"))
    ]
    assert [fact.value.score for fact in history.measures["PHQ-9"]] == [18, 9]
    assert [fact.session_index for fact in history.risk_findings["suicide"]] == [0, 2]
    hidden = build_history(*sessions, signals=False)
    assert (hidden.risk_findings, hidden.concepts, len(hidden.medications)) == ({}, [], 1)


def test_quote_is_read_from_any_chunk_and_is_none_once_its_session_has_changed(vault):
    first, last = build_mention("no sleep", "insomnia", past=True), build_mention("awake", "insomnia")
    session_id, client_id = store_mentions(vault, "Ana", first, *[Utterance("Mm.")] * 40, last)
    history = history_service.load_client_history(vault, client_id, signals=True)
    (concept,), loader = history.concepts, QuoteLoader(vault, history.sessions)
    quote = loader.load_mention(concept, 0, 0)
    assert (quote.text, quote.phrase, quote.status) == ("Well, no sleep.", "no sleep", "past")
    assert loader.load_mention(concept, 0, 1).utterance_index == 41
    assert loader.load_mention(concept, 0, 2) is None
    loader = QuoteLoader(vault, history.sessions)
    loader.load_mention(concept, 0, 0)
    erase_session(vault, session_id)
    assert loader.load_mention(concept, 0, 1) is None


def store_mentions(vault, name, *mentions):
    session_id = store_session(vault, build_session(*mentions), name=name)
    return session_id, vault.sessions.get_info(session_id).client_id


def load_concepts(vault, client_id):
    return {c.name: c for c in history_service.load_client_history(vault, client_id, signals=True).concepts}


def test_edits_apply_to_later_sessions_of_one_client_and_can_be_reversed(vault):
    mentions = [
        build_mention(*item) for item in [("awake", "insomnia"), ("wired", "insomnia"), ("flat", "fatigue")]
    ]
    _, client_id = store_mentions(vault, "Ann", *mentions)
    _, other_id = store_mentions(vault, "Bo", *mentions)

    def count(client_id):
        return {name: concept.mention_count for name, concept in load_concepts(vault, client_id).items()}

    concepts = load_concepts(vault, client_id)
    history_service.merge_concepts(vault, client_id, concepts["Fatigue"], concepts["Sleep problems"])
    history_service.rename_concept(
        vault, client_id, load_concepts(vault, client_id)["Sleep problems"], " Nights "
    )
    history_service.split_concept(vault, client_id, get_split_id("wired"))
    store_mentions(vault, "Ann", build_mention("tired", "fatigue"), build_mention("Wired", "restlessness"))
    assert count(client_id) == {"Nights": 3, "wired": 2}
    assert count(other_id) == {"Sleep problems": 2, "Fatigue": 1}

    history_service.split_concept(vault, client_id, "fatigue")
    concepts = load_concepts(vault, client_id)
    history_service.merge_concepts(vault, client_id, concepts["wired"], concepts["Nights"])
    history_service.rename_concept(vault, client_id, load_concepts(vault, client_id)["Nights"], "")
    assert count(client_id) == {"Sleep problems": 3, "Fatigue": 2}
    with pytest.raises(UserError, match="at most 60"):
        history_service.rename_concept(vault, client_id, concepts["Nights"], "x" * 61)


def test_merged_clients_keep_both_sets_of_edits(vault):
    client_ids = []
    for name, concept in (("Ann", "insomnia"), ("Bo", "fatigue")):
        client_ids.append(store_mentions(vault, name, build_mention("it", concept))[1])
        [history] = load_concepts(vault, client_ids[-1]).values()
        history_service.rename_concept(vault, client_ids[-1], history, f"Named for {name}")
    vault.clients.merge(*client_ids)
    assert set(load_concepts(vault, client_ids[1])) == {"Named for Ann", "Named for Bo"}


def test_erasing_a_session_removes_its_words_from_the_edits(vault):
    _, client_id = store_mentions(vault, "Ann", build_mention("awake", "insomnia"))
    erased_id, _ = store_mentions(
        vault, "Ann", build_mention("Tobias", label="Person"), build_mention("zonked")
    )
    concepts = load_concepts(vault, client_id)
    history_service.rename_concept(vault, client_id, concepts["Tobias"], "Her lover")
    history_service.rename_concept(vault, client_id, concepts["Sleep problems"], "Nights")
    history_service.split_concept(vault, client_id, get_split_id("zonked"))
    erase_session(vault, erased_id)
    assert [version.data for version in vault.documents.list_versions(client_id, DocumentKind.CONCEPTS)] == [
        b'{"groups":[{"members":["insomnia"],"name":"Nights"}],"split_ids":[]}'
    ]
