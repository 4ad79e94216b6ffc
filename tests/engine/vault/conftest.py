from tests.support.vault_fixtures import client, populated_directory, vault, vault_and_client  # noqa: F401
