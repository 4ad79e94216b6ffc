"""Rules for German street addresses, house numbers and postcodes."""

from engine.pseudonyms.identifiers.dates import MONTH
from engine.pseudonyms.identifiers.quantities import INSTRUMENT, NO_UNIT, UNIT
from engine.pseudonyms.identifiers.rules import (
    CAPITALIZED_WORD,
    CLAUSE_END,
    HOUSE_NUMBER,
    YEAR,
    Rule,
    join_patterns,
    join_words,
)

_STREET_TYPE = join_words(r"straße, strasse, str\.?, allee, gasse, gässchen, chaussee, promenade, twiete")
_UNCASED_STREET_TYPE = join_words("weg, platz, damm, ufer, stei?g, stieg, pfad, graben, kamp, siedlung")
# These also end ordinary words, so they need a capital or a preposition.
_AMBIGUOUS_STREET_TYPE = join_patterns(
    _UNCASED_STREET_TYPE,
    join_words(
        "(?<![eiopu])(?<![eh]a)ring, markt, hof, berg, feld, garten, winkel, hag, wall, brücke, park, hang, "
        "blick, grund, bach, wiese, acker, zeile, höhe, busch, heide, kai, deich, dorf, anlage, gürtel, "
        "hügel, weide, bühl, halde, leite, koppel, horst, moor, teich, wald, holz, mühle, (?<![ino])tal"
    ),
)
# These end like a street or follow its prepositions, and may precede a quantity.
_ORDINARY_WORD = join_words(
    r"(?:heim|rück|hin)weg, arbeits\w+, kinderg\w+, supermarkt, umfeld, hintergrund, during, \w*faktor, "
    r"zusammenhang, augenblick, anfang, ende, schluss, \w*schnitt, moment, beispiel, regel, glück, "
    r"\w*tag(?:en?)?, morgen, abend, nacht, mittwoch, woche\w*, monat, jahr, sommer, winter, herbst, "
    r"alter, test, frage\w*, skala, klasse, stufe, zimmer, station, stock, etage, \w*grad, nummer, miete, "
    r"angst, schlaf, puls, stimmung, \w*spannung, \w*druck, \w*wert, "
    "kapitel, seite, sitzung, phase, linie, gruppe"
)
_ORDINARY_NOUN = rf"{join_patterns(_ORDINARY_WORD, MONTH, INSTRUMENT)}\b"
_PREPOSITION = "(?:Am|Im|Zum|Zur|Beim|(?:Hinter|Unter|Vor)m|(?:An|Auf|In|Bei|Vor|Hinter|Unter|Zu) de[mnr])"
_ADJECTIVE = "(?:Alte|Neue|Obere|Untere|Große|Kleine|Lange|Breite|Hohe)[rns]?"
_OPTIONAL_TITLE = rf"(?:{_ADJECTIVE} |(?:Dr|Prof|St)\.[ -])?"
_NOUN = rf"(?:{CAPITALIZED_WORD}(?<=en) )?(?!{_ORDINARY_NOUN}|\w+[A-Z]){CAPITALIZED_WORD}"
_UNCASED_WORD = rf"(?!{_ORDINARY_NOUN})[^\W\d_]{{3,30}}"
_COMPOUND_START = r"[^\W\d_][\w-]{1,40}?"  # "Karl-Marx-" or "Haupt"
_PLACE_ADJECTIVE = r"[^\W\d_]{4,30}(?<=e[rn]) "  # "Berliner "
_STOP_WORD = join_words(r"d[ei][enr], [mdsk]?ein\w*, dies\w*, unser\w*, über, ist, war, und, auf, zur")
_SEPARATE_NAME = rf"(?:(?!{_STOP_WORD} )[^\W\d_]{{3,30}}+ ){{1,2}}"  # "Friedrich Ebert "

_NUMBER_WORD = join_words(r"hausnummer, nummer, nr\.?")
_NUMBER = rf"(?:,? |(?<=\.))(?:{_NUMBER_WORD} )?{HOUSE_NUMBER}{NO_UNIT}"
_POSTCODE = rf"(?!{YEAR}\b)\d{{4,5}}{NO_UNIT}"
_RESIDENCE_CUE = join_words(
    r"\bwohn, \bgewohnt, adresse, anschrift, gezogen\b, \bziehen?\b, \bleb[et]\b, nachbar, gemeldet, "
    r"aufgewachsen, haus\b, straße\b"
)
_ADDRESS_END = rf"(?:{CLAUSE_END}| in | (?:um|ein)?gezogen| gewohnt| gemeldet)"
_RATING = rf"(?:\d|\d\d?[05]|{YEAR})\b"  # "in Aufzügen 80" is an anxiety rating
_NOT_SUBJECT = "(?:(?<![Dd](?:ie|er|as) )|(?<=n d(?:ie|er) ))"  # "in der Aue 7", but not "die Wut 7"
_LINKING_WORDS = f"(?:{join_words('ist, war, lautet, die, jetzt, noch, ich, wir, sie, er')} ){{0,3}}"

GERMAN_ADDRESS_RULES = [
    Rule(
        "<Berliner Allee, Nummer 12>",
        f"{_OPTIONAL_TITLE}{join_patterns(_COMPOUND_START, _SEPARATE_NAME)}{_STREET_TYPE}"
        f"(?:,? (?:in der|die|auf|Haus))?{_NUMBER}",
    ),
    Rule(
        "<Alter Postweg 12>",
        f"(?=[A-ZÄÖÜ])(?!{_ORDINARY_NOUN}(?! [A-Z])){_OPTIONAL_TITLE}"
        f"{join_patterns(_PLACE_ADJECTIVE, _COMPOUND_START)}{_AMBIGUOUS_STREET_TYPE}{_NUMBER}",
    ),
    Rule("<birkenweg 16>", f"(?!{_ORDINARY_NOUN})[a-zäöüß]{{3,30}}?{_UNCASED_STREET_TYPE}{_NUMBER}"),
    Rule(
        "am <stadtpark 9>",
        f"(?!{_ORDINARY_NOUN})[a-zäöüß]{{3,30}}?{_AMBIGUOUS_STREET_TYPE}{_NUMBER}",
        prefix="(?:[ai]m|[ai]n der) ",
    ),
    Rule(
        "<Straße des 17. Juni 112>",
        rf"(?:Straße|Strasse|Platz|Allee) de[rs] (?:\d\d?\. )?{CAPITALIZED_WORD}{_NUMBER}",
    ),
    # Without a street type. In mid-sentence, a capitalized preposition or adjective starts a name.
    Rule("es ist <Am Markt 3>", f"(?:{_PREPOSITION}|{_ADJECTIVE}) {_NOUN}{_NUMBER}", prefix="(?<=[a-z:,] )"),
    Rule("<Im Tal 12>.", f"(?!Beim? |Vor |In ){_PREPOSITION} {_NOUN} {HOUSE_NUMBER}", suffix=_ADDRESS_END),
    Rule(
        "<Kattrepel 14>, 20095 Hamburg", f"{_NOUN} {HOUSE_NUMBER}", suffix=f"(?:,| in) {_POSTCODE} [A-ZÄÖÜ]"
    ),
    Rule(
        "nach <Unterreuth 4> gezogen",
        f"{_NOUN} {HOUSE_NUMBER}",
        prefix=_NOT_SUBJECT,
        suffix=_ADDRESS_END,
        cue=_RESIDENCE_CUE,
    ),
    Rule(
        "an <Brühl 44> bitte",
        f"{_NOUN} (?!{_RATING}){HOUSE_NUMBER}",
        prefix="(?:in|an|nach|ist|war) ",
        suffix=rf"{NO_UNIT}(?! [A-ZÄÖÜ]| bis| von)",
    ),
    Rule(
        "ich wohne <am hasenbühl 3>",
        f"(?:(?i:{_PREPOSITION}) (?:{_UNCASED_WORD} ){{1,2}}|{_NOUN} ){HOUSE_NUMBER}",
        prefix=f"{join_words(r'wohn\w{1,3}, adresse, anschrift')}:? {_LINKING_WORDS}",
        suffix=rf"{NO_UNIT}(?!\. ?\w)",
    ),
    Rule("in Mannheim <Q7, 12>", r"[A-U] ?\d,? \d\d?", suffix=NO_UNIT, cue="(?i:mannheim|quadrat)"),
    # A house or apartment number alone
    Rule(
        "sie wohnt in der <26>.",
        HOUSE_NUMBER,
        prefix="(?:(?:in|aus) der|(?<=er |., )Nummer) ",
        suffix=_ADDRESS_END,
        cue=_RESIDENCE_CUE,
    ),
    Rule(
        "Hausnummer ist <17 b>",
        HOUSE_NUMBER,
        prefix=join_patterns(
            f"(?i:hausnummer|postfach) {_LINKING_WORDS}", "(?i:(?:aus|in)(?: der)? nummer) "
        ),
        suffix=NO_UNIT,
    ),
    Rule("<Stiege 2>.", f"(?:Stiege|Wohnung|Aufgang|(?<=, )(?:Top|Tür)) {HOUSE_NUMBER}", suffix=CLAUSE_END),
    # Postcodes. `sequences` finds the others.
    Rule("in <4020> Linz", _POSTCODE, prefix="(?:in|nach) ", suffix=f" (?!{UNIT}){CAPITALIZED_WORD}"),
    Rule("Neubaugasse 22, <1050>", _POSTCODE, prefix=rf"\w*?{_STREET_TYPE} {HOUSE_NUMBER},? "),
]
