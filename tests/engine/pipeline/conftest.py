from tests.support.pipeline_fixtures import client, vault, worker  # noqa: F401
