"""Imports an export bundle: its sessions with their reviews, dates, notes and recordings."""

import datetime
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.core.errors import UserError
from engine.transcripts.archive import (
    DAMAGED_ARCHIVE_MESSAGE,
    Archive,
    is_encrypted,
    open_archive,
    read_members,
)
from engine.transcripts.json_files import read_json
from engine.transcripts.parsed_session import ParsedSession, TableMetadata
from engine.transcripts.raw_transcript import build_client_warnings
from localization import N_

MAX_BUNDLE_BYTES = 2 << 30
_MANIFEST_NAME = "manifest.json"
_PLANS_NAME = "treatment-plans.json"
_HOMEWORK_NAME = "completed-homework.json"
_TEXT_MEMBER = re.compile(
    rf"session-\d+/(session\.json|(private-)?note\.txt|{re.escape(_HOMEWORK_NAME)})|{re.escape(_PLANS_NAME)}"
)
_SKIPPED_PLANS_WARNING = N_(
    "Goals and diagnoses are not imported from a bundle of several clients. Ask for one bundle per client."
)


class PassphraseRequiredError(UserError):
    """The bundle is encrypted, and its passphrase is missing or wrong."""


class _ManifestEntry(Struct):
    directory: str = msgspec.field(name="folder")
    client: str = ""
    date: datetime.date | None = None


class _Manifest(Struct):
    sessions: list[_ManifestEntry]
    sha256: dict[str, str]


def is_bundle(archive: Archive) -> bool:
    return _MANIFEST_NAME in archive.namelist()


def is_encrypted_bundle(archive: Archive) -> bool:
    return is_bundle(archive) and any(map(is_encrypted, archive.infolist()))


def read_bundle(archive: Archive, passphrase: str | None) -> list[ParsedSession]:
    member_names = dict.fromkeys(archive.namelist())
    text_members = [name for name in member_names if _TEXT_MEMBER.fullmatch(name)]
    directories = [name.partition("/")[0] for name in text_members if name.endswith("session.json")]
    if not directories:
        raise UserError("the bundle holds no session JSON. Ask for an export that includes the json format.")
    manifest_json, *contents = _decrypt_members(archive, [_MANIFEST_NAME, *text_members], passphrase)
    texts = {name: content.decode("utf-8-sig") for name, content in zip(text_members, contents, strict=True)}
    manifest = _decode_member(_MANIFEST_NAME, manifest_json, _Manifest)
    if manifest.sha256.keys() - member_names.keys():
        raise UserError(DAMAGED_ARCHIVE_MESSAGE)
    entries = {entry.directory: entry for entry in manifest.sessions}
    clients = list(dict.fromkeys(entry.client for entry in entries.values()))
    # All sessions of a bundle are filed under one client, who must not get the others' diagnoses.
    plans_json = texts.get(_PLANS_NAME) if len(clients) == 1 else None
    plan_warnings = [_SKIPPED_PLANS_WARNING] * (_PLANS_NAME in texts and plans_json is None)

    def parse_directory(directory: str) -> Iterator[ParsedSession]:
        entry = entries.get(directory)
        notes = {
            kind: text.rstrip("\n")
            for kind in ("note", "private-note")
            if (text := texts.get(f"{directory}/{kind}.txt"))
        }
        audio_member = f"{directory}/audio.ogg"
        for parsed in read_json(texts[f"{directory}/session.json"], is_from_bundle=True):
            session = parsed.session
            if entry:
                session = replace(
                    session, warnings=(*session.warnings, *build_client_warnings(entry.client, clients))
                )
            yield ParsedSession(
                session,
                entry.date if entry else None,
                notes,
                audio_member if audio_member in member_names else None,
                TableMetadata(warnings=plan_warnings),
                plans_json,
                _decode_member(_HOMEWORK_NAME, texts.get(f"{directory}/{_HOMEWORK_NAME}", "[]"), list[str]),
            )

    return [parsed for directory in directories for parsed in parse_directory(directory)]


def read_audio(path: Path, member: str, passphrase: str | None) -> bytes:
    """Return one recording. All recordings of a bundle together may not fit in memory."""
    with open_archive(path) as archive:
        return _decrypt_members(archive, [member], passphrase)[0]


def _decode_member[T](name: str, content: str | bytes, value_type: type[T]) -> T:
    try:
        return msgspec.json.decode(content, type=value_type)
    except msgspec.DecodeError:
        raise UserError(
            "its {manifest_name} cannot be read. Ask for a new export.", manifest_name=name
        ) from None


def _decrypt_members(archive: Archive, names: Sequence[str], passphrase: str | None) -> list[bytes]:
    if not passphrase and is_encrypted_bundle(archive):
        raise PassphraseRequiredError(
            "the bundle is encrypted. Import it with the passphrase that came with it."
        )
    archive.setpassword((passphrase or "").strip().encode())
    try:
        return list(read_members(archive, [archive.getinfo(name) for name in names], MAX_BUNDLE_BYTES))
    except RuntimeError:  # pyzipper raises it for a wrong password
        raise PassphraseRequiredError(
            "the passphrase does not open this bundle. Check it, with its hyphens."
        ) from None
