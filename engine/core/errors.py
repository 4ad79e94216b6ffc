"""The user-facing exception, and conversion of any exception to a message that is safe to display."""

import errno
import traceback
from pathlib import Path

from engine.core.messages import UserMessage
from engine.core.remedies import Remedy
from engine.core.sanitization import sanitize_text
from localization import N_
from models.atomic_files import is_in_use_error
from models.errors import ModelError

VISUAL_CPP_MESSAGE = UserMessage(
    "The models' libraries cannot be loaded. On Windows they need the current Microsoft Visual C++ "
    "Redistributable: install it from https://aka.ms/vs/17/release/vc_redist.x64.exe, then try again."
)
_DLL_WINDOWS_ERRORS = (126, 127, 1114)  # ERROR_MOD_NOT_FOUND, ERROR_PROC_NOT_FOUND, ERROR_DLL_INIT_FAILED
_SYSTEM_REASONS: dict[int | None, str] = {
    errno.EACCES: N_("Permission denied"),
    errno.EIO: N_("Input/output error"),
    errno.EISDIR: N_("Is a directory"),
    errno.ENOENT: N_("No such file or directory"),
    errno.ENOTDIR: N_("Not a directory"),
    errno.EPERM: N_("Operation not permitted"),
    errno.EROFS: N_("Read-only file system"),
}


class UserError(Exception):
    """An expected error whose message gives the cause and the next step, and never contains client data.

    Takes a `UserMessage`, or the parameters of one.
    """

    def __init__(self, message: str, remedy: Remedy | None = None, /, **fields: object) -> None:
        if remedy or fields or not isinstance(message, UserMessage):
            message = UserMessage(message, remedy, **fields)
        super().__init__(str(message))
        self.message = message


def describe_error(error: BaseException) -> UserMessage:
    """Return the user-facing message for `error`, sanitized: a file name can contain terminal escapes."""
    return _build_message(error).sanitize()


def _build_message(error: BaseException) -> UserMessage:
    """Omit the text of an unexpected exception, which may contain client data."""
    if isinstance(error, UserError):
        return error.message
    if isinstance(error, ModelError):
        remedy = Remedy(error.remedy) if error.remedy else None
        return UserMessage(error.cause.template, remedy, **error.cause.fields)
    if isinstance(error, MemoryError):
        return UserMessage("The computer ran out of memory. Close other programs and try again.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return UserMessage("The disk is full. Free some space and try again.")
    if isinstance(error, OSError) and error.errno == errno.EFBIG:
        return UserMessage(
            "The file is too large for that drive, as FAT32 stops at 4 GB. Use one formatted as exFAT."
        )
    if _is_dll_load_error(error):
        return VISUAL_CPP_MESSAGE
    if isinstance(error, OSError) and error.filename and is_in_use_error(error):
        return UserMessage(
            "{name} is open in another program, or is protected. Close that program or check the "
            "permissions, then try again.",
            name=Path(str(error.filename2 or error.filename)).name,
        )
    if isinstance(error, OSError) and error.strerror:
        message = UserMessage(
            "{reason}. Check the path and its permissions, then try again.",
            reason=describe_system_error(error),
        )
        return prefix_file_name(Path(str(error.filename)), message) if error.filename else message
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    location = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return UserMessage(
        "Unexpected {error_type} at {location}.",
        Remedy.REPORT_BUG,
        error_type=type(error).__name__,
        location=location,
    )


def describe_file_error(path: Path, error: BaseException) -> UserMessage:
    """Return `describe_error(error)`, prefixed with the name of `path` unless a field already contains it."""
    message = describe_error(error)
    return message if _has_field_with(message, sanitize_text(path.name)) else prefix_file_name(path, message)


def prefix_file_name(path: Path, message: str) -> UserMessage:
    return UserMessage("{name}: {message}", name=sanitize_text(path.name), message=message)


def describe_system_error(error: OSError) -> str:
    """Return the system's reason. Python reports it in English, so the common ones are in the catalog."""
    return _SYSTEM_REASONS.get(error.errno) or str(error.strerror)


def _is_dll_load_error(error: BaseException) -> bool:
    """An extension module raises ImportError with a prefix that is never localized; torch raises OSError."""
    if isinstance(error, ImportError):
        return str(error).startswith("DLL load failed")
    return getattr(error, "winerror", None) in _DLL_WINDOWS_ERRORS


def _has_field_with(message: UserMessage, text: str) -> bool:
    return any(text in str(value) for value in message.fields.values())
