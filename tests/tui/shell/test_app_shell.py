import asyncio
import time
from types import SimpleNamespace

import pytest
from textual import events

from engine.core.settings import Settings, load_settings, save_settings
from engine.vault import Vault
from tests.support.app_driver import (
    PASSPHRASE,
    add_session,
    get_screen_text,
    get_setting_keys,
    run_app,
    submit_inputs,
    wait_until,
)
from tui.dialogs.common import MessageDialog

pytestmark = pytest.mark.usefixtures("idle_queue")


async def test_idle_lock_hides_client_data_until_passphrase_is_entered(vault):
    save_settings(Settings(idle_lock_minutes=0.02))
    add_session(vault, "Ana")
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Enter your passphrase")
        pilot.app.update_settings(idle_lock_minutes=10)
        await pilot.press("escape", "ctrl+p", "f1", "ctrl+r", "ctrl+l")
        await submit_inputs(pilot, "not the passphrase")
        await wait_until(pilot, "Wrong passphrase")
        assert "Ana" not in get_screen_text(pilot)
        await submit_inputs(pilot, PASSPHRASE)
        await wait_until(pilot, "Ana")


async def test_screens_and_notifications_are_deferred_while_locked(vault):
    async with run_app(vault, MessageDialog("First", "about Ana")) as pilot:
        app, first_dialog = pilot.app, pilot.app.screen
        await pilot.press("ctrl+l")
        await wait_until(pilot, "Enter your passphrase")
        await first_dialog.dismiss()
        await app.push_screen(MessageDialog("Second", "about Bo"))
        app.notify("Moved to Cy.")
        await pilot.pause(0.1)
        assert "Enter your passphrase" in get_screen_text(pilot)
        assert not any(name in get_screen_text(pilot) for name in ("Ana", "Bo", "Cy"))
        await submit_inputs(pilot, PASSPHRASE)
        await wait_until(pilot, "about Bo")
        await wait_until(pilot, "Moved to Cy.")
        await pilot.press("enter")
        await wait_until(pilot, "No sessions yet")


async def test_rebound_key_is_applied_displayed_and_saved(vault):
    async with run_app(vault) as pilot:
        await pilot.press("question_mark", "down", "down", "enter", "r")
        await wait_until(pilot, "r is “Record”")
        await pilot.press("enter", "u", "escape")
        await wait_until(pilot, "u Import")
        await wait_until(pilot, "u to import")
        await pilot.press("u")
        await wait_until(pilot, "Folder above")
    assert load_settings().keys == {"home.import_files": "u"}


async def test_command_palette_runs_screen_actions_and_omits_screenshot(vault):
    async with run_app(vault) as pilot:
        titles = [command.title for command in pilot.app.get_system_commands(pilot.app.screen)]
        assert "Audit log" in titles and "Screenshot" not in titles
        await pilot.press("ctrl+p", *"audit")
        await wait_until(
            pilot, lambda: "Audit log" in get_screen_text(pilot) and "Back up" not in get_screen_text(pilot)
        )
        await pilot.press("enter")
        await wait_until(pilot, "Vault created")


async def test_only_audited_copy_writes_to_system_clipboard(vault, monkeypatch):
    async with run_app(vault) as pilot:
        written = []
        monkeypatch.setattr(pilot.app._driver, "write", written.append)
        await pilot.press("c", *"Ana", "shift+home", "ctrl+c")
        assert pilot.app.clipboard == "Ana" and not any("]52;" in text for text in written)
        await pilot.app.copy_with_audit("a note", "some-id")
        assert any("]52;" in text for text in written)
    assert vault.list_audit_entries(action="copy")[0].ids == ("some-id",)


@pytest.mark.parametrize("error_source", ["handler", "worker"])
async def test_crash_report_omits_exception_message_and_locals(vault, error_source, capfd):
    async def raise_error():
        sensitive_text = "marker" + "-words"
        raise ValueError(sensitive_text)

    with pytest.raises(Exception, match="marker-words"):
        async with run_app(vault) as pilot:
            pilot.app.call_later(raise_error) if error_source == "handler" else pilot.app.run_worker(
                raise_error()
            )
            await asyncio.sleep(0.3)
    report = "".join(capfd.readouterr())
    assert "ValueError" in report and "marker-words" not in report


async def test_cursor_is_visible_without_color(vault, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with run_app(vault) as pilot:
        await pilot.press("down")
        await wait_until(pilot, "▌≡ Due")


async def test_settings_apply_immediately_and_schedule_missing_model_download(vault, no_models):
    async with run_app(vault) as pilot:
        await pilot.press("s", "enter", "2")
        await wait_until(pilot, lambda: pilot.app.theme == "light")
        await pilot.press(*get_setting_keys("asr"), "3")
        await wait_until(pilot, "Quit and start again")
    saved = load_settings()
    assert (saved.theme, saved.asr, saved.download_at_start) == ("light", "base", True)


async def test_passphrase_change_requires_current_passphrase(vault):
    async with run_app(vault) as pilot:
        await pilot.press("s", *get_setting_keys("passphrase"))
        await submit_inputs(pilot, "a guess", "a new passphrase", "a new passphrase")
        await wait_until(pilot, "old passphrase is wrong")
        await submit_inputs(pilot, PASSPHRASE, "a new passphrase", "a new passphrase")
        await wait_until(pilot, "The passphrase is changed")
    Vault.unlock(vault.directory, "a new passphrase").close()


async def test_backup_clears_reminder_and_audit_log_filters_and_verifies(vault, tmp_path):
    add_session(vault, "Ana")
    async with run_app(vault) as pilot:
        await wait_until(pilot, "There is no backup yet")
        await pilot.press("b", "f")
        await wait_until(pilot, "Backup written and checked")
        await pilot.press("enter")
        await wait_until(pilot, lambda: "no backup" not in get_screen_text(pilot))
        await pilot.press("l")
        await wait_until(pilot, "2026-03-01 Ana")
        await pilot.press("f", "7")
        await wait_until(
            pilot,
            lambda: "Consent given" in get_screen_text(pilot) and "Backup" not in get_screen_text(pilot),
        )
        await pilot.press("v")
        await wait_until(pilot, "The vault is intact")
    assert len(list(tmp_path.glob("*.therapy-backup"))) == 1


async def test_lock_screen_opened_while_app_is_blurred_accepts_passphrase(vault):
    async with run_app(vault) as pilot:
        pilot.app.post_message(events.AppBlur())
        await pilot.pause()
        await pilot.app.action_lock()
        pilot.app.post_message(events.AppFocus())
        await pilot.press(*PASSPHRASE, "enter")
        await wait_until(pilot, "No sessions yet")


async def test_key_after_system_sleep_is_discarded_and_does_not_reset_idle_timer(vault, monkeypatch):
    async with run_app(vault) as pilot:
        monkeypatch.setattr("tui.shell.locking.time", SimpleNamespace(time=lambda: time.time() + 3600))
        await pilot.app.on_event(events.Key("down", None))
        await wait_until(pilot, "Enter your passphrase")
        await submit_inputs(pilot, PASSPHRASE)
        await wait_until(pilot, "No sessions yet")
        await pilot.pause(0.7)
        assert not pilot.app.is_locked


async def test_priority_binding_cannot_be_rebound_to_printable_key(vault):
    async with run_app(vault) as pilot:
        await pilot.press("question_mark", "end", "enter", "z")
        await wait_until(pilot, "needed for typing")
    assert load_settings().keys == {}
