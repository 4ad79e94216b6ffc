"""Lists the files to import or analyze, and reads what their names and headers say."""

import datetime
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from engine.core.errors import UserError

IGNORED_NAME_PATTERN = re.compile(r"\.|~\$|__MACOSX$|thumbs\.db$|desktop\.ini$", re.IGNORECASE)


def expand_paths(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield each file in `paths`, and each directory's files in natural order without system files."""
    for path in paths:
        yield from sorted(list_files_recursively(path), key=get_natural_sort_key) if path.is_dir() else [path]


def list_files_recursively(root: Path) -> list[Path]:
    """Return the files under `root`, plus each unreadable directory, so that it is reported as an error."""
    paths: list[Path] = []
    errors: list[OSError] = []
    for directory, subdirectories, names in os.walk(root, onerror=errors.append):
        subdirectories[:] = [name for name in subdirectories if not IGNORED_NAME_PATTERN.match(name)]
        paths += [Path(directory, name) for name in names if not IGNORED_NAME_PATTERN.match(name)]
    return paths + [Path(error.filename) for error in errors]


def get_natural_sort_key(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path).casefold())


def is_transcript_file(path: Path) -> bool:
    """Return True for a transcript, False for a recording. Raise UserError for a missing or empty file."""
    from engine.transcripts import is_transcript

    if not path.is_file():
        if path.exists():
            raise UserError("{name}: this is not a file that can be read. Check the path.", name=path.name)
        raise UserError("{name}: there is no such file. Check the path.", name=path.name)
    if not path.stat().st_size:
        raise UserError("{name}: the file is empty. Copy or export it again.", name=path.name)
    return is_transcript(path)


def parse_date_from_name(name: str) -> datetime.date | None:
    """Return the last date in `name` that is year-first or dotted. Other formats are ambiguous."""
    pattern = r"(?<!\d)(?:((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)|(\d\d?)\.(\d\d?)\.((?:19|20)\d\d))(?!\d)"
    for year, _, month, day, *dotted in reversed(re.findall(pattern, name)):
        try:
            date = datetime.date(*map(int, (year, month, day) if year else reversed(dotted)))
        except ValueError:
            continue
        if date <= datetime.date.today():
            return date
    return None
