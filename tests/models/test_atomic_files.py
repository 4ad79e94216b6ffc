import errno
import os
import sys
import threading
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from models import atomic_files
from models.atomic_files import remove_directory, remove_file, write_atomically

OPERATIONS = {
    "replace": lambda path: write_atomically(path, b"new"),
    "remove_file": remove_file,
    "remove_directory": lambda path: remove_directory(path.parent),
}


@pytest.fixture
def open_file(tmp_path, monkeypatch):
    """A file that is open, as in a virus scanner. Other systems than Windows simulate the resulting error."""
    (path := tmp_path / "directory" / "file").parent.mkdir()
    path.write_bytes(b"old")

    def fail_while_open(function):
        def wrapper(*paths, **options):
            if not file.closed and Path(paths[-1]).name == path.name:
                error = PermissionError(errno.EACCES, "Access is denied", str(path))
                error.winerror = 32
                raise error
            return function(*paths, **options)

        return wrapper

    with path.open("rb") as file:
        if sys.platform != "win32":
            for name in ("replace", "unlink"):
                monkeypatch.setattr(os, name, fail_while_open(getattr(os, name)))
        yield file


@pytest.mark.parametrize("operation", OPERATIONS)
def test_operation_waits_until_the_file_is_closed(open_file, operation):
    path = Path(open_file.name)
    threading.Timer(0.1, open_file.close).start()
    OPERATIONS[operation](path)
    assert path.read_bytes() == b"new" if operation == "replace" else not path.exists()


@pytest.mark.parametrize("operation", OPERATIONS)
def test_timeout_preserves_the_open_file(open_file, operation, monkeypatch):
    monkeypatch.setattr(atomic_files, "IN_USE_TIMEOUT_SECONDS", 0.05)
    path = Path(open_file.name)
    with pytest.raises(PermissionError):
        OPERATIONS[operation](path)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == b"old"


def test_macos_uses_fsync_only_if_full_fsync_is_unsupported(monkeypatch):
    fcntl = SimpleNamespace(
        F_FULLFSYNC=51, fcntl=Mock(side_effect=[0, OSError(errno.ENOTSUP, ""), OSError(errno.EIO, "drive")])
    )
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    monkeypatch.setattr(atomic_files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(os, "fsync", fsync := Mock())
    atomic_files.sync_descriptor(7)
    fcntl.fcntl.assert_called_once_with(7, fcntl.F_FULLFSYNC)
    atomic_files.sync_descriptor(8)
    with pytest.raises(OSError, match="drive"):
        atomic_files.sync_descriptor(9)
    fsync.assert_called_once_with(8)
