"""Rules for license plates and official numbers that `sequences` would take for words or quantities."""

from engine.pseudonyms.identifiers.quantities import INSTRUMENT, NO_UNIT
from engine.pseudonyms.identifiers.rules import CLAUSE_END, COPULA, Rule, join_patterns, join_words
from engine.pseudonyms.identifiers.spelling import LETTER

_GERMAN_PLATE_LETTERS = join_patterns(
    "[A-ZÄÖÜ]{1,3}-[A-Z]{1,2}[ -]?",
    r"(?i:[A-ZÄÖÜ]{1,3}-[A-Z]{1,2})[ -]?(?=\d\d)",
    f"[A-ZÄÖÜ]{{1,3}},? (?!{INSTRUMENT})[A-Z] ?[A-Z],? ",
)
_PLATE_CUE = join_words("plate, reg, registration, kennzeichen, nummernschild")
_STOP_WORD = join_words("is, was, ist, war, at, in, of, for, mit")

CODE_RULES = [
    Rule("password <Fluffy2009>", r"[^\W\d_]{6,20}\d{2,4}"),
    Rule("insurance <jk 48 20 17 b>", r"(?i:[a-z]{2} ?\d\d ?\d\d ?\d\d ?[a-d])"),
    Rule("Aktenzeichen <12 Js 4471/23>", r"\d{1,3} [A-Z][A-Za-z]{0,3} \d{1,6}(?:/| aus )\d\d"),
    Rule("<ld68 kwp>", rf"(?!{INSTRUMENT})(?i:[A-Z]{{2}}\d\d ?[A-Z]{{3}})"),
    Rule("<SN 65, O P D>", rf"(?!{INSTRUMENT})[A-Z][ -]?[A-Z],? \d ?\d,? [A-Z](?:[ -]?[A-Z]){{2}}"),
    Rule("<y kay 15, o p dee>", rf"(?:{LETTER}[ ,-]{{1,2}}){{2}}\d ?\d(?:[ ,-]{{1,2}}{LETTER}){{3}}"),
    Rule("<HH-KW 68>", rf"(?!{INSTRUMENT}){_GERMAN_PLATE_LETTERS}\d{{1,4}}[EH]?", suffix=NO_UNIT),
    Rule(
        "kennzeichen war <ba jb 47>",
        rf"(?!{_STOP_WORD} )(?:[a-zäöü]{{1,3}}[ -]?){{1,2}}\d{{1,4}}(?: ?[a-z]{{3}}(?={CLAUSE_END}))?",
        prefix=f"{_PLATE_CUE}{COPULA}? ",
    ),
]
