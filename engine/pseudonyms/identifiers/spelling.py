"""Finds words that are spelled letter by letter or with a spelling alphabet."""

import re
from collections.abc import Iterator

from engine.pseudonyms.identifiers.quantities import INSTRUMENT_LETTERS
from engine.pseudonyms.identifiers.rules import CONTEXT_CHARS, COPULA, FILLER, join_patterns, join_words

_CODE_WORD = join_words(
    "alpha, alfa, bravo, charlie, delta, echo, foxtrot, golf, hotel, india, juliett?, kilo, lima, mike, "
    "november, oscar, papa, quebec, romeo, sierra, tango, uniform, victor, whiske?y, x-ray, yankee, zulu, "
    "anton, ärger, berth?a, cäsar, dora, emil, friedrich, gustav, heinrich, ida, julius, kaufmann, konrad, "
    "ludwig, marth?a, nordpol, otto, ökonom, paula, quelle, richard, samuel, siegfried, theodor, ulrich, "
    "übermut, viktor, wilhelm, xanthippe, ypsilon, zacharias, zeppelin"
)
_LETTER_NAME = join_words(
    "emm?, enn, ell?, ee, eff?, ess, err, ar, aitch, zed, zett, eszett, eye, jay, jott?, kay, [cdgptvz]ee, "
    "double[ -](?:you|u), [cz]eh?, [pt]eh?, ge, [bd]eh, ha, ka, ku, vau, ix"
)
# These are also words or syllables, so they count only before punctuation or another letter name.
_AMBIGUOUS_LETTER_NAME = (
    join_words("ay, oh, bee, see, cue, why, ex, are, [bdw]e, [gw]eh, e[nrs]")
    + rf"(?=[.,-]|$| (?:ay|bee|see|{_LETTER_NAME})\b)"
)
_WRITTEN_LETTER = join_patterns(
    r"[^\W\d_]",
    "[Ss]ch(?= wie)",
    r"(?<=\b[A-Z]-)[A-Z]{2,3}",  # the "LL" of "A-LL-E-N"
    "[A-Z][A-Za-z]{1,2}(?=-[A-Z]-)",  # the "Sch" of "Sch-U-L-Z"
)
_MODIFIER = f"(?:(?P<double>(?i:double|doppel))|{join_words('capital, großes, scharfes, umlaut')})[ -]"
_EXAMPLE = r",? (?:as in|for|like|wie) [^\W\d]{2,20}"
_LETTER_FORM = join_patterns(
    _CODE_WORD,
    f"(?P<letter>{_WRITTEN_LETTER})(?:[ -](?i:umlaut))?(?P<example>{_EXAMPLE})?",
    _LETTER_NAME,
    f"(?P<ambiguous>{_AMBIGUOUS_LETTER_NAME})",
)
_LETTER = re.compile(rf"(?<!\w)(?<!\w['’])(?:{_MODIFIER})?{_LETTER_FORM}(?!\w|['’]\w)")
LETTER = re.sub(r"\?P<\w+>", "?:", _LETTER.pattern)  # without group names, so that it can be repeated

_SEPARATOR_WORD = join_words("hyphen, dash, apostrophe?, bindestrich, (?:and )?then, (?:und )?dann")
_SEPARATOR = join_patterns(f",? (?:{FILLER}|{_SEPARATOR_WORD}),? ", "[.,]? ", "[.,-]", " [-–] ")
_SPELLING = re.compile(rf"\b(?=\w){LETTER}(?:{_SEPARATOR}{LETTER})*+")
_ABBREVIATION = re.compile(
    join_words(
        "adh[ds], ad[ds], ptsd, ptbs, ocd, [cd]bt, act, emdr, s[sn]ri, kvt, bpd, icd, dsm, mr[it], e[kce]g, "
        r"ph[ck], nhs, usa, hiv, lsd, thc, cbd, ivf, abc\w*, xyz, dob, asap, lgbtq?, usw, idr, "
        + ", ".join(INSTRUMENT_LETTERS)
    )
)
_SPELLING_VERB = join_words(r"spell(?:ed|s|ing)?, spelt, buchstabier\w+, schreib[et], schrieb, geschrieben")
_SPELLING_CUE = rf"\b{_SPELLING_VERB}(?: {join_words('it, that, is, sich, man')})?[:,]? "
_CODE_CUE = f"{join_words('reference, code, passwor[dt]')}{COPULA} "
_PRECEDING_CUE = re.compile(f"{_SPELLING_CUE}$")
# Whisper may join the letters of a spelling: "it's spelled KAHN", or "Nguyen, NGUYEN".
_UPPERCASE_AFTER_CUE = re.compile(rf"(?:{_SPELLING_CUE}|{_CODE_CUE})(?P<word>[A-ZÄÖÜ]{{3,30}})\b")
_UPPERCASE_REPEAT = re.compile(
    r"\b([A-ZÄÖÜ])[a-zäöüß]{2,30}+[,.:] (?:(?:that's|also|so) )?(?P<word>\1[A-ZÄÖÜ]{3,30}+)(?![\w-])"
)
_FOLLOWING_DIGIT = re.compile(r",? \d")


def find_spelled_spans(text: str) -> Iterator[tuple[int, int]]:
    if re.search("[A-ZÄÖÜ]{3}", text):
        for match in (*_UPPERCASE_AFTER_CUE.finditer(text), *_UPPERCASE_REPEAT.finditer(text)):
            if not _ABBREVIATION.fullmatch(match["word"]):
                yield match.span("word")
    yield from (
        match.span() for match in _SPELLING.finditer(text) if len(match[0]) > 2 and _is_spelling(match)
    )


def _is_spelling(match: re.Match[str]) -> bool:
    """Return False if the letters of `match` are a stutter, an abbreviation, or too few for their context."""
    letters = list(_LETTER.finditer(match[0]))
    word = "".join((x["letter"] or x[0][0]).lower() * (2 if x["double"] else 1) for x in letters)
    prefix = match.string[max(0, match.start() - CONTEXT_CHARS) : match.start()]
    precedes_digit = _FOLLOWING_DIGIT.match(match.string, match.end())
    if precedes_digit and _is_own_initial(letters[-1]):
        return True
    if len(set(word)) == 1 or set(word) <= set("ahio") or _ABBREVIATION.fullmatch(word):
        return False
    repeats_word = word.title() in re.findall(r"\w+", prefix)[-2:]  # "Wu, W-U"
    if repeats_word or any(letter["example"] for letter in letters) or _PRECEDING_CUE.search(prefix):
        return True
    if any(letter["ambiguous"] for letter in letters):  # not "ha, ha, er, er"
        return len(word) >= 4 and len({letter[0].lower() for letter in letters}) >= 3
    return len(word) >= 3 or bool(precedes_digit and len(letters[0][0]) > 2)


def _is_own_initial(letter: re.Match[str]) -> bool:
    """Return True for "A as in apple", and False for "I like eating"."""
    return bool(letter["example"]) and letter["example"].split()[-1].lower().startswith(
        letter["letter"].lower()
    )
