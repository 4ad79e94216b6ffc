"""Lists and downloads the required models."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from audit.hardening import harden_process
from engine.core.device import uses_gpu
from engine.core.errors import UserError, describe_error
from engine.core.messages import UserMessage, decode_message, encode_message
from engine.core.remedies import Remedy
from engine.core.settings import Settings
from engine.core.visual_cpp import require_visual_cpp_runtime
from localization import N_
from models import hub, prose, speaker_model, store, whisper
from models.download import SOURCES, install_model
from models.errors import ModelError
from models.text.weights import DEFAULT_ENCODER

NO_SPEAKER_MODEL_TEMPLATE = N_(
    "The model that tells voices apart was not installed. Analysis works without it, but marks more "
    "speakers as unsure. {cause}"
)


class Download(NamedTuple):
    name: str
    megabytes: int


def list_missing(settings: Settings, language: str | None = None) -> list[Download]:
    """Return the models that `settings` require and the store lacks, for `language` or all languages."""
    cuda = uses_gpu(settings.device)
    default_sizes = (
        [whisper.get_default_model(cuda, language)] if language else whisper.get_default_models(cuda)
    )
    if settings.asr and settings.asr not in whisper.CATALOG and not Path(settings.asr).expanduser().is_dir():
        raise UserError(
            "There is no Whisper model {asr}. Name one of {names}.",
            asr=settings.asr,
            names=", ".join(whisper.CATALOG),
        )
    names = [
        DEFAULT_ENCODER,
        *(f"whisper-{size}" for size in ([settings.asr] if settings.asr else default_sizes)),
    ]
    return [
        Download(name, SOURCES[name].megabytes)
        for name in names
        if name in SOURCES and not store.has_entry(name)
    ] + (list_missing_language_model(settings) if settings.prose else [])


def list_missing_language_model(settings: Settings) -> list[Download]:
    """Return the language model if it can be downloaded. The size of a user's hub model is unknown: 0."""
    with suppress(ModelError):  # a directory that is gone is reported when prose is generated
        missing = hub.find_missing_entries([prose.resolve_entry(settings.prose_model)])
        return [Download(name, SOURCES[name].megabytes if name in SOURCES else 0) for name in missing]
    return []


def resolve_language_model(name: str) -> str:
    """Return the hub name `name`, or the absolute path of that directory. Raise ModelError if neither."""
    return entry if Path(entry := prose.resolve_entry(name)).is_absolute() else name


def list_missing_optional() -> list[Download]:
    """Return the missing models that are downloaded by default, though analysis works without them."""
    is_installed = speaker_model.find_model_path() is not None
    return [] if is_installed else [Download(speaker_model.ENTRY, speaker_model.SOURCE.megabytes)]


def list_installed() -> list[Download]:
    return [Download(name, source.megabytes) for name, source in SOURCES.items() if store.has_entry(name)]


def list_speech_models() -> list[Download]:
    return [Download(name, source.megabytes) for name, source in whisper.CATALOG.items()]


def download_models(
    items: Iterable[Download], on_progress: Callable[[str, float], None]
) -> list[UserMessage]:
    """Download `items` in child processes, so that this process loads no network code and no torch.

    Return a warning for each optional model that failed. Any other failure raises.
    """
    warnings = []
    for item in items:
        require_visual_cpp_runtime()  # for the conversion, which follows the long download
        command = [sys.executable, "-P", "-m", __name__, item.name]
        error_message = UserMessage("The download of {name} stopped.", Remedy.RESUME_DOWNLOAD, name=item.name)
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as child:
            try:
                for line in child.stdout or ():
                    kind, _, value = line.strip().partition(" ")
                    if kind == "progress":
                        on_progress(item.name, float(value))
                    elif kind == "error":
                        error_message = msgspec.json.decode(value, type=UserMessage, dec_hook=decode_message)
            except BaseException:
                child.kill()
                raise
        if child.returncode and item.name == speaker_model.ENTRY:
            warnings.append(UserMessage(NO_SPEAKER_MODEL_TEMPLATE, cause=error_message))
        elif child.returncode:
            raise UserError(error_message)
    return warnings


if __name__ == "__main__":
    harden_process()
    try:
        install_model(sys.argv[1], lambda fraction: print("progress", fraction, flush=True))
    except Exception as error:
        payload = msgspec.to_builtins(describe_error(error), enc_hook=encode_message)
        print("error", json.dumps(payload))  # ASCII in any locale
        sys.exit(1)
