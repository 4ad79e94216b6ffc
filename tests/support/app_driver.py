"""Helpers that drive the app through Textual's pilot, and the `vault` fixture."""

import asyncio
import datetime
import time
from contextlib import asynccontextmanager

import pytest

from engine.core.session import Entity, Session, Utterance
from engine.vault import INSECURE_KDF, Vault, get_default_vault_directory
from tui.app import TherapyApp
from tui.screens.settings.screen import SETTINGS_ITEMS

PASSPHRASE = "correct horse battery"


@pytest.fixture
def vault():
    new_vault, _ = Vault.create(get_default_vault_directory(), "Dr. Vogel", PASSPHRASE, kdf=INSECURE_KDF)
    with new_vault:
        yield new_vault


@asynccontextmanager
async def run_app(vault, screen=None, size=(80, 24)):
    """Run the unlocked app on its home screen, or with `screen` on top. Yield the pilot."""
    app = TherapyApp(vault=vault)
    async with app.run_test(size=size, notifications=True) as pilot:
        await wait_until(pilot, lambda: app.status.device)
        if screen:
            await app.push_screen(screen)
        await pilot.pause()
        yield pilot


def get_screen_text(pilot):
    """Return the rendered text of the current screen."""
    return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())


async def wait_until(pilot, condition, timeout_seconds=20):
    """Wait until the string `condition` is on the screen, or the callable `condition` returns true."""
    deadline = time.monotonic() + timeout_seconds
    while not (condition in get_screen_text(pilot) if isinstance(condition, str) else condition()):
        assert time.monotonic() < deadline, (
            f"Timed out waiting for {condition!r}. Screen:\n{get_screen_text(pilot)}"
        )
        await asyncio.sleep(0.03)


async def submit_inputs(pilot, *lines):
    """For each line, set the focused input's value and press enter."""
    for line in lines:
        pilot.app.focused.value = line
        await pilot.press("enter")


async def start_recording(pilot, vault):
    vault.clients.set_consent(vault.clients.add("Ana").id, True)
    await pilot.press("r")
    await wait_until(pilot, "Record a session with")
    await pilot.press("1")


def add_session(vault, client_name, text="I had a panic attack.", day=1, **overrides):
    """Create a ready session with one unreviewed entity, adding the client if missing. Return its id."""
    client = vault.clients.find(client_name) or vault.clients.add(client_name)
    vault.clients.set_consent(client.id, True)
    utterance = Utterance(text, 1.0, 3.0, "B", "patient", entities=(Entity(0, 1, "Symptom"),))
    content = Session(language="en", duration=3000, utterances=(utterance,))
    overrides = {"state": "ready", "content": content, **overrides}
    return vault.sessions.create(client.id, datetime.date(2026, 3, day), **overrides)


def get_setting_keys(name):
    """Return the keys that open the setting `name` when the cursor is on the first row."""
    return [*["down"] * [item.name for item in SETTINGS_ITEMS].index(name), "enter"]
