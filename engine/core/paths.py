"""Directory listings, and parsing and checks of paths that were typed, pasted or dropped."""

import os
import shlex
import stat
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from engine.core.errors import UserError

MIN_TIMESTAMP = 2 * 86400  # Windows cannot convert times within a day of the epoch, or before it


@dataclass(frozen=True)
class DirectoryEntry:
    path: Path
    is_directory: bool
    size: int
    modified: float


def list_directory(directory: Path) -> list[DirectoryEntry]:
    """Return the subdirectories by name, then the files newest first: most imports are recent files."""
    with os.scandir(directory) as scanner:
        entries = [
            DirectoryEntry(Path(item.path), item.is_dir(), item.stat().st_size, get_modification_time(item))
            for item in scanner
            if (item.is_dir() or item.is_file()) and not _is_hidden(item)
        ]
    return sorted(
        entries, key=lambda e: (0, 0, e.path.name.casefold()) if e.is_directory else (1, -e.modified, "")
    )


def list_drives() -> list[Path]:
    """Return the root of each drive on Windows. On other systems, drives are mounted below `/`."""
    if sys.platform == "win32":
        return [Path(root) for root in os.listdrives()]
    return []


def get_modification_time(file: "Path | os.DirEntry[str]") -> float:
    """Return a POSIX time that `datetime` accepts, also for a file from a recorder whose clock is not set."""
    return max(file.stat().st_mtime, MIN_TIMESTAMP)


def is_inside_directory(path: Path, directory: Path) -> bool:
    """Compare by identity, since on macOS paths that differ in case name the same directory."""
    return any(parent.exists() and parent.samefile(directory) for parent in path.resolve().parents)


def check_file_name(path: Path) -> None:
    """On Windows, `NUL` is a device, and what follows a colon names a hidden stream of another file."""
    if sys.platform == "win32" and os.path.isreserved(path.name):
        raise UserError(
            "Windows does not allow the file name {name}. Use only letters, digits and hyphens, "
            "and no device name such as CON or NUL.",
            name=path.name,
        )


def parse_paths(text: str, directory: Path = Path()) -> list[Path]:
    """Return the existing paths in `text`, resolved against `directory`.

    Terminals paste paths unquoted, quoted, with escaped spaces or as file URLs, one or more per line.
    """
    paths: list[Path] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        for tokens in ([line], _split_shell_tokens(line)):
            candidates = [directory / _expand_path(token) for token in tokens]
            if candidates and all(map(os.path.exists, candidates)):
                paths += candidates
                break
        else:
            raise UserError("There is no file or folder at that path. Check it, or pick from the list.")
    return paths


def _is_hidden(item: "os.DirEntry[str]") -> bool:
    if (
        sys.platform == "win32"
        and item.stat(follow_symlinks=False).st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN
    ):
        return True
    return item.name.startswith(".")


def _split_shell_tokens(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if os.sep == "\\" else "\\"
    try:
        return list(lexer)
    except ValueError:  # an unclosed quote
        return []


def _expand_path(token: str) -> str:
    if token.startswith("file://"):
        from urllib.request import url2pathname

        return url2pathname(urlsplit(token).path)
    return os.path.expanduser(token)  # noqa: PTH111  (Path.expanduser raises on an unknown ~name)
