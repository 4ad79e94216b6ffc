"""Reads a passphrase from the first line of a file."""

from pathlib import Path

from engine.core.errors import UserError

MAX_SECRET_CHARS = 4096


def read_secret_file(path: Path, description: str = "passphrase") -> str:
    try:
        with path.open(encoding="utf-8-sig") as stream:
            secret: str | None = stream.readline(MAX_SECRET_CHARS).rstrip("\n")
    except UnicodeError:
        secret = None
    if secret is None or "\0" in secret:  # ASCII text in UTF-16 without a BOM is valid UTF-8
        raise UserError("{path} is not UTF-8 text. Save it as UTF-8 and try again.", path=path)
    if not secret:
        raise UserError(
            "The first line of {path} is empty. Put the {description} there.",
            path=path,
            description=description,
        )
    return secret
