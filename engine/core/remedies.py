"""The next steps that depend on the interface, with their wording for the command line and the Python API.

The app's text is in `tui.core.messages`. An interface-independent step is part of the error message.
"""

from enum import StrEnum, auto

from localization import N_
from models.errors import COMMAND_LINE_MODEL_REMEDIES, ModelRemedy


class Remedy(StrEnum):
    """The values are stored with messages: never change one."""

    DOWNLOAD_MODELS = ModelRemedy.DOWNLOAD_MODELS
    DOWNLOAD_SPEECH_MODEL = ModelRemedy.DOWNLOAD_SPEECH_MODEL
    DOWNLOAD_LANGUAGE_MODEL = ModelRemedy.DOWNLOAD_LANGUAGE_MODEL
    RETRY_DOWNLOAD = ModelRemedy.RETRY_DOWNLOAD
    RESTORE_BASE_MODEL = ModelRemedy.RESTORE_BASE_MODEL
    RESUME_DOWNLOAD = auto()
    RETRAIN_TAGGER = auto()
    REPORT_BUG = auto()
    LIST_CLIENTS = auto()
    LIST_SESSION_IDS = auto()
    LIST_VAULT_CONTENTS = auto()
    RECORD_CONSENT = auto()
    CREATE_VAULT = auto()
    MOVE_EXISTING_VAULT = auto()
    CHOOSE_EMPTY_DIRECTORY = auto()
    CHOOSE_BACKUP_FILE = auto()
    RESET_PASSPHRASE = auto()
    CONFIRM_RECOVERY_KEY = auto()
    VERIFY = auto()
    VERIFY_FIRST = auto()
    VERIFY_CONTENTS = auto()
    FREE_SPACE_AND_VERIFY = auto()
    REPAIR = auto()
    REPAIR_OR_RESTORE = auto()
    REPAIR_AND_ERASE = auto()
    ACCEPT_ROLLBACK = auto()
    RESTORE_OR_ERASE_AUDIO = auto()
    READ_TRANSCRIPT_FOR_RISK = auto()


COMMAND_LINE_REMEDIES = {Remedy(remedy): text for remedy, text in COMMAND_LINE_MODEL_REMEDIES.items()} | {
    Remedy.RESUME_DOWNLOAD: "Run `therapy-tui models download` to go on.",
    Remedy.RETRAIN_TAGGER: "Train it again with `therapy-tui models train entities --from-vault`.",
    Remedy.REPORT_BUG: "Please report this line with the output of `therapy-tui doctor`.",
    Remedy.LIST_CLIENTS: "`therapy-tui list` shows them.",
    Remedy.LIST_SESSION_IDS: "`therapy-tui list` shows the ids.",
    Remedy.LIST_VAULT_CONTENTS: "`therapy-tui list` shows what the vault holds.",
    Remedy.RECORD_CONSENT: "Once they have given it, enter it in the app or import with --consent.",
    Remedy.CREATE_VAULT: "Create one with `therapy-tui init`, or name its folder with --vault.",
    Remedy.MOVE_EXISTING_VAULT: "Move it away, or choose another folder with --vault.",
    Remedy.CHOOSE_EMPTY_DIRECTORY: "Choose an empty folder with --vault.",
    Remedy.CHOOSE_BACKUP_FILE: "Name the file that `therapy-tui backup` wrote.",
    Remedy.RESET_PASSPHRASE: (
        "Try again, or set a new one with your recovery key (`therapy-tui passphrase --recover`)."
    ),
    Remedy.CONFIRM_RECOVERY_KEY: (
        "Confirm it with `therapy-tui recovery-key --check`, or replace it with `therapy-tui recovery-key`."
    ),
    Remedy.VERIFY: "Run `therapy-tui verify`.",
    Remedy.VERIFY_FIRST: "Run `therapy-tui verify` first.",
    Remedy.VERIFY_CONTENTS: "`therapy-tui verify` checks what it holds.",
    Remedy.FREE_SPACE_AND_VERIFY: "Free some disk space if it is low, and run `therapy-tui verify`.",
    Remedy.REPAIR: "Run `therapy-tui verify --repair`.",
    Remedy.REPAIR_OR_RESTORE: "Run `therapy-tui verify --repair`, or restore a backup.",
    Remedy.REPAIR_AND_ERASE: "Run `therapy-tui verify --repair`, then erase again.",
    Remedy.ACCEPT_ROLLBACK: (
        "If you did this yourself, run `therapy-tui verify --accept`. "
        "If not, put the newest copy back, or run `therapy-tui verify --repair`."
    ),
    Remedy.RESTORE_OR_ERASE_AUDIO: (
        "Fetch it from a backup with `therapy-tui verify --repair --backup FILE`, "
        "or give it up with `therapy-tui erase {session_id} --audio`."
    ),
    Remedy.READ_TRANSCRIPT_FOR_RISK: N_("Read the transcript."),  # reports show it too
}
