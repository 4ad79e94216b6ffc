"""The codebook, raters' codes from a script or a bundle, and their agreement."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from audit.actions import AuditAction
from engine.coding.agreement import Agreement, compute_agreement
from engine.coding.codebook import CODEBOOK_DOCUMENT, Codebook
from engine.coding.codebook_file import read_codebook
from engine.coding.merging import find_matching_ids, merge_rater
from engine.core.errors import UserError
from engine.core.messages import RecordId, UserMessage
from engine.core.ratings import iter_applied_codes, put_rating
from engine.core.session import MAX_RATER, Change, Rating, Session, Utterance
from engine.review.edit_history import build_splices
from engine.transcripts import read_sessions
from engine.vault import Vault
from localization import N_


class MergeOutcome(NamedTuple):
    session_id: str
    merged_count: int  # utterances
    unmatched_count: int

    @property
    def warning(self) -> UserMessage | None:
        message = N_(
            "{id}: {count} coded turns are left out: they were split, joined or removed in one copy."
        )
        arguments = {"id": RecordId(self.session_id), "count": str(self.unmatched_count)}
        return UserMessage(message, **arguments) if self.unmatched_count else None


def load_codebook(vault: Vault) -> Codebook:
    return vault.documents.load(None, CODEBOOK_DOCUMENT) or Codebook()


def require_codebook(vault: Vault) -> Codebook:
    if not (codebook := load_codebook(vault)).schemes:
        raise UserError("This vault has no codebook. Add one with `therapy-tui codes load FILE`.")
    return codebook


def import_codebook(vault: Vault, path: Path, *, overwrite: bool = False) -> Codebook:
    """Replace the codebook. Dropping a code that is in use needs `overwrite`; its ratings are kept."""
    codebook = read_codebook(path)
    with vault.database.hold_write_lock():
        previous = load_codebook(vault)
        removed_codes = _list_code_units(previous) - _list_code_units(codebook)
        removed_names = {(scheme, code) for scheme, code, _ in removed_codes}
        for info in vault.sessions.all() if removed_names and not overwrite else ():
            if used_names := removed_names & _collect_code_names(vault.sessions.load(info.id)):
                scheme, code = min(used_names)
                raise UserError(
                    "{file} removes the code “{code}” of “{scheme}” or changes its unit, but it is used "
                    "in {id}. Keep it, or load the file with --overwrite.",
                    file=path.name,
                    code=code,
                    scheme=scheme,
                    id=RecordId(info.id),
                )
        if codebook != previous:
            vault.documents.save(None, CODEBOOK_DOCUMENT, codebook)
    return codebook


def select_session_ids(vault: Vault, session_ids: Sequence[str] | None) -> list[str]:
    """Return `session_ids`, or all sessions with client speech and consent if it is None."""
    consenting_ids = {client.id for client in vault.clients.all() if client.consent}
    if session_ids is None:
        return [i.id for i in vault.sessions.all() if i.client_id in consenting_ids and i.has_client_speech]
    for session_id in session_ids:
        if vault.sessions.get_info(session_id).client_id not in consenting_ids:
            raise UserError("The client of {id} withdrew consent. Leave it out.", id=RecordId(session_id))
    return list(dict.fromkeys(session_ids))


def iter_sessions(vault: Vault, session_ids: Sequence[str]) -> Iterator[tuple[str, Session]]:
    return ((session_id, vault.sessions.load(session_id)) for session_id in session_ids)


def save_changes(
    vault: Vault, session_id: str, action: str, session: Session, changes: dict[int, Utterance]
) -> None:
    """Save `changes` to `session`, which the caller has loaded under the write lock."""
    if splices := build_splices(list(session.utterances), changes):
        vault.sessions.apply_change(session_id, Change(action, splices))


def measure_agreement(
    vault: Vault, session_ids: Sequence[str] | None, raters: tuple[int, int]
) -> list[Agreement]:
    if len({_validate_rater(rater) for rater in raters}) != 2:
        raise UserError("Give two different raters.")
    codebook, ids = require_codebook(vault), select_session_ids(vault, session_ids)
    results = compute_agreement((session for _, session in iter_sessions(vault, ids)), codebook, raters)
    if not results:
        raise UserError(
            "Raters {first} and {second} have no finished turn in common. Each must finish coding first.",
            first=str(raters[0]),
            second=str(raters[1]),
        )
    vault.log(AuditAction.AGREEMENT_VIEW, *(ids if session_ids else ()))
    return results


def set_codes(
    vault: Vault, session_id: str, scheme_name: str, rater: int, codes: Mapping[int, str | None]
) -> None:
    """Store finished ratings in an utterance scheme. The keys of `codes` count utterances from 1."""
    schemes = {
        scheme.name: scheme for scheme in require_codebook(vault).schemes if scheme.unit == "utterance"
    }
    if not (scheme := schemes.get(scheme_name)):
        raise UserError("Unknown utterance scheme. Use one of: {names}.", names=", ".join(schemes))
    known_codes = [code.name for code in scheme.codes]
    with vault.database.hold_write_lock():
        [(_, session)] = iter_sessions(vault, select_session_ids(vault, [session_id]))
        changes = {}
        for number, code in codes.items():
            if not 1 <= number <= len(session.utterances):
                raise UserError("The session has no utterance {number}. Count from 1.", number=str(number))
            if not scheme.applies_to(utterance := session.utterances[number - 1]):
                raise UserError("The scheme is not for the role of utterance {number}.", number=str(number))
            if code not in (None, *known_codes):
                raise UserError(
                    "Utterance {number} has an unknown code. Use one of: {names}.",
                    number=str(number),
                    names=", ".join(known_codes),
                )
            changes[number - 1] = put_rating(
                utterance, Rating(scheme.name, _validate_rater(rater), code, True)
            )
        save_changes(vault, session_id, "merge-codes", session, changes)


def merge_codes(
    vault: Vault,
    path: Path,
    rater: int,
    session_ids: Sequence[str] | None = None,
    *,
    passphrase: str | None = None,
    overwrite: bool = False,
) -> list[MergeOutcome]:
    """Copy the codes of `rater` from the bundle or session JSON at `path`. A refusal stores nothing."""
    codebook, rater = require_codebook(vault), _validate_rater(rater)
    copies = {
        str(number): session
        for number, session in enumerate(read_sessions(path, passphrase), 1)
        if any(rating.rater == rater for utterance in session.utterances for rating in utterance.ratings)
    }
    if not copies:
        raise UserError("{file} has no codes of rater {rater}.", file=path.name, rater=str(rater))
    matches = find_matching_ids(
        list(copies.values()), iter_sessions(vault, select_session_ids(vault, session_ids))
    )
    with vault.database.hold_write_lock():
        merges = {}
        for (number, copy), ids in zip(copies.items(), matches, strict=True):
            if _collect_code_names(copy, rater) - codebook.code_names:
                cause = N_("{file}, session {number}: it has an unknown code. Load the rater's codebook.")
            elif not ids:
                cause = N_(
                    "{file}, session {number}: no stored session has its text. Check the vault, or import it."
                )
            elif ids[1:] or ids[0] in merges:
                cause = N_(
                    "{file}, session {number}: several sessions have this text. Name the stored ones by id."
                )
            else:
                session = vault.sessions.load(ids[0])
                merges[ids[0]] = session, (merged := merge_rater(session.utterances, copy.utterances, rater))
                if overwrite or not merged.conflict_count:
                    continue
                cause = N_(
                    "{file}, session {number}: this rater has other codes in the vault. "
                    "Check the rater, or use --overwrite."
                )
            raise UserError(cause, file=path.name, number=number)
        for session_id, (session, merged) in merges.items():
            save_changes(vault, session_id, "merge-codes", session, merged.changes)
    return [
        MergeOutcome(id_, merged.merged_count, merged.unmatched_count) for id_, (_, merged) in merges.items()
    ]


def _validate_rater(rater: int) -> int:
    if rater not in range(1, MAX_RATER + 1):
        raise UserError("A rater is a number from 1 to {maximum}.", maximum=str(MAX_RATER))
    return int(rater)


def _list_code_units(codebook: Codebook) -> set[tuple[str, str, str]]:
    return {(scheme.name, code.name, scheme.unit) for scheme in codebook.schemes for code in scheme.codes}


def _collect_code_names(session: Session, rater: int | None = None) -> set[tuple[str, str]]:
    return {
        (applied.rating.scheme, applied.code)
        for utterance in session.utterances
        for applied in iter_applied_codes(utterance)
        if applied.code and rater in (None, applied.rating.rater)
    }
