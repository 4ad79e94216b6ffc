from tests.support.vault_fixtures import client, furnished, opened, vault  # noqa: F401
