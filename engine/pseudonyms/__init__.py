"""Replaces names, places and numbers with pseudonyms. The result may still identify a person."""

from engine.pseudonyms.client_pseudonyms import ClientPseudonyms, Replacement
from engine.pseudonyms.detection import FindNames
from engine.pseudonyms.terms import TermKind

__all__ = ["ClientPseudonyms", "FindNames", "Replacement", "TermKind"]
