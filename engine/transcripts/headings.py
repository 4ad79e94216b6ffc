"""Classifies the headings of tables and manifests: client, session, date or study variable."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from engine.core.folding import fold_words

KeyKind = Literal["client", "session", "date"]
VARIABLE_PREFIX = "var_"  # a heading with this prefix is always a study variable

# The patterns match the output of `fold_heading`.
ID_SUFFIX = r"(?:id|identifier|nr|no|num|number|nummer|code|kennung|kue?rzel|chiffre|pseudonym|name|label)"
_INFLECTION = r"(?:in|innen|en|s)?"
_PERSON = (
    r"(?:participant|teilnehmer|teilnehmende[rn]?|proband|versuchsperson|subject|subj|respondent|interviewee)"
)
CLIENT_STEM = rf"(?:[ck]lient|patient|{_PERSON}|case|fall|dyade?|couple|pat|vpn?|tn){_INFLECTION}"
_SESSION = (
    r"(?:(?:therapy|therapie)?(?:session|sitzung|stunde)|sess|visit|visite|termin|appointment|encounter"
    r"|conversation|interview|gespra?e?ch|meeting|timepoint|messzeitpunkt|mzp|wave|welle)s?"
)
_FILE = r"(?:file|datei|document|dokument|recording|aufnahme)"
_OF = r"(?:of|ofthe|de[rs])?"
_DATE = r"(?:date|datum|datetime)"
_KEY_PATTERNS: dict[KeyKind, re.Pattern[str]] = {
    "client": re.compile(
        rf"(?:study|studien)?{CLIENT_STEM}(?:study|studien)?{ID_SUFFIX}{{0,2}}|{ID_SUFFIX}{_OF}{CLIENT_STEM}"
        rf"|chiffre|pseudonym|pid|usubjid|(?:record|person|personen|family)(?:id|nr|code)"
    ),
    "session": re.compile(
        rf"(?:{_SESSION}|{_FILE})(?:{ID_SUFFIX}|index)?|{ID_SUFFIX}{_OF}{_SESSION}"
        rf"|(?:trans[ck]ript|dialog|dialogue){ID_SUFFIX}"
    ),
    "date": re.compile(
        rf"(?:{_SESSION}|recording|aufnahme|behandlungs|treatment)?{_DATE}"
        rf"|{_DATE}{_OF}(?:{_SESSION}|recording|aufnahme)|recorded(?:at|on)?|aufgenommenam"
    ),
}
_PERSON_HEADING = re.compile(rf"(?:{_PERSON}|person){_INFLECTION}{ID_SUFFIX}?")
_FILE_HEADING = re.compile(rf"{_FILE}{ID_SUFFIX}?")
_POSSIBLE_KEY = re.compile(
    rf"[ck]lient|patient|{_PERSON}|dyad|chiffre|session|sitzung|visit|termin|interview"
    rf"|(?:id|nr|number|nummer|name)$|^(?:study|studien|enroll?ment|screening){ID_SUFFIX}$"
    r"|^(?:no|code|kennung|kue?rzel|token|mrn|akte|person|user|ppt?|sub|prob|paar|famil(?:y|ie)"
    r"|week|woche|day|tag|ses|sitz|zeitpunkt|erhebung|occasion|assessment|call|contact|kontakt)$"
)
_BIRTH = re.compile(r"birth|geburt|geboren|^dob$|^gebdat")


def fold_heading(heading: str) -> str:
    """Return `heading` in lower case, without accents, separators or a bracketed unit."""
    return "".join(fold_words(re.sub(r"[(\[].*", "", heading)))


def classify_heading(heading: str) -> KeyKind | None:
    name = fold_heading(heading)
    return next((kind for kind, pattern in _KEY_PATTERNS.items() if pattern.fullmatch(name)), None)


def is_person_heading(heading: str) -> bool:
    """Return True for a heading such as Participant, which may mean the client or the speaker."""
    return bool(_PERSON_HEADING.fullmatch(fold_heading(heading)))


def is_file_heading(heading: str) -> bool:
    return bool(_FILE_HEADING.fullmatch(fold_heading(heading)))


def is_possible_key_heading(heading: str) -> bool:
    return bool(_POSSIBLE_KEY.search(fold_heading(heading)))


def is_birth_heading(heading: str) -> bool:
    return bool(_BIRTH.search(fold_heading(heading)))


def is_explicit_variable(heading: str) -> bool:
    return heading.casefold().startswith(VARIABLE_PREFIX)


def name_variables(header: Sequence[str], columns: Iterable[int]) -> dict[int, str]:
    """Return a distinct variable name for each of `columns` that has a heading."""
    columns_by_name: dict[str, int] = {}
    for column in columns:
        heading = header[column] if column < len(header) else ""
        name = heading[len(VARIABLE_PREFIX) :] if is_explicit_variable(heading) else heading
        if name:
            columns_by_name[f"{name}_{column + 1}" if name in columns_by_name else name] = column
    return {column: name for name, column in columns_by_name.items()}
