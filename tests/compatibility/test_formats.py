"""Records must stay readable for ten years. Never regenerate a fixture; add one for each new version."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from engine import notes
from engine.maintenance.backup import restore_backup
from engine.vault import Vault
from engine.vault.keys import VAULT_FORMAT_VERSION
from engine.vault.verification import verify_vault
from tests.compatibility.formats.make import ANSWER, MISRECOGNIZED, QUESTION, RECOVERY_KEY
from tests.support.paths import FORMAT_FIXTURES, REPOSITORY_ROOT
from tests.support.sample_vault import PASSPHRASE, generate_tone

OPENERS = {
    "passphrase": lambda directory: Vault.unlock(directory / "vault", PASSPHRASE),
    "recovery key": lambda directory: Vault.recover(directory / "vault", RECOVERY_KEY, "a new passphrase"),
    "backup": lambda directory: restore_backup(directory / "backup", directory / "restored", PASSPHRASE),
}


@pytest.mark.parametrize("opener", OPENERS)
@pytest.mark.parametrize("version", range(1, VAULT_FORMAT_VERSION + 1))
def test_every_format_version_opens_intact(tmp_path, version, opener):
    with OPENERS[opener](shutil.copytree(FORMAT_FIXTURES / f"v{version}", tmp_path / "copy")) as vault:
        (client,), (info,) = vault.clients.all(), vault.sessions.all()
        assert (client.name, client.consent, str(info.date)) == ("Zoë Quillfeather", True, "2026-03-02")
        session, (revision,) = vault.sessions.load(info.id), vault.sessions.list_revisions(info.id)
        assert (session.language, session.marks, session.utterances) == ("de", (1.5,), (QUESTION, ANSWER))
        assert (revision.change.splices[0].old, revision.user) == ((MISRECOGNIZED,), "Dr Ilse Marrow")
        assert notes.is_finalized(vault, info.id) and "Müdigkeit" in notes.load_note_text(vault, info.id)
        samples = np.concatenate(list(vault.audio.read_blocks(info.id)), axis=1)
        assert np.corrcoef(samples[0], generate_tone(2)[0])[0, 1] > 0.99
        assert [hit.index for hit in vault.sessions.search("mude")] == [1]
        assert vault.list_audit_entries(action="session.erase") and not verify_vault(vault)


@pytest.mark.parametrize("version", range(1, VAULT_FORMAT_VERSION + 1))
def test_documented_script_reads_vault_without_project_code(tmp_path, version):
    page = (REPOSITORY_ROOT / "docs" / "vault-format.md").read_text("utf-8")
    result = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]],
        cwd=shutil.copytree(FORMAT_FIXTURES / f"v{version}" / "vault", tmp_path / "copy"),
        input=PASSPHRASE,
        capture_output=True,
        encoding="utf-8",
    )
    assert result.stdout.splitlines() == [
        "Passphrase: Zoë Quillfeather 2026-03-02",
        "  therapist: Wie war die Woche?",
        "  patient: Ich war müde.",
        "  21 Opus packets",
    ]
