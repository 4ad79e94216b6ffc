"""Finds the words that announce what a number is: "postcode", "Durchwahl", "score"."""

import re
from typing import Literal

from engine.pseudonyms.identifiers.quantities import INSTRUMENT
from engine.pseudonyms.identifiers.rules import join_words

CueKind = Literal["quantity", "date", "place", "phone", "number"]

_CUE_WORDS: dict[CueKind, str] = {
    "quantity": (
        r"number of, scor\w+, rated, ratings?, scale, mood, dos[ei]\w*, takes?, taking, took, weigh\w*, "
        r"pressure, levels?, vitamin, count\w*, aged?, diagnos\w+, costs?, paid, pay\w*, rent, owe\w?, "
        r"earn\w*, salary, \w*werte?, skala, stimmung, nehme, gewicht, blutdruck, zähl\w+, kostet, "
        r"(?:be)?zahl[et]\w*, miete, schulde\w*, verdien\w+, gehalt, einschätzung\w*, bewert\w+, \w*tagebuch"
    ),
    "date": (
        r"born, birth(?:day|date)?, d\.?o\.?b, anniversary, "
        "geboren, geb, geburts(?:tag|datum|jahr), jahrgang, baujahr, (?:todes|hochzeits|jahres)tag"
    ),
    "place": "post(?:al)? ?code, zip(?: ?code)?, add?resse?, postleitzahl, plz",
    "phone": (
        "(?:tele)?phone(?: number)?, mobile, cell, landline, extension, ext, fax, tel, "
        "(?:telefon|handy|ruf|festnetz|mobil)(?:nummer)?, (?:durch|vor|kurz)wahl, apparat, "
        "erreichen, erreichbar"
    ),
    "number": (
        "numbers?, id, pin, code, digits, insurance, policy, ssn, social, nhs, medicare, mrn, passport, "
        "reference, ref, account, iban, badge, card, plates?, reg, registration, licen[cs]e, "
        r"\w*nummern?, nr, \w*ziffern, \w*versicherung, police, \w*ausweis, konto, \w*karte, nummernschild, "
        r"\w*zeichen, az, geheimzahl"
    ),
}
_KINDS = list(_CUE_WORDS)
_CUE = re.compile(
    rf"\b(?:(?i:{INSTRUMENT})|" + "|".join(f"({join_words(words)})" for words in _CUE_WORDS.values()) + r")\b"
)


def find_cues(text: str) -> list[tuple[CueKind, int]]:
    """Return the kind and end offset of each cue in `text`. A questionnaire's name is a quantity cue."""
    return [
        (_KINDS[match.lastindex - 1] if match.lastindex else "quantity", match.end())
        for match in _CUE.finditer(text)
    ]
