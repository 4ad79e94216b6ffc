import pytest

from engine.vault import INSECURE_KDF, Vault
from engine.worker import Worker


@pytest.fixture
def vault(tmp_path):
    new_vault, _ = Vault.create(tmp_path / "vault", "Dr Test", "a long test passphrase", kdf=INSECURE_KDF)
    with new_vault:
        yield new_vault


@pytest.fixture
def client(vault):
    new_client = vault.clients.add("Robin Example")
    vault.clients.set_consent(new_client.id, True)
    return new_client.id


@pytest.fixture(scope="module")
def worker():
    with Worker() as new_worker:
        yield new_worker
