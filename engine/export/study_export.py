"""Loads the sessions of an export one at a time, for a bundle or for tables in memory."""

from collections.abc import Iterator
from dataclasses import replace

from engine.export.options import TABLE_FORMATS, ExportOptions
from engine.export.session_export import SessionExport, load_session_export, pseudonymize_export
from engine.export.study_data import load_session_positions
from engine.export.tables import BUILT_IN_NAMES
from engine.export.variables import StudyVariables
from engine.pseudonyms import ClientPseudonyms, FindNames
from engine.vault import SessionInfo, Vault


def load_variables(
    vault: Vault, clients: dict[str, list[SessionInfo]], options: ExportOptions, find_names: FindNames
) -> StudyVariables:
    """Return the variables of the sessions in `clients`, or none if no format of `options` has any."""
    purpose = options.resolve_purpose()
    if {*TABLE_FORMATS, "qdpx"}.isdisjoint(purpose.formats):
        return StudyVariables(vault, (), BUILT_IN_NAMES)
    variables = StudyVariables(vault, (info for infos in clients.values() for info in infos), BUILT_IN_NAMES)
    if purpose.pseudonymise:
        variables.pseudonymize(clients, find_names, options.keep_variables)
    return variables


def load_session_exports(
    vault: Vault,
    clients: dict[str, list[SessionInfo]],
    options: ExportOptions,
    variables: StudyVariables,
    find_names: FindNames,
) -> Iterator[tuple[SessionInfo, SessionExport]]:
    purpose = options.resolve_purpose()
    for client_id, infos in clients.items():
        positions = load_session_positions(vault, client_id)
        ids = [info.id for info in infos]
        pseudonyms = ClientPseudonyms(vault, client_id, ids, find_names) if purpose.pseudonymise else None
        for info in infos:
            export = load_session_export(vault, info, positions[info.id], purpose, options.private_notes)
            export = replace(export, variables=variables.load_values(info.id, export.session))
            yield info, pseudonymize_export(export, pseudonyms) if pseudonyms else export
