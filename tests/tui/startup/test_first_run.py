import re
import threading

import pytest

from engine.core.errors import UserError
from engine.core.remedies import Remedy
from engine.core.settings import load_settings
from engine.maintenance.backup import create_backup
from engine.model_management import downloads
from engine.vault import INSECURE_KDF, Vault, get_default_vault_directory
from models import store
from tests.support.app_driver import (
    PASSPHRASE,
    add_session,
    get_screen_text,
    run_app,
    submit_inputs,
    wait_until,
)
from tui.app import TherapyApp
from tui.screens.passphrase import RecoveryScreen
from tui.shell.base_app import RepairRequest

pytestmark = pytest.mark.usefixtures("idle_queue")


async def complete_setup(pilot):
    await wait_until(pilot, "Create your vault")
    await submit_inputs(pilot, "Dr. Vogel", PASSPHRASE, "something else")
    await wait_until(pilot, "passphrases differ")
    await submit_inputs(pilot, PASSPHRASE, PASSPHRASE)
    await wait_until(pilot, "Write down")
    key = re.search(r"(\w{4}-){7}\w{4}", get_screen_text(pilot))[0]
    await pilot.press("enter")
    await wait_until(pilot, "Check your copy")
    assert key not in get_screen_text(pilot)
    groups = [
        key.split("-")[int(group_number) - 1]
        for group_number in re.findall(r"Group (\d)", get_screen_text(pilot))
    ]
    await submit_inputs(pilot, "????", groups[1])
    await wait_until(pilot, "does not match")
    assert not Vault.exists(get_default_vault_directory())
    await submit_inputs(pilot, *(group.lower() for group in groups))
    await wait_until(pilot, "Show risk findings and signals?")
    return key


async def test_first_run_without_download_creates_recoverable_vault(no_models):
    async with TherapyApp().run_test() as pilot:
        await wait_until(pilot, "Download 3.")
        await pilot.press("left", "enter")
        key = await complete_setup(pilot)
        await pilot.press("left", "enter")
        await wait_until(pilot, "No sessions yet")
    assert (load_settings().signals, load_settings().download_at_start) == (False, True)
    with Vault.recover(get_default_vault_directory(), key, "a new passphrase") as vault:
        assert vault.user == "Dr. Vogel"


async def test_failed_download_is_retried_and_demo_is_offered(no_models, monkeypatch):
    attempts = []

    def fake_download(items, on_progress):
        attempts.append([item.name for item in items])
        (store.get_root() / items[0].name).mkdir()
        on_progress(items[0].name, 1.0)
        if len(attempts) == 1:
            on_progress(items[1].name, 0.42)
            raise UserError("The connection broke.", Remedy.RESUME_DOWNLOAD)
        return ["The speaker-embedding model was not installed."]

    monkeypatch.setattr(downloads, "download_models", fake_download)
    async with TherapyApp().run_test() as pilot:
        await wait_until(pilot, "Online for the download")
        await wait_until(pilot, "Download 3.")
        await pilot.press("enter")
        await wait_until(pilot, "The connection broke. Run the download again.")
        assert "42%" in get_screen_text(pilot)
        await pilot.pause(0.3)  # a button ignores an immediate second press
        await pilot.press("enter")
        await complete_setup(pilot)
        await pilot.press("enter")
        await wait_until(pilot, "Try the sample")
        await pilot.press("enter")
        await wait_until(pilot, lambda: pilot.app.restart_request == "demo")
    assert attempts[1] == attempts[0][1:]


async def test_retry_completes_download_that_failed_after_last_file(no_models, monkeypatch):
    def fake_download(items, on_progress):
        for item in items:
            (store.get_root() / item.name).mkdir()
        if items:
            raise UserError("Preparing failed.")
        return []

    monkeypatch.setattr(downloads, "download_models", fake_download)
    async with TherapyApp().run_test() as pilot:
        await wait_until(pilot, "Download 3.")
        await pilot.press("enter")
        await wait_until(pilot, "Preparing failed")
        await pilot.pause(0.3)
        await pilot.press("enter")
        await wait_until(pilot, "Create your vault")


async def test_first_run_restores_backup(no_models, tmp_path):
    source_vault, _ = Vault.create(tmp_path / ".old", "Dr. Vogel", PASSPHRASE, kdf=INSECURE_KDF)
    with source_vault:
        add_session(source_vault, "Ana")
        create_backup(source_vault, tmp_path)
    async with TherapyApp().run_test() as pilot:
        await wait_until(pilot, "Download 3.")
        await pilot.press("left", "enter")
        await wait_until(pilot, "Create your vault")
        await pilot.press("f2")
        await wait_until(pilot, ".therapy-backup")
        await pilot.press("enter")
        await submit_inputs(pilot, "not the passphrase")
        await wait_until(pilot, "Wrong passphrase")
        await submit_inputs(pilot, PASSPHRASE)
        await wait_until(pilot, "No note")


async def test_wrong_passphrase_is_rejected_and_reported_after_unlock(vault):
    vault.close()
    async with TherapyApp().run_test() as pilot:
        await wait_until(pilot, "Enter your passphrase")
        await submit_inputs(pilot, "not the passphrase")
        await wait_until(pilot, "Wrong passphrase. Try again, or press f2.")
        await submit_inputs(pilot, PASSPHRASE)
        await wait_until(pilot, "Failed attempts to unlock")
    assert pilot.app.vault.database.closed


async def test_the_recovery_key_sets_a_new_passphrase():
    vault, key = Vault.create(get_default_vault_directory(), "Dr. Vogel", PASSPHRASE, kdf=INSECURE_KDF)
    vault.close()
    async with TherapyApp().run_test() as pilot:
        await wait_until(pilot, "Enter your passphrase")
        await pilot.press("f2")
        await submit_inputs(pilot, "AAAA", "a new passphrase", "a new passphrase")
        await wait_until(pilot, "Wrong recovery key")
        await submit_inputs(pilot, key.lower(), "a new passphrase", "a new passphrase")
        await wait_until(pilot, "Home")
    Vault.unlock(get_default_vault_directory(), "a new passphrase").close()


async def test_a_damaged_vault_is_repaired_on_request(vault):
    add_session(vault, "Ana")
    vault.close()
    (vault.directory / "keys.json").write_bytes(b"{")
    async with TherapyApp(passphrase=PASSPHRASE).run_test() as pilot:
        await wait_until(pilot, "The vault is damaged")
        await pilot.press("y")
        await wait_until(pilot, "key files were written again")
        await pilot.press("enter")
        await wait_until(pilot, "No note")


async def test_repair_requested_by_verification_runs_at_next_unlock(vault):
    vault.close()
    (vault.directory / "snapshot" / "keys.json").write_bytes(b"{")
    async with TherapyApp(passphrase=PASSPHRASE).run_test() as pilot:
        await wait_until(pilot, "No sessions yet")
        await pilot.press("l", "v")
        await wait_until(pilot, "1 problem")
        await pilot.press("1")
        await wait_until(pilot, lambda: pilot.app.restart_request == RepairRequest())
    async with TherapyApp(passphrase=PASSPHRASE, repair=RepairRequest()).run_test() as pilot:
        await wait_until(pilot, "key files were written again")


async def test_busy_form_cannot_be_dismissed(vault):
    release_event = threading.Event()
    async with run_app(vault, RecoveryScreen(lambda *_: release_event.wait(20))) as pilot:
        await submit_inputs(pilot, "a key", PASSPHRASE, PASSPHRASE)
        await wait_until(pilot, "Unlocking")
        await pilot.press("escape", "f1")
        assert "Unlocking" in get_screen_text(pilot)
        release_event.set()
        await wait_until(pilot, "No sessions yet")
