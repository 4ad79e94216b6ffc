import pytest

from engine.vault import get_default_vault_directory
from tests.support.sample_vault import SESSION_DATE, create_sample_vault, generate_session, generate_tone


@pytest.fixture
def vault_and_client():
    vault, client = create_sample_vault(get_default_vault_directory())
    with vault:
        yield vault, client


@pytest.fixture
def vault(vault_and_client):
    return vault_and_client[0]


@pytest.fixture
def client(vault_and_client):
    return vault_and_client[1]


@pytest.fixture
def populated_directory(vault, client):
    """The directory of a closed vault with two sessions (text and audio) and one note."""
    for seed in (1, 2):
        session_id = vault.sessions.create(client, SESSION_DATE, audio=[generate_tone(3, 200 * seed)])
        vault.sessions.store_analysis(session_id, generate_session(20, seed))
    vault.documents.put(session_id, "note", b"Sleeps better.")
    vault.close()
    return vault.directory
