"""Finds email addresses, links and user names, in written or dictated form."""

import re
from collections.abc import Iterator

from engine.pseudonyms.identifiers.rules import Rule, Span, join_patterns, join_words
from engine.pseudonyms.normalization import tokenize_folded
from engine.pseudonyms.wordlists import FUNCTION_WORDS

_DOT = r"(?:\.|,? (?i:dot|punkt),? )"
_UNDERSCORE = ",? (?i:underscore|unterstrich),? "
_HYPHEN = f",? {join_words('hyphen, dash, minus, strich, bindestrich')},? "
_SPOKEN_AT = join_words("at, ät, add?, ett?, klammeraffe") + "(?:[ -](?:sign|zeichen))?"
_AT = join_patterns(" ?@ ?", "[.-]at[.-]", r" ?[(\[]at[)\]] ?", f",? {_SPOKEN_AT},? ")
_LABELS = rf"\w{{1,40}}+(?:{join_patterns(_DOT, _UNDERSCORE, _HYPHEN, '[_+-]')}\w{{1,40}}+){{0,4}}"
_TOP_LEVEL_DOMAIN = join_words(
    "com?, org, net, edu, gov, info, io, eu, ie, ca, au, nz, d[ .-]?e, c[ .-]?h, u[ .-]?k"
)
_COUNTRY_DOMAIN = "(?!do)[a-z] ?[a-z]"
_PROVIDER = join_words(
    "g[ -]?mail, googlemail, hotmail, yahoo, icloud, aol, gmx, posteo, t-online, web de, "
    "protonmail, outlook, arcor, freenet"
)
_DOMAIN = rf"(?:\w{{1,20}} )??{_LABELS}{_DOT}(?:{_TOP_LEVEL_DOMAIN}|{_COUNTRY_DOMAIN})"
_EMAIL_DOMAIN = re.compile(rf"{_AT}(?:{_DOMAIN}|{_PROVIDER})(?!\w)", re.IGNORECASE)
_LOCAL_PART = re.compile(rf"(?<!\w){_LABELS}(?: \d{{1,4}}){{0,4}}$")
_PRECEDING_WORD = re.compile(r"(?<![\w'’])(\w{1,20}) $")
_MAX_LOCAL_PART_CHARS = 100
_MAX_SPACED_WORDS = 3  # "mike the bike 77" is dictated without separators
_INTRODUCING_WORDS = FUNCTION_WORDS.union(
    tokenize_folded(
        "email mail address account just to it at on me and or so use try write from "
        "adresse einfach lautet unter an von es sie mir das die und also"
    )
)
_MARKER = re.compile(rf"[@_]|[:\w][./][a-z/]|dot|punkt|underscore|unterstrich|{_PROVIDER}", re.IGNORECASE)

EMAIL_RULE = Rule("<jo@clinic>", r"[\w.+-]{1,64}+@[\w-]{1,63}(?:\.[\w-]{1,63}){0,5}", prefix="(?<![.+-])")
LINK_RULES = [
    Rule("<https://example.org/jo>.", r"(?:https?://|www\.)\S{0,500}[\w/]"),
    Rule("<@quiet.fern>", r"@\w[\w.]{1,30}\w"),
    Rule(
        "<praxis-roth Punkt de>",
        rf"{_LABELS}(?:\.| (?i:dot|punkt) ){_TOP_LEVEL_DOMAIN}",
        "(?<![.@-])",
        "(?!['’])",
    ),
    Rule("<lena underscore draws>", rf"\w{{1,40}}+(?:{_UNDERSCORE}\w{{1,40}}+){{1,3}}"),
    Rule("<lena_04>", r"[^\W_]{1,30}+(?:_[^\W_]{1,30}+){1,3}", cue="(?<![A-Z])_"),
]


def find_web_address_spans(text: str) -> Iterator[Span]:
    """Yield spans that may overlap."""
    if not _MARKER.search(text):
        return
    for domain in _EMAIL_DOMAIN.finditer(text):
        window_start = max(0, domain.start() - _MAX_LOCAL_PART_CHARS)
        if local_part := _LOCAL_PART.search(text, window_start, domain.start()):
            start = local_part.start()
            is_written = domain[0][0] == "@" and " " not in local_part[0]
            yield start if is_written else _include_spaced_words(text, start), domain.end(), "email"
    yield from ((*span, "email") for span in EMAIL_RULE.find_spans(text))
    yield from ((*span, "link") for rule in LINK_RULES for span in rule.find_spans(text))


def _include_spaced_words(text: str, start: int) -> int:
    """Return `start`, moved before the preceding words that may belong to a dictated local part."""
    for _ in range(_MAX_SPACED_WORDS):
        word = _PRECEDING_WORD.search(text, max(0, start - 22), start)
        if not word or word[1].casefold() in _INTRODUCING_WORDS:
            break
        start = word.start()
    return start
