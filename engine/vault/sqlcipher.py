"""Opens SQLCipher connections and translates their errors into user errors."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
import sqlcipher3

from engine.core.atomic_files import open_private
from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.core.remedies import Remedy

type Connection = Any  # sqlcipher3 ships no types
LOCK_TIMEOUT_SECONDS = 60
BUSY_MESSAGE = UserMessage("The vault is busy in another window or command. Let that finish, then try again.")
BACKUP_ERROR_NAMES = {
    "database or disk is full": "SQLITE_FULL",
    "database disk image is malformed": "SQLITE_CORRUPT",
    "file is not a database": "SQLITE_NOTADB",
    "SQL logic error": "SQLITE_ERROR",
}


class CorruptFileError(UserError):
    def __init__(self, path: object) -> None:
        super().__init__(UserMessage("{path} is missing or damaged.", Remedy.REPAIR_OR_RESTORE, path=path))


def connect(path: Path, key: bytes, *, create: bool = False) -> Connection:
    if create:
        open_private(path, "xb").close()  # SQLite gives its journals the permissions of this file
    elif not path.is_file() or not path.stat().st_size:
        raise CorruptFileError(path)  # SQLite would create an empty database at `path`
    with translate_errors(path):
        db = sqlcipher3.connect(path, LOCK_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            db.execute("PRAGMA cipher_log_level = NONE")
            db.execute(f"PRAGMA key = \"x'{key.hex()}'\"")
            if db.execute("PRAGMA cipher_status").fetchone() != ("1",):
                raise UserError("This build of sqlcipher3 does not encrypt. Install therapy-tui again.")
            for pragma in (
                "synchronous = EXTRA",
                "fullfsync = ON",
                "secure_delete = ON",
                "temp_store = MEMORY",
            ):
                db.execute(f"PRAGMA {pragma}")
        except BaseException:
            db.close()
            raise
    return db


@contextmanager
def open_connection(path: Path, key: bytes, *, create: bool = False) -> Iterator[Connection]:
    with closing(connect(path, key, create=create)) as db, translate_errors(path):
        yield db


def copy_pages(source: Connection, target: Connection) -> None:
    """Run SQLite's online backup, which re-encrypts each page with the key of `target`."""
    try:
        source.backup(target)
    except sqlcipher3.OperationalError as error:
        # sqlcipher3 gives only the `sqlite3_errstr` text here, and `translate_errors` needs the name.
        error.sqlite_errorname = BACKUP_ERROR_NAMES.get(str(error), "SQLITE_IOERR")
        raise


def has_corrupt_page(db: Connection) -> bool:
    """Return True if a page of the file fails its HMAC. Covers free pages, but not the write-ahead log."""
    return bool(db.execute("PRAGMA cipher_integrity_check").fetchall())


@contextmanager
def translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except msgspec.DecodeError:
        raise CorruptFileError(path) from None
    except sqlcipher3.DatabaseError as error:
        error_code = (getattr(error, "sqlite_errorname", None) or "_").split("_")[1]
        if error_code == "FULL":
            raise UserError("The disk is full. Free some space and try again.") from None
        if error_code in ("BUSY", "LOCKED"):
            raise UserError(BUSY_MESSAGE) from None
        if error_code in ("IOERR", "CANTOPEN", "READONLY", "PERM"):
            raise UserError(
                "{path} cannot be read or written. Check that its disk is connected, is not full and may be "
                "written to, then try again.",
                path=path,
            ) from None
        if error_code in ("CORRUPT", "NOTADB", "ERROR"):  # a page that fails its HMAC gives any of these
            raise CorruptFileError(path) from None
        raise
