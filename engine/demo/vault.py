"""A temporary vault for the sample session."""

import datetime
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.core.options import AnalysisOptions
from engine.demo import SAMPLE_AUDIO_PATH
from engine.ingest.file_import import import_file
from engine.vault import INSECURE_KDF, Vault
from localization import _


@contextmanager
def create_temporary_vault() -> Iterator[Vault]:
    """Yield a vault with a random, discarded passphrase, so files left after a kill cannot be decrypted."""
    with tempfile.TemporaryDirectory(prefix="therapy-tui-demo-", ignore_cleanup_errors=True) as directory:
        vault, _recovery_key = Vault.create(
            Path(directory, "vault"),
            "Demo",
            secrets.token_urlsafe(),
            state_directory=Path(directory, "state"),
            kdf=INSECURE_KDF,
        )
        with vault:
            yield vault


def import_sample(vault: Vault) -> str:
    client = vault.clients.add(_("Sample client"))
    vault.clients.set_consent(client.id, True)
    return import_file(
        vault, SAMPLE_AUDIO_PATH, client.id, AnalysisOptions(language="en"), datetime.date.today()
    )[0].session_id
