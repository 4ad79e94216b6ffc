import errno
from pathlib import Path

import pytest

from engine.core.errors import UserError, describe_error, describe_file_error
from engine.core.settings import get_settings_path, load_settings


@pytest.mark.parametrize(
    "error", [UserError("{name}: it is empty.", name="a\x1b[2J\udcff.txt"), ValueError("a client's words")]
)
def test_file_error_names_the_file_once_without_control_characters(error):
    message = describe_file_error(Path("directory", "a\x1b[2J\udcff.txt"), error)
    assert message.count("a[2J.txt") == 1 and message.isprintable() and "client" not in message


def test_efbig_message_names_the_fat32_limit():
    assert "FAT32" in describe_error(OSError(errno.EFBIG, "File too large"))


def test_load_settings_rejects_an_unsupported_language():
    get_settings_path().parent.mkdir()
    get_settings_path().write_text('{"language": "german"}')
    with pytest.raises(UserError, match=r"settings\.json is not valid.*language"):
        load_settings()


def create_windows_error(code, *arguments):
    error = OSError(*arguments)
    error.winerror = code
    return error


@pytest.mark.parametrize(
    "error",
    [
        ImportError("DLL load failed while importing onnxruntime_pybind11_state: Modul nicht gefunden."),
        create_windows_error(126, errno.EINVAL, 'Error loading "c10.dll" or one of its dependencies.'),
    ],
)
def test_dll_load_error_names_the_visual_cpp_runtime(error):
    assert "Visual C++" in describe_error(error)


def test_failed_replace_names_the_open_target():
    error = create_windows_error(5, errno.EACCES, "Access is denied", "out.zip.draft", None, "out.zip")
    assert describe_error(error).startswith("out.zip is open in another program")
