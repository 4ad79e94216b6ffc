"""Reads a table of additions and exemptions, and applies it to a client's pseudonyms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.core.errors import UserError
from engine.pseudonyms.client_pseudonyms import ClientPseudonyms
from engine.pseudonyms.matching import MAX_TERM_WORDS, Matcher
from engine.pseudonyms.normalization import tokenize_folded
from engine.pseudonyms.terms import PseudonymMap, Term, TermKind
from engine.transcripts.columns import Row
from engine.transcripts.headings import fold_heading
from engine.transcripts.loader import read_tables
from engine.vault import Vault

PREVIEW_COLUMNS = ("client", "text", "kind", "status", "pseudonym", "count")
# Any other heading is refused: a misspelled "client" would apply its rows to every client.
_ALLOWED_HEADINGS = {"action", "comment", "note", "notes", "", *PREVIEW_COLUMNS}
_KINDS: dict[str, TermKind] = {
    kind: kind for kind in ("person", "place", "organisation", "name", "date", "phone", "number")
}


@dataclass(frozen=True)
class Correction:
    row_number: int
    keep: bool
    term: Term
    client_id: str | None  # None for every client


def read_corrections(path: Path, vault: Vault) -> list[Correction]:
    """Read a CSV or XLSX file. See `parse_corrections`."""
    rows = next((rows for rows in read_tables(path) if any(map(_is_header, rows))), [])
    return parse_corrections(rows, path.name, vault)


def parse_corrections(
    rows: Sequence[Row], source_name: str, vault: Vault, first_row_number: int = 1
) -> list[Correction]:
    """Validate all `rows`, so that an invalid one stores nothing. Title rows may precede the header."""
    numbered_rows = enumerate(rows, first_row_number)
    number, header = next((pair for pair in numbered_rows if _is_header(pair[1])), (0, []))
    if not header:
        raise UserError(
            "{name} has no heading row with the columns action and text. Add one.", name=source_name
        )
    names = list(map(fold_heading, header))
    corrections = []
    try:
        if not set(names) <= _ALLOWED_HEADINGS or any(name and names.count(name) > 1 for name in names):
            raise UserError("A heading is unknown or repeated. Use action, text, kind, client and comment.")
        for number, row in numbered_rows:
            if any(row) and row != header:
                corrections.append(_parse_row(number, names, row, vault))
    except UserError as error:
        raise UserError(
            "{file}, row {row}: {cause}", file=source_name, row=str(number), cause=error.message
        ) from None
    return corrections


def _is_header(row: Row) -> bool:
    return {"action", "text"} <= set(map(fold_heading, row))


def _parse_row(number: int, names: list[str], row: Row, vault: Vault) -> Correction:
    if any(row[len(names) :]):
        raise UserError("It has more cells than the heading. Put text with a comma in quotation marks.")
    cells = dict(zip(names, row, strict=False))
    action, text, kind_name, client_name = (
        cells.get(name, "") for name in ("action", "text", "kind", "client")
    )
    if action.casefold() not in ("replace", "keep"):
        raise UserError("The action must be replace or keep.")
    if not 0 < len(tokenize_folded(text)) <= MAX_TERM_WORDS:
        raise UserError("The text must have 1 to {count} words.", count=MAX_TERM_WORDS)
    keep = action.casefold() == "keep"
    if (kind := _KINDS.get("name" if keep else kind_name.casefold() or "name")) is None:
        raise UserError("The kind must be one of {names}.", names=", ".join(_KINDS))
    client = vault.clients.find(client_name) if client_name else None
    if client_name and client is None:
        raise UserError("No client has that name.")
    return Correction(number, keep, Term(text, kind, "added"), client.id if client else None)


def apply_corrections(
    pseudonyms: ClientPseudonyms, client_id: str, corrections: Iterable[Correction]
) -> set[int]:
    """Apply the corrections that match this client's texts, in order, and return their row numbers.

    A term that the texts do not mention is not stored, since it may be a name from another client's life.
    """
    texts = list(pseudonyms.iter_texts())
    applied: set[int] = set()
    for correction in corrections:
        if correction.client_id not in (None, client_id):
            continue
        if correction.keep:
            words = tokenize_folded(correction.term.text)
            for row in pseudonyms.preview_replacements():
                if words in map(tokenize_folded, [row.term.text, *row.form_counts]):
                    pseudonyms.set_kept(row.term, True)
                    applied.add(correction.row_number)
        elif _is_mentioned(correction.term, texts):
            pseudonyms.add_term(correction.term.text, correction.term.kind)
            applied.add(correction.row_number)
    return applied


def _is_mentioned(term: Term, texts: list[str]) -> bool:
    matcher = Matcher([term], PseudonymMap())
    return any(any(matcher.find_term_mentions(text)) for text in texts)
