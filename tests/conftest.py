import pytest

from audit import network_guard
from localization import set_language
from tests.support.app_driver import vault  # noqa: F401
from tests.support.sample_caseload import sessions  # noqa: F401


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path_factory, monkeypatch):
    """Isolate each test from the user's settings, state, vault and D-Bus session."""
    home = tmp_path_factory.mktemp("user")
    for name in ("CONFIG", "STATE", "VAULT"):
        monkeypatch.setenv(f"THERAPY_TUI_{name}", str(home / name.lower()))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={home / 'no-bus'}")  # sleep inhibitor
    monkeypatch.setenv("SSH_CONNECTION", "test")  # keeps copies off the developer's clipboard
    monkeypatch.delenv("THERAPY_TUI_PASSPHRASE_FILE", raising=False)


@pytest.fixture(autouse=True)
def english_interface(monkeypatch):
    """Ignore the user's language, and the one that an earlier test's app has set."""
    monkeypatch.setenv("LANGUAGE", "en")
    yield
    set_language("en")


@pytest.fixture(autouse=True)
def disabled_network_guard(monkeypatch):
    """The guard is irreversible, so the test process never enables it. Child processes still do."""
    monkeypatch.setattr(network_guard, "_status", network_guard.get_guard_status())
