"""The model store: a directory of converted models whose entries are created atomically."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from platformdirs import user_data_path

from models.atomic_files import commit_directory, remove_directory, rename_durably
from models.errors import ModelError, ModelRemedy


def get_root() -> Path:
    configured_path = os.environ.get("THERAPY_TUI_MODELS")
    return (
        Path(configured_path)
        if configured_path
        else user_data_path("therapy-tui", appauthor=False) / "models"
    )


def has_entry(name: str) -> bool:
    return (get_root() / name).is_dir()


def require_entry(name: str, remedy: ModelRemedy = ModelRemedy.DOWNLOAD_MODELS, **arguments: str) -> Path:
    if not has_entry(name):
        raise ModelError("The model {name} is not installed.", remedy, name=name, **arguments)
    return get_root() / name


def compute_fingerprint(directory: Path) -> str:
    """Return a digest of the names, sizes and modification times in `directory`, for an entry's name."""
    files = [
        (file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(directory.iterdir())
    ]
    return hashlib.sha256(repr(files).encode()).hexdigest()[:12]


@contextmanager
def stage_entry(name: str) -> Iterator[Path]:
    """Yield an empty directory, which becomes the entry `name` if the block succeeds."""
    staging_directory = get_root() / f".{name}.partial"
    with lock_entry(name):
        shutil.rmtree(staging_directory, ignore_errors=True)
        staging_directory.mkdir()
        try:
            yield staging_directory
            remove_directory(get_root() / name)
            commit_directory(staging_directory, get_root() / name)
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


def ensure_entry(name: str, build: Callable[[Path], None]) -> Path:
    """Return the path of the entry `name`, calling `build` first if no process has created it."""
    if not has_entry(name):
        with lock_entry(name):
            if not has_entry(name):
                with stage_entry(name) as staging_directory:
                    build(staging_directory)
    return get_root() / name


def remove_entry(name: str) -> None:
    trash_directory = get_root() / f".{name}.partial"
    with lock_entry(name):
        shutil.rmtree(trash_directory, ignore_errors=True)
        if has_entry(name):
            rename_durably(get_root() / name, trash_directory)
            remove_directory(trash_directory)


def lock_entry(name: str) -> AbstractContextManager[object]:
    from filelock import FileLock

    get_root().mkdir(parents=True, exist_ok=True)
    return FileLock(get_root() / f".{name}.lock", is_singleton=True)
