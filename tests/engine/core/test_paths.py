import ctypes
import os
import sys
from datetime import datetime
from pathlib import Path

import pytest

from engine.core.errors import UserError
from engine.core.paths import check_file_name, is_inside_directory, list_directory, list_drives

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


def test_modification_time_at_the_epoch_is_convertible(tmp_path):
    (tmp_path / "file").touch()
    os.utime(tmp_path / "file", (0, 0))
    (entry,) = list_directory(tmp_path)
    assert datetime.fromtimestamp(entry.modified).astimezone().year == 1970


def test_is_inside_directory_compares_the_resolved_parents(tmp_path):
    (directory := tmp_path / "vault").mkdir()
    assert is_inside_directory(directory / "missing" / "file", directory)
    assert not is_inside_directory(directory / ".." / "file", directory)
    assert is_inside_directory(tmp_path / "VAULT" / "file", directory) == (tmp_path / "VAULT").exists()


@windows_only
def test_hidden_attribute_excludes_a_file(tmp_path):
    (tmp_path / "desktop.ini").touch()
    assert ctypes.windll.kernel32.SetFileAttributesW(str(tmp_path / "desktop.ini"), 2)
    assert not list_directory(tmp_path)


@windows_only
def test_drives_include_the_home_drive():
    assert Path(Path.home().anchor) in list_drives()


@windows_only
@pytest.mark.parametrize("name", ["backup 10:30", "NUL", "con.zip", "what?.zip"])
def test_reserved_file_name_is_rejected(tmp_path, name):
    with pytest.raises(UserError, match="does not allow"):
        check_file_name(tmp_path / name)
