"""Exports and their pseudonym preview. `engine.export` applies the purpose's rules and logs the export."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from audit.actions import AuditAction
from engine.core.errors import UserError
from engine.export import ExportOptions, export_bundle, export_linkage, group_by_client
from engine.pseudonyms import ClientPseudonyms, FindNames
from engine.pseudonyms.corrections import Correction, apply_corrections
from engine.pseudonyms.normalization import tokenize_folded
from engine.pseudonyms.wordlists import NAME_STOP_WORDS
from engine.vault import Client, Vault

# The stem from `generate_filename`, whose random digits may spell a name, and the file extensions.
GENERATED_NAME_PARTS = re.compile(r"^(export|linkage)-[0-9a-f]{6}(?=\.)|\.zip\b|\.age$")


def require_neutral_name(vault: Vault, session_ids: Sequence[str], output_path: Path) -> None:
    """Raise UserError if the file name shares a word with the name of a client of `session_ids`."""
    stem = GENERATED_NAME_PARTS.sub("", output_path.name)
    words = {word for word in tokenize_folded(stem) if len(word) > 2 and word.isalpha()} - NAME_STOP_WORDS
    if any(
        words.intersection(tokenize_folded(vault.clients.get(id_).name))
        for id_ in group_by_client(vault, session_ids)
    ):
        raise UserError("The file name names a client, and it is not encrypted. Choose a neutral one.")


def export_sessions(
    vault: Vault,
    session_ids: Sequence[str],
    output_path: Path,
    options: ExportOptions,
    *,
    find_names: FindNames | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    on_notice: Callable[[str], None] = lambda notice: None,
) -> str | None:
    """Check the file name, then write the bundle. Return its passphrase, or None for age recipients."""
    require_neutral_name(vault, session_ids, output_path)
    return export_bundle(
        vault,
        session_ids,
        output_path,
        options,
        find_names=find_names,
        on_progress=on_progress,
        on_notice=on_notice,
    )


def export_linkage_table(
    vault: Vault,
    session_ids: Sequence[str],
    output_path: Path,
    options: ExportOptions,
    on_notice: Callable[[str], None] = lambda notice: None,
) -> str | None:
    """Check the file name, then write the table that joins an export's codes to clients and source files."""
    require_neutral_name(vault, session_ids, output_path)
    return export_linkage(vault, session_ids, output_path, options, on_notice)


def correct_pseudonyms(
    vault: Vault, session_ids: Sequence[str], corrections: Sequence[Correction], find_names: FindNames
) -> list[int]:
    """Store `corrections`, and return the numbers of the rows that matched nothing."""
    unmatched_numbers = {correction.row_number for correction in corrections}
    for client, pseudonyms in iter_pseudonym_previews(vault, session_ids, find_names):
        unmatched_numbers -= apply_corrections(pseudonyms, client.id, corrections)
    return sorted(unmatched_numbers)


def iter_pseudonym_rows(
    vault: Vault, session_ids: Sequence[str], find_names: FindNames
) -> Iterator[tuple[str, str, str, str, str | None, int]]:
    """Yield the values of PREVIEW_COLUMNS for each spelling that is replaced, kept or suspected."""
    for client, pseudonyms in iter_pseudonym_previews(vault, session_ids, find_names):
        for row in (*pseudonyms.preview_replacements(), *pseudonyms.preview_suspected_identifiers()):
            status = "check" if row.is_suspected else "kept" if row.kept else "replaced"
            for text, count in row.form_counts.most_common():
                yield client.name, text, row.term.kind, status, None if row.kept else row.pseudonym, count


def iter_pseudonym_previews(
    vault: Vault, session_ids: Sequence[str], find_names: FindNames
) -> Iterator[tuple[Client, ClientPseudonyms]]:
    for client_id, infos in group_by_client(vault, session_ids).items():
        ids = [info.id for info in infos]
        yield vault.clients.get(client_id), preview_pseudonyms(vault, client_id, ids, find_names)


def preview_pseudonyms(
    vault: Vault,
    client_id: str,
    session_ids: Sequence[str],
    find_names: FindNames,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> ClientPseudonyms:
    """Return the client's pseudonyms for display. They show real names, so the view is logged."""
    pseudonyms = ClientPseudonyms(vault, client_id, session_ids, find_names, on_progress)
    vault.log(AuditAction.VIEW_PSEUDONYMS, *session_ids)
    return pseudonyms
