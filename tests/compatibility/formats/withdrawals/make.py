"""Documents how version 0.1.0, which has no withdrawal register, wrote the two backups in this directory.

The calls use the current names. Never regenerate the backups.
"""

import sys
import tempfile
from pathlib import Path

from engine.maintenance.backup import create_backup
from engine.maintenance.erasure import erase_client
from engine.vault import INSECURE_KDF, Vault

PASSPHRASE = "withdrawal fixture passphrase"
NAMES = ("Consenting", "Withdrawn", "Renewed", "Merge Source", "Merge Target", "Erased")


def write_backups(output_directory, work_directory):
    vault, _ = Vault.create(
        work_directory / "vault",
        "Dr Vogel",
        PASSPHRASE,
        kdf=INSECURE_KDF,
        state_directory=work_directory / "state",
    )
    with vault:
        ids = {name: vault.clients.add(name).id for name in NAMES}
        for client_id in ids.values():
            vault.clients.set_consent(client_id, True)
        create_backup(vault, output_directory / "before")
        for name in ("Withdrawn", "Renewed", "Merge Source", "Erased"):
            vault.clients.set_consent(ids[name], False)
        vault.clients.set_consent(ids["Renewed"], True)
        vault.clients.merge(ids["Merge Source"], ids["Merge Target"])
        erase_client(vault, ids["Erased"])
        create_backup(vault, output_directory / "after")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        write_backups(Path(sys.argv[1]), Path(directory))
