"""Synthetic sessions and audio for populating a vault."""

import datetime
import random
from pathlib import Path

import numpy as np

from engine.audio import SAMPLE_RATE, AudioBlock
from engine.core.session import Entity, Session, Signal, Utterance, Word
from engine.vault import INSECURE_KDF, Vault

PASSPHRASE = "plum kettle orbit"
SESSION_DATE = datetime.date(2026, 3, 2)
SYLLABLES = [
    consonant + vowel for consonant in "bdfghklmnprstvwz" for vowel in ("a", "e", "i", "o", "u", "ü")
]


def create_sample_vault(directory: Path, state_directory: Path | None = None) -> tuple[Vault, str]:
    """Return a new vault with one consenting client, and that client's id."""
    vault, _ = Vault.create(
        directory, "Dr Ilse Marrow", PASSPHRASE, kdf=INSECURE_KDF, state_directory=state_directory
    )
    client_id = vault.clients.add("Zoë Quillfeather").id
    vault.clients.set_consent(client_id, True)
    return vault, client_id


def generate_tone(seconds: float, frequency_hz: float = 220) -> AudioBlock:
    """Return a rising tone, so that the samples differ at every offset."""
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    return (8000 * np.sin(2 * np.pi * (frequency_hz + 5 * time) * time)).astype(np.int16)[None]


def generate_session(utterance_count: int, seed: int = 0) -> Session:
    """Return a session of realistic size: 12 timed words and a tag per utterance, scores on every second."""
    rng = random.Random(seed)
    lexicon = ["".join(rng.choices(SYLLABLES, k=1 + rank // 60 % 3)) for rank in range(600)]
    weights = [1 / rank for rank in range(1, 601)]
    return Session(
        language="en",
        utterances=tuple(
            _generate_utterance(i, rng.choices(lexicon, weights, k=12), rng) for i in range(utterance_count)
        ),
    )


def _generate_utterance(index: int, tokens: list[str], rng: random.Random) -> Utterance:
    words, offset, start = [], 0, index * 6.0
    for word_index, word in enumerate(tokens):
        word_start = round(start + word_index * 0.4, 2)
        words.append(
            Word(offset, offset + len(word), word_start, round(word_start + 0.3, 2), round(rng.random(), 3))
        )
        offset += len(word) + 1
    scores = {f"Topic {n}": round(rng.random(), 4) for n in range(8)}
    return Utterance(
        " ".join(tokens),
        start,
        start + 5,
        role="patient" if index % 2 else "therapist",
        entities=(Entity(0, len(tokens[0]), "Symptom", confidence=0.9),),
        signal=Signal(None, scores) if index % 2 else None,
        words=tuple(words),
    )
