"""Builds training data from reviewed entities. An open entity is neither a positive nor a negative."""

from typing import TYPE_CHECKING, NamedTuple

from engine.core.errors import UserError
from engine.core.session import Session, Utterance
from engine.review.entity_edits import remove_overlaps

if TYPE_CHECKING:
    from engine.vault import Vault

HELD_OUT_INTERVAL = 4
MIN_TRAIN_ENTITIES = 20
MIN_HELD_OUT_ENTITIES = 10
MAX_UTTERANCE_CHARS = 100_000


class TrainingSplit(NamedTuple):
    session_ids: list[str]
    train_sessions: list[Session]
    held_out_sessions: list[Session]


def select_reviewed_utterances(session: Session) -> Session:
    """Return a session with only the text and entities of the utterances that are usable for training."""
    usable = [
        u
        for u in session.utterances
        if u.text.strip() and len(u.text) <= MAX_UTTERANCE_CHARS and not (u.doubtful or u.dictated)
    ]
    tagged = [u for u in usable if u.entities]
    reviewed = [u for u in tagged if all(entity.review != "open" for entity in u.entities)]
    # An untagged utterance is a negative example only if the whole session has been reviewed.
    untagged = [u for u in usable if not u.entities] if reviewed and len(reviewed) == len(tagged) else []
    negatives = untagged[:: max(len(untagged) // max(len(reviewed), 1), 1)][: len(reviewed)]
    return Session(
        utterances=tuple(
            Utterance(u.text, entities=remove_overlaps(u.entities)) for u in reviewed + negatives
        )
    )


def lacks_emotion_tags(session: Session) -> bool:
    """Return True if `session` was analyzed with signals off."""
    return "entities" in session.models and "conditions" not in session.models


def build_training_split(vault: "Vault", *, signals: bool = True) -> TrainingSplit:
    """With `signals`, sessions without Emotion tags are omitted: they would teach the tagger to find none."""
    consenting_ids = {client.id for client in vault.clients.all() if client.consent}
    infos = [info for info in vault.sessions.all() if info.utterances and info.client_id in consenting_ids]
    # Sorted by creation time, so that a held-out session stays held out as sessions are added.
    sessions_by_id = {
        info.id: select_reviewed_utterances(session)
        for info in sorted(infos, key=lambda i: i.created)
        if not (lacks_emotion_tags(session := vault.sessions.load(info.id)) and signals)
    }
    sessions_by_id = {
        session_id: session for session_id, session in sessions_by_id.items() if session.utterances
    }
    sessions = list(sessions_by_id.values())
    held_out = sessions[1::HELD_OUT_INTERVAL]
    train_sessions = [session for index, session in enumerate(sessions) if index % HELD_OUT_INTERVAL != 1]
    if (
        count_accepted(train_sessions) < MIN_TRAIN_ENTITIES
        or count_accepted(held_out) < MIN_HELD_OUT_ENTITIES
    ):
        raise UserError(
            "There is too little to learn from: {train_count} accepted tags to teach with "
            "({min_train_entities} are needed), and {held_out_count} in other sessions to test on "
            "({min_held_out_entities} are needed). Review more sessions first.",
            train_count=count_accepted(train_sessions),
            min_train_entities=MIN_TRAIN_ENTITIES,
            held_out_count=count_accepted(held_out),
            min_held_out_entities=MIN_HELD_OUT_ENTITIES,
        )
    return TrainingSplit(list(sessions_by_id), train_sessions, held_out)


def count_accepted(sessions: list[Session]) -> int:
    return sum(e.review == "accepted" for session in sessions for u in session.utterances for e in u.entities)
