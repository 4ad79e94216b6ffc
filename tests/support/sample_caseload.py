"""A small synthetic caseload, and helpers that inspect a bundle."""

import datetime
import io
import re
import zipfile

import pytest
import pyzipper

from engine.core.session import Entity, Session, Signal, Utterance, Word
from engine.notes import save_draft, save_private_note

INJECTION_TEXTS = ["=1+1", "<script>alert(1)</script> & a --> b\n\nc", '@x;"y", _x0041_ 😀', "'quoted"]
SIGNAL_SCORES = {"Anxiety": 0.8, "Normal": 0.2}


def build_utterance(text, *entity_specs, **fields):
    entities = (
        Entity(text.index(phrase), text.index(phrase) + len(phrase), label, review=review)
        for phrase, label, review in entity_specs
    )
    return Utterance(text, entities=tuple(entities), **fields)


FIRST_SESSION = Session(
    language="en",
    duration=70.0,
    models={"entities": "1"},
    utterances=(
        Utterance("Good morning, Mira.", 1, 2.5, "Dr. Vogel", "therapist", words=(Word(0, 4, 1, 1.2, 0.9),)),
        build_utterance(
            "Since Tobias left Leeds on 3 May 2026 I get dizzy 😀 and tired, says my brother Tobias.",
            ("dizzy", "Symptom", "accepted"),
            ("tired", "Emotion", "rejected"),
            ("my brother Tobias", "Person", "open"),
            start=3,
            end=9,
            speaker="Mira Okonkwo",
            role="patient",
            signal=Signal("Anxiety", SIGNAL_SCORES, ((44, 49),)),
        ),
        *(
            Utterance(text, 20 + 5 * n, 24 + 5 * n, "Mira Okonkwo", "patient")
            for n, text in enumerate(INJECTION_TEXTS)
        ),
    ),
)
SECOND_SESSION = Session(
    language="en", utterances=(Utterance("Tobias's number is 0113 496 0123.", role="patient"),)
)


@pytest.fixture
def sessions(vault):
    client_id = vault.clients.add("Mira Okonkwo").id
    vault.clients.set_consent(client_id, True)
    ids = [
        vault.sessions.create(client_id, datetime.date(2026, 6, day), content=content, state="ready")
        for day, content in ((2, FIRST_SESSION), (9, SECOND_SESSION))
    ]
    save_draft(vault, ids[0], "Session note, 2026-06-02\nMs Okonkwo misses Tobias.")
    save_private_note(vault, ids[0], "Countertransference with Mira.")
    return ids


def create_name_finder(**patterns):
    """Return a stub of the name model that matches the regular expression given for each kind."""
    return lambda texts: [
        [(*match.span(), kind) for kind, pattern in patterns.items() for match in re.finditer(pattern, text)]
        for text in texts
    ]


def read_zip_members(source, passphrase=""):
    with pyzipper.AESZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
        return {name: archive.read(name, pwd=passphrase.encode()) for name in archive.namelist()}


def concatenate_members(members):
    """Concatenate member names and contents, recursing into DOCX, XLSX and QDPX."""
    return b"\n".join(
        name.encode()
        + (concatenate_members(read_zip_members(data)) if zipfile.is_zipfile(io.BytesIO(data)) else data)
        for name, data in members.items()
    )
