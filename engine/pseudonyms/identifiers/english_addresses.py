"""Rules for English street addresses, apartment numbers and postcodes."""

from engine.pseudonyms.identifiers.dates import MONTH
from engine.pseudonyms.identifiers.quantities import INSTRUMENT, NO_UNIT, UNIT
from engine.pseudonyms.identifiers.rules import (
    CAPITALIZED_WORD,
    HOUSE_NUMBER,
    ORDINAL_SUFFIX,
    YEAR,
    Rule,
    join_patterns,
    join_words,
)
from engine.pseudonyms.identifiers.spelling import LETTER
from engine.pseudonyms.wordlists import CAPITALIZED_STOP_WORDS, NAME_STOP_WORDS

_STREET_TYPE = join_words(
    "street, road, avenue, lane, crescent, terrace, boulevard, grove, gardens, mews, parkway, ave, rd, blvd"
)
# These are also ordinary words, so they need a capital or a cue.
_AMBIGUOUS_STREET_TYPE = join_words(
    "drive, close, way, court, place, square, row, hill, walk, park, green, rise, view, circle, trail, "
    "highway, parade, cottages, villas, mansions, buildings, house, estate, pike, turnpike, wharf, quay, "
    "heights, fields?, vale, meadows?, chase, croft, loop, plaza, alley, path, ridge, yard, gate, end, side, "
    "mount, point, crossing, cove, run, concourse, st, dr, ln, ct"
)
_ANY_STREET_TYPE = join_patterns(_STREET_TYPE, _AMBIGUOUS_STREET_TYPE)
_LEADING_STREET_WORD = "(?:(?:North|South|East|West)(?:east|west)?|Rue|Via|Calle|Avenida|The)"
_STOP_WORD = join_words("the, an?, of, on, in, to, up, down, my, that, this, and, or, more, by, at")
_UNCASED_WORD = rf"(?!{_STOP_WORD} )[^\W\d_]{{2,20}}+(?:['’]s)?"
_NAME_WORD = rf"(?:{CAPITALIZED_WORD}|[NSEW]\.?|St\.|\d{{1,3}}{ORDINAL_SUFFIX})(?:['’]s)?"
_ORDINARY_WORD = join_patterns(
    UNIT, MONTH, INSTRUMENT, join_words(", ".join(sorted(CAPITALIZED_STOP_WORDS | NAME_STOP_WORDS))) + r"s?\b"
)
# English capitalizes only proper nouns, so one after a house number is a street even without a street type.
_PROPER_NOUN = rf"(?!{_ORDINARY_WORD})(?=[A-Z][a-z]|\d){_NAME_WORD}(?: {CAPITALIZED_WORD}){{0,3}}"
_UNCASED_STREET = rf"(?!{_ORDINARY_WORD})(?:{_UNCASED_WORD} ){{1,2}}{_ANY_STREET_TYPE}"

_RESIDENCE_CUE = join_patterns(
    join_words(r"liv\w+, stay\w*, grew up") + "(?: now| still)? (?:at|in|on)",
    join_words(r"mov\w+") + "(?: out| back)? (?:to|into|from|of)",
    join_words(
        r"rent\w*, (?:\w+'(?:re|m|s)|were|been) (?:at|in), (?:address|house|flat|place)(?: is| was|'s)"
    ),
)
_LOCATION_CUE = join_words("at, to, from, in, into, outside, opposite, past, near, of, is, it's, that's")
_NUMBER_CUE = join_words(r"house number, (?:at|in|into) number, apartment, apt\.?, p\.?o\.? box")
_HOUSE_WORD = join_words(r"\bhouse\b, \bdoors?\b, neighbo, \bstreet\b, \broad\b, \blive[ds]?\b")
_DWELLING = join_words(r"flat, suite, unit, lot, building, app?arte?ment, apt\.?")
# German capitalizes every noun, and shares "in".
_ENGLISH_WORD = (
    rf"\b{join_words('i, we, he, she, they, it, that, the, my, our, and, is, to, at, of, from')}\b"
)
_SPACED_CAPITAL = "[ ,-]{0,2}[A-Z]"

ENGLISH_ADDRESS_RULES = [
    Rule(
        "<31 Old Mill Way>", f"{HOUSE_NUMBER},? (?!{UNIT})(?:{_NAME_WORD} ){{1,5}}(?=[A-Z]){_ANY_STREET_TYPE}"
    ),
    Rule("<16 mill lane>", f"{HOUSE_NUMBER} (?!{UNIT})(?:{_UNCASED_WORD} ){{1,3}}{_STREET_TYPE}"),
    Rule("<50 East 72nd>", f"{HOUSE_NUMBER} {_LEADING_STREET_WORD}(?: (?:de |la )*{_NAME_WORD}){{1,3}}"),
    Rule("<90 Kingsway>", f"{HOUSE_NUMBER},? (?!Subway|Anyway|Outside)[A-Z][a-z]{{2,20}}(?:way|gate|side)"),
    Rule("<4810 County Road 12>", rf"{HOUSE_NUMBER} (?:County Road|State Road|Route|Highway) \d{{1,4}}"),
    Rule(
        "<1650 Sycamore> was it",
        rf"(?!{YEAR}\b|\d+00|\d ){HOUSE_NUMBER} {_PROPER_NOUN}(?<!s)",  # not "12 Red Bulls"
        prefix=r"(?<![.,:/-])(?<!was |ged )(?<!turned )",  # not an age
        cue=_ENGLISH_WORD,
    ),
    Rule(
        "it is <27 Elm>",
        f"{HOUSE_NUMBER} {join_patterns(_UNCASED_STREET, _PROPER_NOUN)}",
        prefix=f"{join_patterns(_RESIDENCE_CUE, _LOCATION_CUE)} ",
        cue=_ENGLISH_WORD,
    ),
    Rule(
        "<Baker Street, 221>",
        f"(?:{CAPITALIZED_WORD} ){{1,2}}{_STREET_TYPE},? {HOUSE_NUMBER}",
        suffix=NO_UNIT,
    ),
    Rule(
        "<heron way, number 33>",
        rf"{_UNCASED_WORD} {_ANY_STREET_TYPE},? (?:at )?(?i:number|no\.) {HOUSE_NUMBER}",
        suffix=NO_UNIT,
    ),
    Rule(
        "at number <61>",
        HOUSE_NUMBER,
        prefix=f"{_NUMBER_CUE} (?:(?:is|was|number) ){{0,2}}#?",
        suffix=f"{NO_UNIT}(?! o[nf] the list)",
    ),
    Rule(
        "number <44> was our house",
        HOUSE_NUMBER,
        prefix=r"(?i:number|no\.) ",
        suffix=NO_UNIT,
        cue=_HOUSE_WORD,
    ),
    Rule("<Flat 3B>", f"(?:{_DWELLING}|Box) #?{HOUSE_NUMBER}", suffix=f"{NO_UNIT}(?! of )"),
    # British and Canadian postcodes. `sequences` finds the numeric ones.
    Rule("<ng7 2rb>", rf"(?i:[a-z]{{1,2}}\d[a-z\d]? ?\d(?!{UNIT}|{ORDINAL_SUFFIX}\b(?<![A-Z]))[a-z]{{2}})"),
    Rule(
        "<G 41, 3 Y L>",
        rf"[A-Z](?:{_SPACED_CAPITAL})?[ ,-]{{0,2}}\d ?\d?(?: ?[A-Z])?,? \d(?:{_SPACED_CAPITAL}){{2}}",
    ),
    Rule("<ell ess 6, 2 a b>", rf"(?:{LETTER}[ -]){{2}}\d\d?(?: {LETTER})?,? \d(?:,? {LETTER}){{2}}"),
    Rule("we live in <SW9>", r"[A-Z]{1,2} ?\d\d?", prefix=f"{_RESIDENCE_CUE} ", suffix=r"(?! ?\d)"),
    Rule("<M4C 1B5>", r"[A-Z]\d[A-Z] ?\d[A-Z]\d"),
]
