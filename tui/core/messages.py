"""Formats the engine's errors and notices for the app: keys and screens instead of commands and flags."""

from collections.abc import Mapping
from datetime import datetime

from engine.core.messages import RecordId, Timestamp, UserMessage
from engine.core.remedies import Remedy
from localization import N_, DeferredMessage
from tui.core.formatting import format_local_time

# An empty text omits the remedy: the screen already shows what the command would print.
APP_REMEDIES = {
    Remedy.DOWNLOAD_MODELS: N_("Restart the app to download it."),
    Remedy.DOWNLOAD_SPEECH_MODEL: N_("Restart the app to download it."),
    Remedy.DOWNLOAD_LANGUAGE_MODEL: N_("Switch on “Prose drafts” in Settings, then restart the app."),
    Remedy.RETRY_DOWNLOAD: N_("Run the download again."),
    Remedy.RESUME_DOWNLOAD: N_("Run the download again."),
    # The app has no screen that selects a text model.
    Remedy.RESTORE_BASE_MODEL: N_("Put it back, or choose the built-in model with `therapy-tui models use`."),
    Remedy.RETRAIN_TAGGER: N_("Train it again with “Learn from my review” in Settings."),
    Remedy.REPORT_BUG: N_("Please report this line with “Check this computer” from Settings."),
    Remedy.LIST_CLIENTS: "",
    Remedy.LIST_SESSION_IDS: "",
    Remedy.LIST_VAULT_CONTENTS: "",
    Remedy.RECORD_CONSENT: N_("Once they have given it, enter it in the app."),
    Remedy.CREATE_VAULT: N_("Restart the app to create one."),
    Remedy.MOVE_EXISTING_VAULT: N_("Move it away, or start the app with --vault and another folder."),
    Remedy.CHOOSE_EMPTY_DIRECTORY: N_("Start the app with --vault and an empty folder."),
    Remedy.CHOOSE_BACKUP_FILE: N_("Choose the file that “Backup” in Settings wrote."),
    Remedy.RESET_PASSPHRASE: N_("Try again, or choose “Forgot passphrase” when you next unlock the vault."),
    Remedy.CONFIRM_RECOVERY_KEY: (
        N_(
            "Confirm it with `therapy-tui recovery-key --check`, or replace it with “Recovery key” in "
            "Settings."
        )
    ),
    Remedy.VERIFY: N_("Run “Verify the vault” in Settings."),
    Remedy.VERIFY_FIRST: N_("Run “Verify the vault” in Settings first."),
    Remedy.VERIFY_CONTENTS: "",
    Remedy.FREE_SPACE_AND_VERIFY: (
        N_("Free some disk space if it is low, and run “Verify the vault” in Settings.")
    ),
    Remedy.REPAIR: N_("Run “Verify the vault” in Settings."),
    Remedy.REPAIR_OR_RESTORE: N_("Run “Verify the vault” in Settings, or restore a backup."),
    Remedy.REPAIR_AND_ERASE: N_("Run “Verify the vault” in Settings, then erase again."),
    Remedy.ACCEPT_ROLLBACK: N_("If that was not you, quit and put the newest copy back, or repair."),
    Remedy.RESTORE_OR_ERASE_AUDIO: N_("Without a backup, erase that session's audio; its text stays."),
    Remedy.READ_TRANSCRIPT_FOR_RISK: N_("Read the transcript."),
}


def format_message(message: str, labels: Mapping[str, str] | None = None) -> str:
    """Return `message` in the app's wording and language. `labels` maps session and client ids to names."""
    match message:
        case UserMessage():
            return message.render(APP_REMEDIES, lambda text: format_message(text, labels))
        case DeferredMessage():
            return message.localize()
        case Timestamp():
            return format_local_time(datetime.fromisoformat(message))
        case RecordId() if labels:
            return labels.get(message, message)
    return message
