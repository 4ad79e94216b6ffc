"""The kinds of record and document in a vault. The values are stored: never change one."""

from enum import StrEnum
from typing import NewType

DOCUMENT_PREFIX = "document/"

DocumentAction = NewType("DocumentAction", str)  # an audit action derived from a `DocumentKind`
DocumentRecordKind = NewType("DocumentRecordKind", str)  # a record kind derived from a `DocumentKind`


class RecordKind(StrEnum):
    """The `kind` column of the records that are not documents."""

    # Owned by the vault
    ALARM = "alarm"
    BACKUP = "backup"
    ERASED = "erased"
    KEYS = "keys"
    LOCATION = "location"
    MAPS_PRUNED = "maps-pruned"
    RECOVERY_KEY_UNCONFIRMED = "recovery-key-unconfirmed"
    ROTATION_PENDING = "rotation-pending"
    SNAPSHOT = "snapshot"
    USER = "user"
    WAIVED = "waived"
    WITHDRAWALS = "withdrawals"

    # Owned by a client
    CLIENT = "client"
    FORMER_NAMES = "former-names"  # digests of the names before a rename or merge

    # Owned by a session
    DIGEST = "digest"
    ERASED_AUDIO = "erased-audio"
    SESSION_HEADER = "heading"  # the session without its utterances
    CHUNK_TABLE = "outline"
    TEXT_CHUNK = "passage"
    REVISION = "revision"
    SESSION = "session"
    TRACK = "track"


AnyRecordKind = RecordKind | DocumentRecordKind


class DocumentKind(StrEnum):
    """A member is all that the vault needs to store, log, verify, back up and erase a kind of document."""

    # Owned by the vault
    CODEBOOK = "codebook"
    ENTITY_WEIGHTS = "entity-weights"  # the tagger fine-tuned on review decisions
    THERAPIST_VOICE = "therapist-voice"  # stored only at their request
    TRAINING_CHECKPOINT = "training-checkpoint"  # of that fine-tuning; any erasure deletes it

    # Owned by a client
    CONCEPTS = "concepts"  # the clinician's merges, splits and names
    PSEUDONYMS = "pseudonyms"
    TREATMENT_PLAN = "treatment-plan"
    VOCABULARY = "vocabulary"

    # Owned by a session
    CHECKPOINT = "checkpoint"
    COMPLETED_HOMEWORK = "completed-homework"
    DAMAGE = "damage"
    NAMES = "names"
    NOTE = "note"
    NOTE_HISTORY = "note-history"
    OPTIONS = "options"
    PENDING_ANALYSIS = "pending-analysis"
    PRIVATE_NOTE = "private-note"
    PRIVATE_NOTE_HISTORY = "private-note-history"
    PROSE = "prose"
    SCORE_HISTORY = "score-history"  # each version of the typed scores
    ROW_VARIABLES = "row-variables"
    SOURCE = "source"
    VOICES = "voices"

    @property
    def record_kind(self) -> DocumentRecordKind:
        return DocumentRecordKind(DOCUMENT_PREFIX + self)

    @property
    def save_action(self) -> DocumentAction:
        return DocumentAction(f"{self}.save")

    @property
    def delete_action(self) -> DocumentAction:
        return DocumentAction(f"{self}.delete")


AUDIO_DERIVED_KINDS = (DocumentKind.CHECKPOINT, DocumentKind.VOICES)  # erased with the audio
