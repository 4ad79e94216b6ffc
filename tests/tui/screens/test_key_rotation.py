import re
import shutil

import pytest

from engine.vault import Vault
from engine.vault.keys import read_key_file
from tests.compatibility.formats.make import RECOVERY_KEY
from tests.support import sample_vault
from tests.support.app_driver import (
    PASSPHRASE,
    get_screen_text,
    get_setting_keys,
    run_app,
    submit_inputs,
    wait_until,
)
from tests.support.paths import FORMAT_FIXTURES

pytestmark = pytest.mark.usefixtures("idle_queue")


async def confirm_displayed_key(pilot):
    await wait_until(pilot, "Write down your new recovery key")
    key = re.search(r"(\w{4}-){7}\w{4}", get_screen_text(pilot))[0]
    await pilot.press("enter")
    await wait_until(pilot, "Check your copy")
    await submit_inputs(
        pilot, *(key.split("-")[int(n) - 1] for n in re.findall(r"Group (\d)", get_screen_text(pilot)))
    )
    return key


async def test_recovery_key_is_replaced_after_confirmation(vault):
    old_master_key = vault.master_key
    async with run_app(vault) as pilot:
        await pilot.press("s", *get_setting_keys("recovery"))
        await submit_inputs(pilot, "a guess")
        await wait_until(pilot, "Wrong passphrase")
        await submit_inputs(pilot, PASSPHRASE)
        key = await confirm_displayed_key(pilot)
        await wait_until(pilot, "The recovery key is replaced")
    assert (
        read_key_file(vault.directory / "keys.json").unwrap_with_recovery_key(key)
        == vault.master_key
        != old_master_key
    )


@pytest.mark.parametrize("typed_key", [RECOVERY_KEY, ""])
async def test_a_version_1_vault_retains_or_replaces_its_recovery_key(tmp_path, typed_key):
    directory = shutil.copytree(FORMAT_FIXTURES / "v1" / "vault", tmp_path / "copy")
    with Vault.unlock(directory, sample_vault.PASSPHRASE) as vault:
        vault.notices.clear()
        async with run_app(vault) as pilot:
            await pilot.press("s", *get_setting_keys("passphrase"))
            await wait_until(pilot, "Needed once")
            await submit_inputs(
                pilot, sample_vault.PASSPHRASE, "a new passphrase", "a new passphrase", typed_key
            )
            key = typed_key or await confirm_displayed_key(pilot)
            await wait_until(pilot, "The passphrase is changed")
        assert read_key_file(directory / "keys.json").unwrap_with_recovery_key(key) == vault.master_key
