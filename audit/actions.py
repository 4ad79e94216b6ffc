"""The actions that audit entries record."""

from enum import StrEnum


class AuditAction(StrEnum):
    """The values are stored: never change one. Document writes use the actions of their `DocumentKind`.

    `AuditEntry.action` stays a `str`, because a log may contain actions that this version does not define.
    """

    # Vault and keys
    VAULT_CREATE = "vault.create"
    VAULT_LOCATE = "vault.locate"
    VAULT_MOVE = "vault.move"
    VAULT_REPAIR = "vault.repair"
    VAULT_RESTORE = "vault.restore"
    VAULT_RETAIN = "vault.retain"
    UNLOCK = "unlock"
    UNLOCK_FAIL = "unlock.fail"
    RECOVER = "recover"
    PASSPHRASE_BEGIN = "passphrase.begin"
    PASSPHRASE_CHANGE = "passphrase.change"
    PASSPHRASE_KEEP = "passphrase.keep"
    PASSPHRASE_REPAIR = "passphrase.repair"
    PASSPHRASE_SET = "passphrase.set"
    KEYS_POSTPONE = "keys.postpone"
    KEYS_ROTATE = "keys.rotate"
    RECOVERY_KEY_CHECK = "recovery-key.check"
    RECOVERY_KEY_REPLACE = "recovery-key.replace"

    # Integrity
    ALARM_ACKNOWLEDGE = "alarm.acknowledge"
    ALARM_ROLLBACK = "alarm.rollback"
    ALARM_STATE = "alarm.state"
    BACKUP = "backup"
    SEARCH_REINDEX = "search.reindex"
    SNAPSHOT = "snapshot"
    VERIFY_FAIL = "verify.fail"
    VERIFY_PASS = "verify.pass"

    # Clients
    CLIENT_ADD = "client.add"
    CLIENT_ARCHIVE = "client.archive"
    CLIENT_ERASE = "client.erase"
    CLIENT_MERGE = "client.merge"
    CLIENT_RENAME = "client.rename"
    CLIENT_UNARCHIVE = "client.unarchive"
    CONSENT_GIVE = "consent.give"
    CONSENT_REVOKE = "consent.revoke"
    CONSENT_SYNCHRONIZE = "consent.synchronize"

    # Sessions
    SESSION_ANALYZE = "session.analyse"
    SESSION_CREATE = "session.create"
    SESSION_EDIT = "session.edit"
    SESSION_ERASE = "session.erase"
    SESSION_INDEX = "session.index"  # builds the digests that an earlier release did not store
    SESSION_MARK = "session.mark"
    SESSION_MOVE = "session.move"
    SESSION_REDATE = "session.redate"
    SESSION_SCORE = "session.score"

    # Session state changes: `session.<state>`
    SESSION_CANCELLED = "session.cancelled"
    SESSION_FAILED = "session.failed"
    SESSION_QUEUED = "session.queued"
    SESSION_READY = "session.ready"
    SESSION_RECORDING = "session.recording"

    # Audio
    AUDIO_ERASE = "audio.erase"
    AUDIO_REPAIR = "audio.repair"
    AUDIO_STORE = "audio.store"
    RECORDING_CALL = "recording.call"
    RECORDING_RECOVER = "recording.recover"
    RECORDING_START = "recording.start"
    RECORDING_STOP = "recording.stop"

    # Fine-tuning
    TRAINING_ADOPT = "training.adopt"
    TRAINING_CODES = "training.codes"
    TRAINING_DISCARD = "training.discard"
    TRAINING_FORGET = "training.forget"
    TRAINING_START = "training.start"

    # Read access
    AGREEMENT_VIEW = "agreement.view"
    AUDIT_VIEW = "audit.view"
    BRIEFING_VIEW = "briefing.view"
    COPY = "copy"
    EXPORT = "export"
    EXPORT_ABANDON = "export.abandon"
    GOALS_VIEW = "goals.view"
    HISTORY_VIEW = "history.view"
    INSIGHT_VIEW = "insight.view"
    LIST = "list"
    NOTE_VIEW = "note.view"
    PLAY = "play"
    SEARCH = "search"
    SESSION_VIEW = "session.view"  # written by the 0.1.0 app; now `VIEW`
    VIEW = "view"
    VIEW_PSEUDONYMS = "view.pseudonyms"
