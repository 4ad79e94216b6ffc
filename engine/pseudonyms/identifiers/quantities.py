"""Recognizes the numbers that must stay readable: doses, scores, durations, times and amounts."""

import re
from itertools import pairwise

from engine.pseudonyms.identifiers.rules import ORDINAL_SUFFIX, join_patterns, join_words
from models.entities.lexicons import list_instruments

_MEASURE = join_words(
    r"mg, mcg, µg, ml, g, kg, km, cm, i\.?[eu], mmol, mmhg, x[lr], sr, retard, bpm, k?cal, lbs?, kilos?, "
    r"(?:mill?i|mi[ck]ro|kilo)?(?:gram|lit|met)\w{0,4}, units?, einheiten, tablet\w{0,4}, pills?, pillen, "
    "drops, tropfen, steps, schritte, calories, kalorien, miles?, people, leute"
)
_SCORE = join_words("percent, prozent, points?, punkte?n?, out of, von 10")
_DURATION = join_words(
    r"[ap]\.?m, o'clock, uhr, mal, times, sec(?:ond)?s?, sekunden?, min(?:ute)?[sn]?, hours?, hrs?, "
    "stunden?, days?, tag(?:en?)?, nights?, nächte, weeks?, wochen?, months?, monat(?:en?)?, years?, "
    "jahr(?:en?)?, sessions?, sitzung(?:en)?"
)
_CURRENCY = join_words("euros?, dollars?, pounds?, quid, bucks, franken")
UNIT = rf"(?:[%€]|{join_patterns(_MEASURE, _SCORE, _DURATION, _CURRENCY)}(?!\w))"
NO_UNIT = rf"(?![.,:]?\d| ?{UNIT})"

# "PHQ" for PHQ-9, and "OCIR" for OCI-R.
INSTRUMENT_LETTERS = sorted(
    letters
    for instrument in list_instruments()
    if len(letters := re.sub(r"-II|[\d-]", "", instrument.name).upper()) > 2
)
INSTRUMENT = join_patterns(
    join_words("phq, gad, bdi, bai, pcl, scl, bsi, hads, dass, ham-?[ad], madrs, y-?bocs, suds?"),
    join_words("icd, dsm, bmi, covid, iq"),
    *(f"{letters[:-1]}-?{letters[-1]}|{'[ -]'.join(letters)}" for letters in INSTRUMENT_LETTERS),
)

_ICD_CODE = r"[A-Z]\d\d\.\d\d?(?: ?[A-Z])?"
_CLOCK_TIME = r"\d{1,2}[:.]\d\d(?::\d\d)?"
_DECIMAL = r"[\d.,]{1,7}"
_RANGE_SEPARATOR = "(?: ?[-–/] ?|,? )"
QUANTITY = re.compile(
    join_patterns(
        rf"(?:{INSTRUMENT}\b.{{0,16}}?){{1,4}}",  # PHQ-9, 14
        rf"{_DECIMAL}(?:{_RANGE_SEPARATOR}{_DECIMAL})?{UNIT}",  # 25-50mg
        rf"(?:{_CLOCK_TIME}(?: ?[-–] ?|, )?){{1,4}}",  # 6.45, 7.15
        r"[1-9]\d{0,2}(?:[.,]\d{3})?(?:[.,]\d\d?)?",  # 37.5 or 3,750
        r"[1-9]\d?(?:[.,]000){2}",  # 2,000,000
        rf"{_ICD_CODE}(?:, {_ICD_CODE})*",
        r"[A-Z]{3} [1-9]00",  # ASS 100
        r"(?:BP|RR) \d{2,3}/\d{2,3}",
        rf"\d{{1,2}}{ORDINAL_SUFFIX}",
        r"(?:19|20)?\d0(?:s|er)",  # 1980s
    )
)

FULL_YEAR = r"(?:19|20) ?\d\d"
_DOSE = r"(?:\d|\d{1,2}[05]|1\d00)"
RANGE_OR_SCHEDULE = re.compile(
    join_patterns(
        rf"[1-9]\d{{0,2}}{_RANGE_SEPARATOR}[1-9]\d{{0,2}}",  # 140/90
        rf"[1-9]\d{{1,2}}00{_RANGE_SEPARATOR}[1-9]\d{{1,2}}00",  # 1200-1500
        rf"{_DOSE}(?:-{_DOSE}){{1,3}}",  # 25-0-100
        rf"{FULL_YEAR}(?:(?: ?[-–/] ?|, )(?:{FULL_YEAR}|\d\d))*",  # 2019/20
    )
)
_COUNTING_STEPS = frozenset({1, 2, 3, 5, 7, 10, 20, 25, 50, 100})


def is_counting(groups: list[str]) -> bool:
    """Return True if `groups` has a constant step, apart from restarts, as in a breathing exercise."""
    if len(groups) < 3 or any(len(group) > 3 for group in groups):
        return False
    steps = [int(second) - int(first) for first, second in pairwise(groups)]
    return abs(steps[0]) in _COUNTING_STEPS and all(
        step == steps[0] or (group == groups[0] and abs(steps[0]) == 1)
        for step, group in zip(steps, groups[1:], strict=True)
    )
