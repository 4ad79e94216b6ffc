"""A client's names and terms, which bias speech recognition and are replaced in pseudonymized exports."""

from collections.abc import Sequence

from engine.core.errors import UserError
from engine.core.sanitization import collapse_whitespace, sanitize_text
from engine.vault import Vault
from engine.vault.document_types import VOCABULARY_DOCUMENT

MAX_TERM_COUNT = 200
MAX_TERM_CHARS = 60


def parse_vocabulary(text: str) -> list[str]:
    terms = list(
        dict.fromkeys(filter(None, (collapse_whitespace(term) for term in sanitize_text(text).split(","))))
    )
    if len(terms) > MAX_TERM_COUNT or any(len(term) > MAX_TERM_CHARS for term in terms):
        raise UserError(
            "Give at most {max_term_count} terms of {max_term_chars} characters, with commas between.",
            max_term_count=MAX_TERM_COUNT,
            max_term_chars=MAX_TERM_CHARS,
        )
    return terms


def load_vocabulary(vault: Vault, client_id: str) -> list[str]:
    return vault.documents.load(client_id, VOCABULARY_DOCUMENT) or []


def set_vocabulary(
    vault: Vault, client_id: str, terms: Sequence[str], *, base_terms: Sequence[str] | None = None
) -> None:
    """`base_terms` is the list that `terms` was edited from; concurrent edits to it are merged in."""

    def merge_terms(stored: list[str] | None) -> list[str]:
        stored = stored or []
        base = stored if base_terms is None else base_terms
        retained = [term for term in terms if term in stored or term not in base]
        return retained + [term for term in stored if term not in base and term not in terms]

    vault.documents.modify(client_id, VOCABULARY_DOCUMENT, merge_terms)
