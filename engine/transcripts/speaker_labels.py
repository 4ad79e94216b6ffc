"""Classifies speaker labels and maps them to roles."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from engine.core.sanitization import collapse_whitespace
from engine.core.session import Role

_THERAPIST = (
    "t|th|ther|therap|therapist|psychotherapist|counsell?or|clinician|psychologist|psychiatrist|doctor|"
    "physician|coach|interviewer(in)?|(psycho)?therapeut(in)?|berater(in)?|behandler(in)?|psychologe|"
    "psychologin|psychiater(in)?|arzt|ärztin"
)
_PATIENT = "p|pt|pat|cl|kl|k|patient(in)?|[ck]lient(in)?|interviewee|respondent|befragter?|befragte person"
_ROLE_PATTERNS: dict[Role, re.Pattern[str]] = {
    "therapist": re.compile(_THERAPIST),
    "patient": re.compile(_PATIENT),
    "other": re.compile("other|andere|interpreter|dolmetscher(in)?"),
}
# (therapist, patient) initials that imply roles only as a pair: C alone may be a client or a counselor.
_ROLE_INITIAL_PAIRS: tuple[tuple[str, str], ...] = (
    ("t", "c"),
    ("th", "c"),
    ("i", "b"),
    ("d", "p"),
    ("b", "k"),
    ("a", "p"),
)
_NUMBERED_SPEAKER = re.compile(
    r"(unknown |unbekannter )?(speaker|sprecher(in)?|spk|person|s)[ _-]?(\d+|\b\w|unknown)"
)
_UNKNOWN_LABELS = {
    "unknown",
    "unknown speaker",
    "speaker_unknown",
    "speaker undefined",
    "unbekannt",
    "?",
    "none",
    "n/a",
    "na",
    "nan",
}
_NAME_PARTICLES = {
    "von",
    "van",
    "de",
    "der",
    "den",
    "zu",
    "la",
    "le",
    "di",
    "del",
    "dos",
    "ter",
    "y",
    "da",
    "al",
    "el",
    "bin",
    "med",
    "-",
    "|",
}
_NARRATIVE_WORD = re.compile(
    r"i|he|she|they|we|it|said|says|thought|like|so|and|but|ich|er|sie|es|sagte?|dachte|und|aber"
)
_BACKCHANNEL = re.compile(
    r"ok(ay)?|yes|yeah|no|right|sure|well|m+-?h*m+|h+m+|u[hm]+|oh|thanks|ja|nein|genau|gut|also|ähm?"
)
_SHORT_ANSWER = re.compile(
    r"nothing|nobody|never|maybe|perhaps|sometimes|always|everything|exactly|really|fine|good|bad|sorry|"
    r"please|true|because|why|what|yep|nope|alright|hello|hi|bye|nichts?|niemand|nie(mals)?|vielleicht|"
    r"manchmal|immer|alles|doch|stimmt|richtig|schlecht|danke|bitte|weil|warum|was|nee|naja|hallo|tschüss"
)
_ANNOTATION = re.compile(
    r"\b(laugh\w*|chuckl\w+|sigh\w*|cr(y|ies|ying)|sob(s|bing)?|cough\w*|paus\w+|silence|music|applause|noise|"
    r"inaudible|unintelligible|unclear|crosstalk|overlap\w*|whisper\w+|nods?|clears|blank_audio|"
    r"lach(t|en|end)|seufz\w+|weint|weinen|hust(et|en)|stille|schweig\w+|musik|applaus|unv|unverständlich|"
    r"räusper\w+|nickt|flüster\w+)\b",
    re.I,
)
_PARENTHETICAL = re.compile(r"\(([^()]*)\)")
_NAME_AFFIX = re.compile(
    r"\([^()]*\)|\[[^\[\]]*\]|\b[^\W\d]+(?:\s?/\s?[^\W\d]+)+(?=$|,|\s[|–-]\s)|"
    r"(?<=, )(?:she|he|they|sie|er)(?:, (?:hers?|him|his|them|theirs?|they|ihr|ihm)\b)+|"
    r"[^\w\s,.'’|?!\"“„…–-]|"
    r"\b(?i:dipl|psych|psychol|päd|prof|theol|phil|rer|nat|mag|soz|univ|habil)\.-?"
)
_CONTACT = re.compile(
    r"(?=(?:\D*\d){6})(?!\d+([./-])\d\d?\1\d+$)[+(]?\d[\d ()*/.-]{4,22}\d|[\w.+-]+@[\w-]+\.[\w.]+"
)
_DEVICE = re.compile(r"\b(iphone|ipad|android|galaxy|macbook|call-in user)", re.I)


@lru_cache(maxsize=1024)
def normalize_label(label: str) -> str:
    return collapse_whitespace(unicodedata.normalize("NFKC", label).casefold()).rstrip(".:")


def is_unknown_label(label: str) -> bool:
    return normalize_label(label) in _UNKNOWN_LABELS


@lru_cache(maxsize=1024)
def parse_role(label: str) -> Role | None:
    """Return the role in `label`: "Th.", "Client 2", "Anna (therapist)" or "Therapeutin Weber".

    Return None if it has none, as for "Patient's mother".
    """
    first, *rest = label.split() or [""]
    title_words = (
        [first] if len(first) > 5 and len(rest) <= 2 and all(word[0].isupper() for word in rest) else []
    )
    parentheticals = [
        parenthetical for parenthetical in _PARENTHETICAL.findall(label) if len(parenthetical) > 3
    ]
    for part in [_PARENTHETICAL.sub("", label), *parentheticals, *title_words]:
        word = re.sub(r"[*:_/]-?in$", "", normalize_label(part).rstrip("0123456789_. "))
        for role, pattern in _ROLE_PATTERNS.items():
            if pattern.fullmatch(word):
                return role
    return None


def infer_roles(labels: Iterable[str]) -> dict[str, Role]:
    """Map normalized labels to roles, given all `labels` of one conversation. Omit labels without a role."""
    roles = {normalize_label(label): role for label in labels if (role := parse_role(label))}
    stems = {normalize_label(label): normalize_label(label).rstrip("0123456789") for label in labels}
    for therapist, patient in _ROLE_INITIAL_PAIRS:
        if {therapist, patient} <= set(stems.values()):
            paired: dict[str, Role] = {therapist: "therapist", patient: "patient"}
            roles |= {name: paired[stem] for name, stem in stems.items() if stem in paired}
            break
    if len(stems) == 2 and len(set(stems.values())) == 2 and list(roles.values()) == ["patient", "patient"]:
        return {name: role for name, role in roles.items() if len(name) > 1}  # P may be a psychologist here
    if "pat" in roles and len(roles) == 1 and len(stems) > 1 and not any("." in label for label in labels):
        return {}  # among first names, Pat is also a first name
    return roles


@lru_cache(maxsize=1024)
def is_conventional_label(label: str) -> bool:
    """Return True if `label` is a role, an initial, a numbered speaker or an unknown-speaker marker."""
    name = normalize_label(label)
    return bool(
        parse_role(label)
        or is_numbered_speaker(label)
        or re.fullmatch(r"[a-z]\d{0,3}", name)
        or name in _UNKNOWN_LABELS
    )


@lru_cache(maxsize=1024)
def is_name(label: str) -> bool:
    words = _PARENTHETICAL.sub("", label).split()
    is_capitalized = all(not word[0].islower() or word.rstrip(".") in _NAME_PARTICLES for word in words)
    word_count = sum(word not in _NAME_PARTICLES for word in words)
    return 0 < word_count <= 5 and is_capitalized and label[0].isalpha() and not is_speech_fragment(label)


@lru_cache(maxsize=1024)
def is_display_name(label: str) -> bool:
    """Return True for a name with any titles, credentials and pronouns, and for a contact or device name."""
    if is_name(label) or is_contact(label):
        return True
    name, *suffixes = re.split(r",|\s[|–-]\s", _NAME_AFFIX.sub(" ", label))
    if _DEVICE.search(name):
        return len(name.split()) <= 4 and not is_speech_fragment(name)
    suffix_words = filter(None, map(str.split, suffixes))
    return is_name(name.strip()) and all(
        len(words) <= 4 and words[0][0].isupper() and not is_speech_fragment(words[0])
        for words in suffix_words
    )


def is_standalone_name(label: str) -> bool:
    """Return True if `label` can name a speaker without a colon. A period must end an abbreviation."""
    has_abbreviation = re.search(r"\w\s[A-ZÄÖÜ]\.$|,\s\w+\.\s?\w+\.$", label)  # "Anna K.", "Weber, M.Sc."
    return (
        is_display_name(label)
        and not is_short_answer(label)
        and (label[-1] not in ".,…" or bool(has_abbreviation))
    )


def is_contact(label: str) -> bool:
    """Return True for a phone number or an email address."""
    return bool(_CONTACT.fullmatch(label))


def is_numbered_speaker(label: str) -> bool:
    return bool(_NUMBERED_SPEAKER.fullmatch(normalize_label(label)))


def is_annotation(text: str) -> bool:
    """Return True if `text` describes a sound or an action, as "laughs" or "Musik" does."""
    return bool(_ANNOTATION.search(text))


def is_short_answer(text: str) -> bool:
    return bool(_SHORT_ANSWER.fullmatch(normalize_label(text)))


def is_backchannel(text: str) -> bool:
    return bool(_BACKCHANNEL.fullmatch(normalize_label(text)))


def is_speech_fragment(label: str) -> bool:
    """Return True for speech such as "She said" and "Okay", but not for a name such as "He Wei"."""
    label = _NAME_AFFIX.sub(" ", label)
    words = label.split()
    is_sentence_case = len(words) == 1 or any(word.islower() for word in words)
    if is_sentence_case and any(_NARRATIVE_WORD.fullmatch(word.casefold()) for word in words):
        return True
    return bool(is_backchannel(label) or re.search(r"[?!\"“„]|\w{5}\. ", label))
