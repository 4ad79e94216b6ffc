"""Binds a document kind to the type and encoding of its value.

A `DocumentType` is declared beside its value type; those below have values that the vault may import.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import msgspec

from engine.core.concepts import ConceptEdits
from engine.core.messages import UserMessage, decode_message, encode_message
from engine.core.options import AnalysisOptions
from engine.core.voiceprint import Voiceprint
from engine.vault.kinds import DocumentKind


@dataclass(frozen=True)
class DocumentType[T]:
    kind: DocumentKind
    encode: Callable[[T], bytes]
    decode: Callable[[bytes], T]


def define_json_document[T](
    kind: DocumentKind, value_type: type[T], *, order: Literal["deterministic"] | None = None
) -> DocumentType[T]:
    """Pass `order` if `value_type` has sets or dicts, so that equal values are encoded to equal bytes."""
    return DocumentType(
        kind,
        lambda value: msgspec.json.encode(value, order=order, enc_hook=encode_message),
        lambda data: msgspec.json.decode(data, type=value_type, dec_hook=decode_message),
    )


def define_msgpack_document[T](kind: DocumentKind, value_type: type[T]) -> DocumentType[T]:
    return DocumentType(
        kind,
        lambda value: msgspec.msgpack.encode(value, enc_hook=encode_message),
        lambda data: msgspec.msgpack.decode(data, type=value_type, dec_hook=decode_message),
    )


COMPLETED_HOMEWORK_DOCUMENT = define_json_document(DocumentKind.COMPLETED_HOMEWORK, list[str])  # its texts
CONCEPT_EDITS_DOCUMENT = define_json_document(DocumentKind.CONCEPTS, ConceptEdits, order="deterministic")
DAMAGE_DOCUMENT = define_json_document(DocumentKind.DAMAGE, list[UserMessage])  # warnings about the audio
OPTIONS_DOCUMENT = define_json_document(DocumentKind.OPTIONS, AnalysisOptions)
THERAPIST_VOICE_DOCUMENT = define_json_document(DocumentKind.THERAPIST_VOICE, Voiceprint)
VOCABULARY_DOCUMENT = define_json_document(DocumentKind.VOCABULARY, list[str])
