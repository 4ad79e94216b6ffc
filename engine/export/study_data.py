"""A session's position among its client's sessions, and the study variables that were imported with it."""

import re
from dataclasses import dataclass, field

from engine.core.session_kinds import SESSION_KINDS
from engine.vault import SessionInfo, Vault
from engine.vault.session_source import SOURCE_DOCUMENT, DateSource, SessionSource

CellValue = str | int | float | bool | None


@dataclass(frozen=True)
class SessionPosition:
    number: int | None  # among the client's sessions; None for an entry that is not a therapy session
    day: int  # since the client's first session
    date_source: DateSource | None  # None for a recording made in the app, or an import by 0.1.0
    is_day_confirmed: bool


@dataclass(frozen=True)
class StudyValues:
    """The exportable values of the variables, by column name."""

    session: dict[str, CellValue] = field(default_factory=dict)
    utterances: list[dict[str, CellValue]] = field(default_factory=list)  # empty, or one per utterance


def load_session_positions(vault: Vault, client_id: str) -> dict[str, SessionPosition]:
    """Sessions are numbered by date. A placeholder date yields to session numbers or the import order."""
    infos = vault.sessions.all(client_id)
    sources = {info.id: vault.documents.load(info.id, SOURCE_DOCUMENT) for info in infos}
    date_sources = {
        info.id: source.get_date_source(info.date) if (source := sources[info.id]) else None for info in infos
    }
    unconfirmed_ids = {id_ for id_, date_source in date_sources.items() if date_source == "unconfirmed"}
    held = [info for info in infos if info.kind in SESSION_KINDS]
    ordered = _sort_undated_sessions(held, sources, unconfirmed_ids) if unconfirmed_ids else held
    numbers = {info.id: number for number, info in enumerate(ordered, 1)}
    first_id = (ordered or infos)[0].id
    first_date = next((info.date for info in held or infos if info.id not in unconfirmed_ids), infos[0].date)
    return {
        info.id: SessionPosition(
            numbers.get(info.id),
            (info.date - first_date).days,
            date_sources[info.id],
            unconfirmed_ids.isdisjoint((info.id, first_id)),
        )
        for info in infos
    }


def _sort_undated_sessions(
    infos: list[SessionInfo], sources: dict[str, SessionSource | None], unconfirmed_ids: set[str]
) -> list[SessionInfo]:
    numbers = {
        info.id: int(match[1])
        for info in infos
        if (source := sources[info.id]) and (match := re.fullmatch(r"\D*(\d{1,9})", source.label))
    }
    if len(set(numbers.values())) == len(infos):
        return sorted(infos, key=lambda info: numbers[info.id])
    is_undated = all(info.id in unconfirmed_ids for info in infos)
    return sorted(infos, key=lambda info: info.created) if is_undated else infos
