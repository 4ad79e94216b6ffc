"""Replaceable terms, and the map that keeps a client's pseudonyms stable across exports."""

import hashlib
import secrets
from typing import Literal

from msgspec import Struct, field

from engine.pseudonyms.normalization import tokenize_folded

TermKind = Literal[
    "client",
    "clinician",
    "person",
    "place",
    "organisation",
    "name",
    "date",
    "phone",
    "email",
    "link",
    "number",
]
TermSource = Literal["known", "added", "model", "pattern"]
PERSON_KINDS: tuple[TermKind, ...] = ("client", "clinician", "person", "name")


class Term(Struct, frozen=True, array_like=True):
    text: str
    kind: TermKind
    source: TermSource


class PseudonymMap(Struct, kw_only=True):
    """Stores only digests of detected names, so that erasing a session erases its names."""

    version: int = 1
    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    pseudonyms: dict[str, str] = field(default_factory=dict, name="stand_ins")  # by digest
    counts: dict[TermKind, int] = field(default_factory=dict)
    kept: set[str] = field(default_factory=set)  # digests of terms exempt from replacement
    added: list[Term] = field(default_factory=list)

    @property
    def client_code(self) -> str:
        return "C-" + self.compute_digest("")[:8].upper()

    def get_session_code(self, session_id: str) -> str:
        return "S-" + self.compute_digest(session_id)[:12].upper()

    def compute_digest(self, text: str) -> str:
        return hashlib.blake2b(
            "".join(tokenize_folded(text)).encode(), key=self.salt.encode(), digest_size=10
        ).hexdigest()

    def assign_pseudonym(self, term: Term, existing_pseudonym: str | None = None) -> str:
        """Return the persistent pseudonym of `term`. A new term gets `existing_pseudonym`, if given."""
        digest = self.compute_digest(term.text)
        if digest not in self.pseudonyms:
            self.pseudonyms[digest] = existing_pseudonym or self._allocate_pseudonym(term.kind)
        return self.pseudonyms[digest]

    def _allocate_pseudonym(self, kind: TermKind) -> str:
        if kind in ("client", "clinician"):
            return f"[{kind.title()}]"
        self.counts[kind] = self.counts.get(kind, 0) + 1
        return f"[{kind.title()} {self.counts[kind]}]"
