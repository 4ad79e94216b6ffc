"""The therapist's remembered voice."""

from msgspec import Struct


class Voiceprint(Struct, frozen=True):
    voice_model: str  # embeddings of other models are not comparable
    embedding: tuple[float, ...]
