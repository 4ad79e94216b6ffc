"""Copying, with xclip and a private X server."""

import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest

from tests.support.app_driver import get_screen_text, run_app, wait_until
from tui.core.clipboard import write_system_clipboard
from tui.screens.export.passphrase_dialog import PassphraseDialog

PASSPHRASE = "größe-„zwei“\n-drei"


@pytest.fixture
def x_server(monkeypatch):
    if not (shutil.which("Xvfb") and shutil.which("xclip")):
        pytest.skip("needs Xvfb and xclip")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-extension", "GLX", "-screen", "0", "8x8x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
            monkeypatch.delenv("SSH_CONNECTION")
            yield
        finally:
            server.terminate()


async def test_passphrase_is_reported_as_copied_only_if_it_is_on_the_clipboard(vault, x_server, monkeypatch):
    async with run_app(vault) as pilot:
        copy_passphrase = partial(pilot.app.copy_with_audit, PASSPHRASE)
        await pilot.app.push_screen(PassphraseDialog(Path("bundle.zip"), PASSPHRASE, copy_passphrase))
        with monkeypatch.context() as patch:
            patch.delenv("DISPLAY")
            await pilot.press("c")
            await wait_until(pilot, "The copy may have failed")
            assert "Copied" not in get_screen_text(pilot)
        await pilot.press("c")
        await wait_until(pilot, "Copied to the clipboard")
    assert subprocess.check_output(["xclip", "-selection", "clipboard", "-o"]).decode() == PASSPHRASE
    monkeypatch.setenv("SSH_CONNECTION", "test")
    assert not write_system_clipboard(PASSPHRASE)
