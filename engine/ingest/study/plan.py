"""Determines the client and date of each file in a batch import."""

import datetime
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple

from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.ingest.files import expand_paths, parse_date_from_name
from engine.ingest.study.manifest import normalize_file_name, read_manifest
from engine.vault.session_source import DateSource


class ImportItem(NamedTuple):
    path: Path
    client: str  # empty if the table's client column decides
    date: datetime.date | None = None
    problem: str | None = None  # why it cannot be imported
    date_source: DateSource = "name"
    client_source: Literal["option", "directory", "manifest", "table"] = "option"
    label: str = ""
    variables: Mapping[str, str] = MappingProxyType({})


def plan_for_client(
    paths: Sequence[Path], client: str, date: datetime.date | None = None
) -> list[ImportItem]:
    return [
        ImportItem(file, client, date, date_source="option")
        if date
        else ImportItem(file, client, parse_date_from_name("/".join(file.parts[-2:])))
        for file in expand_paths(paths)
    ]


def plan_by_table(paths: Sequence[Path], date: datetime.date | None = None) -> list[ImportItem]:
    """Plan the import of tables that have a client column."""
    return [item._replace(client_source="table") for item in plan_for_client(paths, "", date)]


def plan_by_directory(directories: Sequence[Path]) -> list[ImportItem]:
    """Plan the import of `directories`, each of which has one subdirectory per client."""
    items = []
    for directory in directories:
        if not directory.is_dir():
            raise UserError(
                "{name} is not a folder. Give the folder that holds one for each client.", name=directory.name
            )
        for file in expand_paths([directory]):
            client, *remaining_parts = file.relative_to(directory).parts
            date = parse_date_from_name("/".join(remaining_parts))
            items.append(
                ImportItem(file, client, date, client_source="directory")
                if remaining_parts
                else ImportItem(file, "", client_source="table")
            )
    return items


def plan_by_manifest(paths: Sequence[Path], manifest: Path) -> list[ImportItem]:
    """Plan the import from `manifest`, whose rows identify files by a unique path suffix."""
    files = [file for file in expand_paths(paths) if file.resolve() != manifest.resolve()]
    files_by_suffix: dict[str, list[Path]] = {}
    for file in files:
        parts = file.absolute().parts
        suffixes = [Path(*parts[start:]) for start in range(len(parts))]
        for key in {
            normalize_file_name(str(form))
            for suffix in suffixes[1:] or suffixes
            for form in (suffix, suffix.with_name(suffix.stem))
        } | {normalize_file_name(str(suffixes[0]))}:
            files_by_suffix.setdefault(key, []).append(file)
    planned: dict[Path, ImportItem] = {}
    missing_items = []
    for row in read_manifest(manifest):
        location = f"{manifest.name}, row {row.row_number}"
        matches = files_by_suffix.get(normalize_file_name(row.file), [])
        if len(matches) > 1:
            raise UserError(
                "{location}: {count} files have that name. Add its folder and extension.",
                location=location,
                count=len(matches),
            )
        if not matches:
            missing_items.append(
                ImportItem(
                    Path(row.file),
                    row.client,
                    None,
                    UserMessage("{location}: that file is not among those given.", location=location),
                )
            )
            continue
        item = ImportItem(
            matches[0], row.client, row.date, None, "manifest", "manifest", row.label, row.variables
        )
        if planned.setdefault(item.path, item) != item:
            raise UserError(
                "{location}: an earlier row gives that file other values. Remove one.", location=location
            )
    return [
        planned.get(file)
        or ImportItem(
            file,
            "",
            None,
            UserMessage(
                "{name}: it is not in {manifest}. Add a row for it.", name=file.name, manifest=manifest.name
            ),
        )
        for file in files
    ] + missing_items
