"""The default speaker-embedding model: CAM++ from 3D-Speaker, in sherpa-onnx's ONNX export."""

import hashlib
from pathlib import Path

from models import store
from models.atomic_files import rename_durably
from models.errors import ModelError, ModelRemedy
from models.whisper import ModelSource

ENTRY = "speaker-embedding"
SOURCE = ModelSource(
    "csukuangfj/speaker-embedding-models",
    "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    ("3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",),
    29,
)
SHA256 = "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2"
MODEL_FILENAME = "model.onnx"  # in the entry
CUSTOM_MODEL_FILENAME = "speaker-embedding.onnx"  # in the store's root; takes precedence


def find_model_path() -> Path | None:
    paths = (store.get_root() / CUSTOM_MODEL_FILENAME, store.get_root() / ENTRY / MODEL_FILENAME)
    return next((path for path in paths if path.is_file()), None)


def verify_and_move(source_directory: Path, target_directory: Path) -> None:
    """Move the downloaded file into the entry if it has the pinned hash, whatever the server declared."""
    path = source_directory / SOURCE.files[0]
    if hashlib.sha256(path.read_bytes()).hexdigest() != SHA256:
        path.unlink()
        raise ModelError(
            "The file from {repo} differs from its pinned SHA-256 and was deleted.",
            ModelRemedy.RETRY_DOWNLOAD,
            repo=SOURCE.repo,
        )
    rename_durably(path, target_directory / MODEL_FILENAME)
