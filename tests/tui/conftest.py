from tests.support.app_fixtures import idle_queue, isolated_app, microphone, no_models  # noqa: F401
