"""Rules for dates. A year alone is a date only as a year of birth, which `sequences` finds."""

from engine.pseudonyms.identifiers.quantities import NO_UNIT
from engine.pseudonyms.identifiers.rules import (
    CLAUSE_END,
    COPULA,
    FILLER,
    ORDINAL_SUFFIX,
    YEAR,
    Rule,
    join_patterns,
    join_words,
)

MONTH = join_patterns(
    join_words("january, february, april, june, july, august, september, october, november, december"),
    join_words("januar, jänner, februar, feber, märz, maerz, mai, jun[io], juli, julei, oktober, dezember"),
    join_words("jan, feb, mrz, apr, aug, sept?, o[ck]t, nov, de[cz]") + r"(?:\.(?= ?\d| the))?",
    r"May|March|(?:Mar|Jun|Jul)\.?",
)
_VERB_MONTH = join_words("may, march")  # in lowercase, these need further context
_ANY_MONTH = join_patterns(MONTH, _VERB_MONTH)
_HOLIDAY = join_words(
    r"(?:christmas|new year'?s)(?: eve| day)?, easter(?: \w+day)?, good friday, halloween, thanksgiving, "
    "(?:boxing|valentine'?s|mother'?s|father'?s|labor|memorial|independence|patrick'?s) day, bonfire night, "
    r"heiligabend, weihnacht\w+, silvester, neujahr, ostern, pfingsten, karfreitag, gründonnerstag, advent, "
    r"(?:oster|pfingst|rosen|toten)\w+tag, (?:mutter|vater|valentins)tag, nikolaus\w*, aschermittwoch, "
    "himmelfahrt, fronleichnam, allerheiligen, karneval, fasching"
)
_MONTH_PART = join_words("early, mid, late, end of, anfang, mitte, ende")
_EVENT = join_words("wedding, funeral, hearing, date, hochzeit, beerdigung, verhandlung, stichtag, datum")
_PREPOSITION = join_words("on, since, until, till, by, before, after, dated, am, seit")
_GERMAN_PREPOSITION = join_words("am, vom, zum, de[mnr], seit, bis, ab")

_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_MONTH_NUMBER = "(?:1[0-2]|0?[1-9])"
_DAY_ABOVE_12 = r"(?:1[3-9]|2\d|3[01])"
_DAY_UNLIKE_SCALE = "(?:0[1-9]|1[346-9]|2[23689]|31)"  # 7/10 or 9/21 may be a score
_DOT = r"(?:\.|s?te[nr]?)"  # of a German ordinal
_ORDINAL = f"{_DAY}(?:{ORDINAL_SUFFIX}|{_DOT})"
_SPOKEN_DAY = f"(?:{_ORDINAL}|{_DAY})"
_DAY_MONTH = rf"{_DAY}{_DOT} ?{_MONTH_NUMBER}"
_SHORT_YEAR = rf"['’]?(?:\d\d|0[ -]\d){NO_UNIT}"
_ANY_YEAR = rf"(?:2,0\d\d|{YEAR}|{_SHORT_YEAR})"
_OPTIONAL_YEAR = rf"(?:(?:,? (?:{FILLER},? |of |in )?|-){_ANY_YEAR})?"
_YEAR_GAP = f"(?:, (?={YEAR})| (?:of )?)"
_RANGE_WORD = (
    join_words("bis, auf, und, oder, also, nein, ähm?, to, and, or, until, through") + "(?: zum| den| the)?"
)
_OPTIONAL_FIRST_DAY = rf"(?:{_SPOKEN_DAY}(?: ?[-–/] ?|(?<!\\d), |,? {_RANGE_WORD},? ))?"
_OPTIONAL_LAST_DAY = f"(?: {_RANGE_WORD} {_ORDINAL})?"
_DAY_MONTH_GAP = rf"(?:(?: day)? of(?: next| last| this)?|(?<=\.) im)?(?:,? {FILLER},?|\.\.\.)?[ -]?"
_MONTH_DAY_GAP = f"(?:,? {FILLER},?)?(?:,? the)? "
_NO_FRACTION = rf"(?!/){NO_UNIT}"

DATE_RULES = [
    # Numeric, with a year
    Rule("<2023-11-07>", rf"{YEAR}(?P<mark>[-/.])\d\d?(?P=mark)\d\d?(?:T[\d:]{{5,8}})?"),
    Rule(
        "<6/23/75>",
        rf"{_DAY}(?P<mark>[-/.]){_DAY}(?P=mark)(?:{YEAR}|\d\d)",
        prefix=r"(?<!\d[-/.])",
        suffix=r"(?![-/.]?\d)",
    ),
    Rule("<7. 11. 23>", f"{_DAY_MONTH}{_DOT},? {_ANY_YEAR}"),
    Rule("<03/2023>", rf"{_MONTH_NUMBER}[/.](?:19|20)\d\d", prefix="(?<![/.-])"),
    Rule("ein <79er> Jahrgang", r"\d\der", suffix="[ -](?i:jahrgang|baujahr)"),
    # Numeric, without a year
    Rule("<17th of the 8th>", rf"{_ORDINAL} of the {_MONTH_NUMBER}{ORDINAL_SUFFIX}{_OPTIONAL_YEAR}"),
    Rule(
        "vom <1. bis 15.8.>",
        f"{_OPTIONAL_FIRST_DAY}{_DAY_MONTH}{_DOT}{_OPTIONAL_YEAR}",
        prefix=f"{_GERMAN_PREPOSITION} ",
        suffix=NO_UNIT,
    ),
    Rule("am <14.11>", _DAY_MONTH, prefix=f"{join_words('am, vom, zum, de[mnr]')} ", suffix=NO_UNIT),
    Rule(
        "<5.3.> war es",
        rf"{_DAY}\.(?:0[1-9]\.|{_MONTH_NUMBER}\.(?= [a-z]))",
        prefix=r"(?<!\.)",
        suffix=NO_UNIT,
    ),
    Rule(
        "Termin <14.11.>",
        rf"{_DAY}\.(?:1[0-2]\.| {_MONTH_NUMBER}\.(?={CLAUSE_END}| [a-z]))",
        prefix=r"(?<!\.)(?<!um |at |to )(?<!bis )",  # a clock time
        suffix=NO_UNIT,
    ),
    Rule("<14/11>", f"(?!24/7){_DAY_ABOVE_12}/{_MONTH_NUMBER}", prefix="(?<!/)", suffix=_NO_FRACTION),
    Rule(
        "<3/14 to 3/20>",
        rf"(?:{_MONTH_NUMBER}/{_DAY_UNLIKE_SCALE}|0[1-9]/\d\d)(?: {_RANGE_WORD} {_MONTH_NUMBER}/{_DAY})?",
        prefix="(?<!/)",
        suffix=_NO_FRACTION,
    ),
    Rule("since <6/30>", rf"(?!1/[234]\b|24/7){_DAY}/\d\d?", prefix=f"{_PREPOSITION} ", suffix=_NO_FRACTION),
    Rule(
        "the wedding's <3-14>.",
        rf"(?!1-[12]\b)(?:{_DAY}[./ -]{_MONTH_NUMBER}|{_MONTH_NUMBER}[/ -](?![12]5|[23]0){_DAY_ABOVE_12})",
        prefix=f"(?:(?i:on|dated)|{_EVENT}{COPULA}?(?: on| am)?) ",
        suffix=rf"(?!, (?:\d|{FILLER}))(?:{CLAUSE_END}| (?:and|at|und)\b)",
    ),
    # With the name of a month or holiday
    Rule(
        "<5. bis 19. Juni 2020>",
        f"{_OPTIONAL_FIRST_DAY}{_SPOKEN_DAY}{_DAY_MONTH_GAP}{MONTH}{_OPTIONAL_YEAR}",
    ),
    Rule("<4th of may>", f"{_DAY}(?:{ORDINAL_SUFFIX}(?: of)?| of) {_VERB_MONTH}{_OPTIONAL_YEAR}"),
    Rule("since <4 may>", f"{_DAY} {_VERB_MONTH}{_OPTIONAL_YEAR}", prefix=f"(?:{_PREPOSITION}|from|the) "),
    Rule(
        "<July the 4th, 2021>",
        rf"{_ANY_MONTH}{_MONTH_DAY_GAP}{_SPOKEN_DAY}(?<!\.){_OPTIONAL_LAST_DAY}{NO_UNIT}{_OPTIONAL_YEAR}",
    ),
    Rule(
        "im <Mai, am 3.>",
        rf"{MONTH}(?: \w+ (?:year|Jahr(?:es)?))?,? (?:on the|am) {_ORDINAL}",
        suffix="(?! [A-ZÄÖÜ])",
    ),
    Rule(
        "<Ende März/April 09>",
        f"(?:{_MONTH_PART}[ -])?(?:{MONTH}(?:/| {_RANGE_WORD} ))?{_ANY_MONTH}{_YEAR_GAP}{_ANY_YEAR}",
    ),
    Rule(
        "<June, it was in 2019>",
        f"{_ANY_MONTH},? (?:it was |war das )?(?:in|im Jahre?|des Jahres|of the year) {YEAR}",
    ),
    Rule("<1. Advent 2020>", rf"(?:\d\. )?{_HOLIDAY}{_YEAR_GAP}{_ANY_YEAR}", prefix="(?<![Vv]or )"),
]
