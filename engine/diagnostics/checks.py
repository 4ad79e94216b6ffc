"""Installation checks. They need no passphrase and report no path, client or device name."""

import os
import platform
import re
import shutil
import stat
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from msgspec import Struct

from audit.network_guard import enable_network_guard
from engine.audio.input_devices import list_microphones
from engine.core.device import resolve_device
from engine.core.errors import UserError, describe_error, describe_system_error
from engine.core.messages import UserMessage, join_messages
from engine.core.remedies import Remedy
from engine.core.settings import Settings, load_settings
from engine.core.visual_cpp import require_visual_cpp_runtime
from engine.model_management import downloads
from engine.vault.keys import read_key_file
from engine.vault.paths import VaultPaths
from localization import N_

MIN_FREE_DISK_BYTES = 10**9
PACKAGES = ("therapy-tui", "textual", "torch", "faster-whisper", "ctranslate2", "av", "sqlcipher3")
SYNCED_DIRECTORY_PATTERN = re.compile(
    r"(dropbox|onedrive|google ?drive|my drive|icloud ?drive|mobile documents|cloudstorage|nextcloud|owncloud"
    r"|box sync|pcloud ?drive|proton ?drive|seafile|tresorit|magentacloud|hidrive|synologydrive)\b",
    re.IGNORECASE,
)
SYNC_MARKERS = (".dropbox.cache", ".stfolder", ".sync", ".tmp.drivedownload", ".nextcloudsync.log")


class CheckResult(Struct, frozen=True):
    name: str
    ok: bool
    text: str


def run_checks(directory: Path) -> list[CheckResult]:
    vault_paths = VaultPaths(directory)
    checks: dict[str, Callable[[], tuple[bool, str]]] = {
        N_("Versions"): _check_versions,
        **({"Visual C++": _check_visual_cpp_runtime} if sys.platform == "win32" else {}),
        N_("Network guard"): enable_network_guard,
        N_("Settings"): _check_settings,
        N_("Device"): _check_device,
        N_("Models"): _check_models,
        N_("Microphone"): _check_microphone,
        N_("Vault"): lambda: _check_vault(vault_paths),
        N_("Free disk"): lambda: _check_free_disk(vault_paths.directory),
        N_("Permissions"): lambda: _check_permissions(vault_paths),
        N_("Cloud sync"): lambda: _check_cloud_sync(vault_paths.directory),
    }
    return [_run_check(name, check) for name, check in checks.items()]


def is_cloud_synced(directory: Path) -> bool:
    """Return True if `directory` or a parent has the name or marker file of a common sync service."""
    return any(
        SYNCED_DIRECTORY_PATTERN.match(path.name)
        or any(os.path.lexists(path / marker) for marker in SYNC_MARKERS)
        for path in (directory, *directory.parents)
    )


def _run_check(name: str, check: Callable[[], tuple[bool, str]]) -> CheckResult:
    try:
        return CheckResult(name, *check())
    except OSError as error:
        return CheckResult(
            name, False, N_("Could not be checked: {error}.", error=describe_system_error(error))
        )
    except Exception as error:  # one failing check must not abort the others
        return CheckResult(name, False, describe_error(error))


def _check_versions() -> tuple[bool, str]:
    system = (
        f"{platform.system()} {platform.release()} {platform.machine()}, Python {platform.python_version()}"
    )
    return True, ", ".join([system, *(f"{name} {version(name)}" for name in PACKAGES)])


def _check_visual_cpp_runtime() -> tuple[bool, str]:
    require_visual_cpp_runtime()
    return True, N_("The runtime is installed")


def _load_valid_settings() -> Settings | None:
    try:
        return load_settings()
    except UserError:
        return None


def _check_settings() -> tuple[bool, str]:
    if _load_valid_settings() is None:
        return False, N_("settings.json is not valid. Start `therapy-tui` to see where it is and why.")
    return True, N_("Valid")


def _check_device() -> tuple[bool, str]:
    device = resolve_device((_load_valid_settings() or Settings()).device)
    return True, join_messages(filter(None, (device.description, device.fallback_reason)), ". ")


def _check_models() -> tuple[bool, str]:
    if missing := downloads.list_missing(_load_valid_settings() or Settings()):
        return (
            False,
            UserMessage(
                "Missing: {names}.", Remedy.DOWNLOAD_MODELS, names=", ".join(item.name for item in missing)
            ),
        )
    if downloads.list_missing_optional():
        message = N_("All that are required are installed. The model that tells voices apart is missing.")
        return True, UserMessage(message, Remedy.DOWNLOAD_MODELS)
    return True, N_("All that the settings need are installed")


def _check_microphone() -> tuple[bool, str]:
    available, selected = list_microphones(), (_load_valid_settings() or Settings()).microphone
    if not available:
        return False, N_("None found. Plug one in to record; importing works without.")
    if selected and selected not in available:
        return False, N_("The one chosen in the settings is not connected. Plug it in, or choose another.")
    return True, N_("{count} found", count=len(available))


def _check_vault(vault_paths: VaultPaths) -> tuple[bool, str]:
    if not vault_paths.vault_exists():
        return True, N_("None yet. Start `therapy-tui` to create one.")
    try:
        keys = read_key_file(vault_paths.key_file)
    except UserError:
        return False, UserMessage("Its key file is damaged or from a newer version.", Remedy.VERIFY)
    size_bytes = sum(path.stat().st_size for path in vault_paths.directory.rglob("*"))
    return True, UserMessage(
        "Format {version}, {size_megabytes:.0f} MB.",
        Remedy.VERIFY_CONTENTS,
        version=keys.version,
        size_megabytes=size_bytes / 10**6,
    )


def _check_free_disk(directory: Path) -> tuple[bool, str]:
    free_bytes = shutil.disk_usage(
        next(path for path in (directory, *directory.parents) if path.exists())
    ).free
    if free_bytes < MIN_FREE_DISK_BYTES:
        return False, N_("{size:.1f} GB. Free some space before recording.", size=free_bytes / 10**9)
    return True, N_("{size:.1f} GB", size=free_bytes / 10**9)


def _check_permissions(vault_paths: VaultPaths) -> tuple[bool, str]:
    if os.name == "nt":
        return True, N_("Not checked on Windows; keep the vault inside your user profile")
    if not vault_paths.vault_exists():
        return True, N_("Nothing to check yet")
    paths = [vault_paths.directory, *vault_paths.directory.rglob("*")]
    if exposed_count := sum(bool(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)) for path in paths):
        return (
            False,
            N_(
                "Other users have access to {exposed_count} of its files or folders. Run `chmod -R go=` on "
                "it.",
                exposed_count=exposed_count,
            ),
        )
    return True, N_("Only you have access to the vault")


def _check_cloud_sync(directory: Path) -> tuple[bool, str]:
    if is_cloud_synced(directory):
        return False, (
            N_(
                "The vault seems to lie in a synced folder. Syncing can corrupt it, and keeps copies of "
                "what you erase. Move it out, and put backups there instead."
            )
        )
    return True, N_("No sign that the vault's folder is synced")
