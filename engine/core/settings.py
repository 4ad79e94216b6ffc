"""User preferences. They are read before the vault is unlocked, so they contain no client data."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct, field
from platformdirs import user_config_path

from engine.core.atomic_files import write_atomically
from engine.core.errors import UserError
from engine.core.options import AnalysisOptions
from engine.core.session import Language

DEFAULT_TEMPLATE = "soap"


class Settings(Struct, frozen=True, kw_only=True):
    version: int = 1
    signals: bool = True
    language: Language | None = None
    asr: str | None = None
    device: str = "auto"
    microphone: str | None = None
    video_call: bool = False  # recordings also capture the system audio
    idle_lock_minutes: float = 10
    theme: str = "dark"
    interface_language: str | None = None  # None follows the system
    keys: dict[str, str] = field(default_factory=dict)  # action id -> keys
    download_at_start: bool = False
    note_template: str = DEFAULT_TEMPLATE
    prose: bool | None = None  # None: on if the model is installed; True also requires its download
    prose_model: str | None = None  # a hub name or a directory; None is the default model

    def build_analysis_options(self, **overrides: object) -> AnalysisOptions:
        """Return the analysis options for these settings. An override of None keeps the setting."""
        defaults = AnalysisOptions(
            language=self.language, asr=self.asr, device=self.device, signals=self.signals
        )
        return msgspec.structs.replace(defaults, **{k: v for k, v in overrides.items() if v is not None})


def get_settings_path() -> Path:
    directory = os.environ.get("THERAPY_TUI_CONFIG") or user_config_path("therapy-tui", appauthor=False)
    return Path(directory, "settings.json")


def load_settings() -> Settings:
    path = get_settings_path()
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=Settings)
    except FileNotFoundError:
        return Settings()
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UserError(
            "{path} is not valid: {error}. Correct it, or delete it for the defaults.", path=path, error=error
        ) from None


def save_settings(settings: Settings) -> None:
    path = get_settings_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, msgspec.json.format(msgspec.json.encode(settings)))
