"""Writes a vault and a backup in the current format. Run it once for each new format version."""

import datetime
import shutil
import tempfile
from pathlib import Path

from engine import notes
from engine.core.session import Change, Entity, Session, Signal, Splice, Utterance, Word
from engine.maintenance.backup import create_backup
from engine.maintenance.erasure import erase_session
from engine.vault import Vault
from engine.vault.keys import VAULT_FORMAT_VERSION
from tests.support.sample_vault import PASSPHRASE, generate_tone

RECOVERY_KEY = "TEST-ONLY-AAAA-BBBB-CCCC-DDDD-EEEE-FFFF"
QUESTION = Utterance("Wie war die Woche?", 0.1, 0.8, "A", "therapist", behaviour="question")
MISRECOGNIZED = Utterance("Ich war Mühle.", 1.0, 1.9, "B", "patient", 0.75)
ANSWER = Utterance(
    "Ich war müde.",
    1.0,
    1.9,
    "B",
    "patient",
    entities=(Entity(8, 12, "Symptom", "present", 0.5, "accepted"),),
    signal=Signal(None, {"Normal": 0.5}),
    words=(Word(0, 3, 1.0, 1.2, 0.9),),
)

if __name__ == "__main__":
    (output_directory := Path(__file__).with_name(f"v{VAULT_FORMAT_VERSION}")).mkdir()
    with tempfile.TemporaryDirectory() as state_directory:
        vault, _ = Vault.create(
            output_directory / "vault",
            "Dr Ilse Marrow",
            PASSPHRASE,
            state_directory=Path(state_directory),
            recovery_key=RECOVERY_KEY,
        )
        with vault:
            client_id, session_date = vault.clients.add("Zoë Quillfeather").id, datetime.date(2026, 3, 2)
            vault.clients.set_consent(client_id, True)
            erase_session(vault, vault.sessions.create(client_id, session_date))
            session_id = vault.sessions.create(client_id, session_date, audio=[generate_tone(2)])
            vault.sessions.store_analysis(
                session_id, Session(language="de", marks=(1.5,), utterances=(QUESTION, MISRECOGNIZED))
            )
            vault.sessions.apply_change(
                session_id, Change("correct-text", (Splice(1, (MISRECOGNIZED,), (ANSWER,)),))
            )
            notes.save_draft(vault, session_id, "Berichtet Müdigkeit.")
            notes.finalize_note(vault, session_id)
            create_backup(vault, output_directory / "backup")
    shutil.rmtree(output_directory / "vault" / "locks")
