"""Verification, repair and rollback, driven through the screens."""

import shutil

import numpy as np
import pytest

from engine.maintenance.backup import create_backup
from engine.vault import Vault
from engine.vault.verification import verify_vault
from tests.support.app_driver import PASSPHRASE, add_session, get_screen_text, wait_until
from tui.app import TherapyApp
from tui.shell.base_app import RepairRequest

pytestmark = pytest.mark.usefixtures("idle_queue")


async def test_rollback_is_reported_and_blocks_backups_until_accepted(vault, tmp_path):
    add_session(vault, "Ana")
    vault.close()
    older_copy = shutil.copytree(vault.directory, tmp_path / ".older")
    with Vault.unlock(vault.directory, PASSPHRASE) as newer_vault:
        add_session(newer_vault, "Bo")
    shutil.rmtree(vault.directory)
    shutil.copytree(older_copy, vault.directory)
    async with TherapyApp(passphrase=PASSPHRASE).run_test(notifications=True) as pilot:
        await wait_until(pilot, "The vault is older")
        assert "`" not in get_screen_text(pilot)
        await pilot.press("enter", "b")
        await wait_until(pilot, "Use this folder")
        await pilot.press("f")
        await wait_until(pilot, "This may not be the newest")
        await pilot.press("V")
        await wait_until(pilot, "I put an older copy back")
        await pilot.press("3")
        await wait_until(pilot, "The vault is intact")
        await pilot.press("enter", "l")
        await wait_until(pilot, "Older copy accepted")


async def test_missing_audio_is_restored_from_backup_and_reported(vault, tmp_path):
    session = add_session(vault, "Ana", audio=[np.ones((1, 8000), np.int16)])
    backup_path = create_backup(vault, tmp_path).path
    vault.close()
    next(vault.directory.glob("audio/*")).unlink()
    async with TherapyApp(passphrase=PASSPHRASE).run_test() as pilot:
        await wait_until(pilot, "No note")
        await pilot.press("V")
        await wait_until(pilot, "The audio of session 2026-03-01 Ana")
        await pilot.press("2")
        await wait_until(pilot, ".therapy-backup")
        await pilot.press("enter")
        await wait_until(pilot, lambda: pilot.app.restart_request == RepairRequest(backup_path))
    async with TherapyApp(passphrase=PASSPHRASE, repair=RepairRequest(backup_path)).run_test() as pilot:
        await wait_until(pilot, "2026-03-01 Ana was fetched")
        await pilot.press("enter")
        await wait_until(pilot, "The vault is intact")
    with Vault.unlock(vault.directory, PASSPHRASE) as repaired_vault:
        assert not verify_vault(repaired_vault)
        assert sum(block.size for block in repaired_vault.audio.read_blocks(session)) == 8000


async def test_unsuccessful_repair_reports_remaining_findings(vault):
    add_session(vault, "Ana", audio=[np.ones((1, 8000), np.int16)])
    vault.close()
    next(vault.directory.glob("audio/*")).unlink()
    async with TherapyApp(passphrase=PASSPHRASE, repair=RepairRequest()).run_test() as pilot:
        await wait_until(pilot, "missing or damaged")
        assert "Without a backup" in get_screen_text(pilot)


async def test_backup_without_an_audio_file_is_reported_as_incomplete(vault):
    add_session(vault, "Ana", audio=[np.ones((1, 8000), np.int16)])
    vault.close()
    next(vault.directory.glob("audio/*")).unlink()
    async with TherapyApp(passphrase=PASSPHRASE).run_test() as pilot:
        await wait_until(pilot, "No note")
        await pilot.press("b")
        await wait_until(pilot, "Use this folder")
        await pilot.press("f")
        await wait_until(pilot, "Backup incomplete")
        assert "lacks the audio of session 2026-03-01 Ana" in get_screen_text(pilot)
