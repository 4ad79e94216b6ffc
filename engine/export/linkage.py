"""The linkage table, which joins a pseudonymized export's codes to clients, sessions and source files."""

from engine.export.study_data import CellValue
from engine.export.variables import list_source_variables
from engine.pseudonyms.documents import PSEUDONYMS_DOCUMENT
from engine.pseudonyms.terms import PseudonymMap
from engine.transcripts.headings import VARIABLE_PREFIX
from engine.vault import SessionInfo, Vault
from engine.vault.session_source import SOURCE_DOCUMENT

LINKAGE_COLUMNS = ("client", "session", "client_name", "session_id", "date", "date_source", "source_file")


def build_linkage_table(
    vault: Vault, clients: dict[str, list[SessionInfo]]
) -> tuple[list[str], list[list[CellValue]]]:
    """Return the header and a row for each session, with its variables as they were imported."""
    records: list[dict[str, CellValue]] = []
    for client_id, infos in clients.items():
        codes = vault.documents.modify(
            client_id, PSEUDONYMS_DOCUMENT, lambda stored: stored or PseudonymMap()
        )
        name = vault.clients.get(client_id).name
        for info in infos:
            source = vault.documents.load(info.id, SOURCE_DOCUMENT)
            values = (
                codes.client_code,
                codes.get_session_code(info.id),
                name,
                info.id,
                info.date.isoformat(),
                source.get_date_source(info.date) if source else None,
                source.path if source else None,
            )
            record: dict[str, CellValue] = dict(zip(LINKAGE_COLUMNS, values, strict=True))
            for heading, value in list_source_variables(source).items():
                record[VARIABLE_PREFIX + heading if heading in LINKAGE_COLUMNS else heading] = value or None
            records.append(record)
    header = list(dict.fromkeys([*LINKAGE_COLUMNS, *(name for record in records for name in record)]))
    return header, [[record.get(name) for name in header] for record in records]
