"""Stored prose that is written by hand."""

from engine.prose.passages import Prose, SourcePassage, Turn


def create_passage(text, role="patient", language="en"):
    return SourcePassage(language, role, (Turn(role, text),))


def create_prose(model, sentences):
    """`sentences` maps the text of each client passage to its sentence."""
    return Prose(model, {create_passage(text).key: sentence for text, sentence in sentences.items()})
