"""A lab's coding schemes, and their document in the vault."""

from typing import Literal

from msgspec import Struct

from engine.core.session import Role, Utterance
from engine.vault.document_types import define_json_document
from engine.vault.kinds import DocumentKind

CodingUnit = Literal["utterance", "span"]


class Code(Struct, frozen=True):
    name: str
    key: str  # a lowercase letter or a digit; empty if none was free
    definition: str = ""


class Scheme(Struct, frozen=True):
    """An utterance takes at most one code of a scheme whose `unit` is "utterance". Spans may overlap."""

    name: str
    unit: CodingUnit
    role: Role | None  # None: every role
    codes: tuple[Code, ...]

    def applies_to(self, utterance: Utterance) -> bool:
        return self.role in (None, utterance.role)


class Codebook(Struct, frozen=True):
    schemes: tuple[Scheme, ...] = ()

    @property
    def code_names(self) -> set[tuple[str, str]]:
        return {(scheme.name, code.name) for scheme in self.schemes for code in scheme.codes}


CODEBOOK_DOCUMENT = define_json_document(DocumentKind.CODEBOOK, Codebook)
