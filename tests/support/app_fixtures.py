import sys

import pytest

from audit.network_guard import GuardStatus
from tests.support.fake_microphone import FileMicrophone
from tui.dialogs.file_picker import FilePicker


@pytest.fixture(autouse=True)
def isolated_app(tmp_path, monkeypatch):
    monkeypatch.setattr(
        FilePicker, "last_directories", dict.fromkeys(("files", "file", "directory"), tmp_path)
    )
    # The network guard is irreversible in a process. test_terminal.py runs the app with the real one.
    monkeypatch.setattr("tui.startup.steps.enable_network_guard", lambda: GuardStatus(True, ""))


@pytest.fixture
def no_models(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("THERAPY_TUI_MODELS", str(tmp_path_factory.mktemp("models")))


@pytest.fixture
def idle_queue(monkeypatch):
    """Keep sessions queued, so that the test loads no model."""
    monkeypatch.setattr("engine.jobs.JobQueue.start", lambda self: None)


@pytest.fixture
def microphone(tmp_path_factory, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("needs ALSA")
    device = FileMicrophone(tmp_path_factory.mktemp("sound"))
    for name, value in device.environment.items():
        monkeypatch.setenv(name, value)
    yield device
    device.close()
