"""The vault documents that pseudonymization stores."""

from msgspec import Struct

from engine.pseudonyms.terms import PseudonymMap, Term
from engine.vault.document_types import define_json_document
from engine.vault.kinds import DocumentKind


class DetectedNames(Struct):
    """The cached detection result. It is stored with its session, so erasing the session removes it."""

    digest: str
    terms: list[Term]
    version: int = 1


NAMES_DOCUMENT = define_json_document(DocumentKind.NAMES, DetectedNames)
PSEUDONYMS_DOCUMENT = define_json_document(DocumentKind.PSEUDONYMS, PseudonymMap, order="deterministic")
