"""Builds quotations. Words may be removed from the spoken text, but none is added or altered."""

import re
from collections.abc import Sequence

from engine.core.sanitization import collapse_whitespace
from engine.core.session import Session, Utterance
from engine.core.words import Span
from engine.notes.excerpts import Sentence
from engine.notes.statements import Quote
from engine.notes.terms import extract_terms

# Double quotation marks inside a quotation would end it.
NESTED_QUOTATION_MARKS = str.maketrans(dict.fromkeys('"“”„', "'"))
SENTENCE_END = re.compile(r"[.?!…。？！]['’)]*$")
HESITATIONS = {"en": r"u+[hm]+|erm?|ah|hm+|mm+", "de": r"ä+h+m*|ö+h+m*|hm+"}
PARENTHETICALS = {
    "en": r"you know|I mean|like|actually|basically|obviously",
    "de": r"also|na ja|naja|ich meine?|wissen Sie|weißt du",
}
TAGS = {"en": r"you know|I mean|obviously|actually|so|but|and", "de": r"also|na ja|wissen Sie|aber|und"}
# Particles without commas. "What kind of", "just one", "just because" and "just left" have a meaning.
PARTICLES = {
    "en": r"(?<=\w) (?:actually|basically|literally|kinda)(?= \w)"
    r"|(?:(?<=['’]m)|(?<=['’][sd])|(?<=['’](?:re|ve|ll))|(?<=\b(?:[Ii]t|[Ww]e|to|be|is|am))|(?<=\bI)"
    r"|(?<=\b(?:[Yy]ou|was|are|and|can))|(?<=\b(?:[Tt]hey|feel|been|just)))"
    r" (?:(?:kind|sort) of|just(?= (?:(?:do|ca|does|did)n?['’]t|want|wanna|need|feel|think|have|really|so|not"
    r"|kind|sort|gonna|\w+ing)\b))(?= \w)",
    "de": r"(?<=[\w,]) (?:irgendwie|quasi|sozusagen)(?= \w)",
}
NONVERBAL_SOUND = re.compile(
    r"\[(?:laugh\w*|scoffs?|chuckl\w*|coughs?|crosstalk|clears? throat|sighs?|lacht|seufzt)\]"
)
LEADING_ASSENT = re.compile(r"^(?:(?:Yeah|Yes|Ja|Mm-hmm|Mhm|Right|Um|Uh|Well), )+(\w)", re.IGNORECASE)
LEADING_DASH = re.compile(r"^[-–—]+ ?(?=[^\W\d])")
TRAILING_DASH = re.compile(r"(?<=\w),? ?[-–—]+$")
ABANDONED_START = re.compile(r"^(?:[\w'’,]+ ){0,4}[\w'’,]+(?:--|—) (?=\w)")
ANSWER_WORD = re.compile(r"yes|yeah|no|not|never|nothing|maybe|ja|nein|nicht|nie|nichts", re.IGNORECASE)
MEANINGFUL_STOP_WORD = re.compile(rf"\b(?:{ANSWER_WORD.pattern}|if|wenn|kein\w*)\b|n['’]t", re.IGNORECASE)
OPENERS = {
    "en": r"(?:well|okay|oh|all? ?right|actually|like),|(?:so-)*so,|(?:so-)+so (?=\w)"
    r"|I mean(?=,| I\b)|so (?=I\b|you\b|it\b)|and\b,?",
    "de": r"(?:also|okay|nun|ach),|und\b,?",
}
# "th-the", "I-I" and "I wa- I was": a fragment that the next words repeat.
FALSE_START = re.compile(
    r"(?<![\w'’-])(?:([^\W\d_][\w'’]*(?: [\w'’]+){0,3})-{1,2} (?=\1)"
    r"|(?!so-so|uh-uh|mm-mm)([^\W\d_][\w'’]*(?: [\w'’]+){0,3})-(?=\2\b)|([^\W\d_])-(?=\3))",
    re.IGNORECASE,
)
REPETITION = re.compile(r"(?<![\w'’-])([^\W\d_][\w'’]*(?: [\w'’]+){0,3}), (?=\1(?![\w-]))", re.IGNORECASE)


def quote_span(index: int, utterance: Utterance, span: Span, *, cleanup_language: str | None = None) -> Quote:
    """Quote `span`, with an ellipsis at a split sentence. Without `cleanup_language`, verbatim."""
    prefix, text, suffix = _extract_text(utterance, span)
    return Quote(index, *span, prefix + remove_disfluencies(text, cleanup_language) + suffix)


def quote_sentences(session: Session, sentences: Sequence[Sentence], *, is_answer: bool) -> list[Quote]:
    """Return a quote for each fragment of `sentences`. Joined by spaces, their texts are continuous.

    A leading "Yeah," is kept only if `is_answer`, since without its question it says nothing.
    """
    quotes: list[Quote] = []
    for sentence in sentences:
        for position, (index, start, end) in enumerate(sentence.fragments):
            prefix, text, suffix = _extract_text(session.utterances[index], (start, end))
            is_first, is_last = position == 0, position == len(sentence.fragments) - 1
            text = text if is_first else LEADING_DASH.sub("", text)
            if is_first and not quotes and not is_answer:
                text = LEADING_ASSENT.sub(lambda match: match[1].upper(), text)
            text = remove_disfluencies(text, session.language, is_sentence_start=is_first)
            text, dash_count = TRAILING_DASH.subn("", text)
            suffix = " …" if dash_count else suffix
            quotes.append(Quote(index, start, end, prefix * is_first + text + suffix * is_last))
    return quotes


def _extract_text(utterance: Utterance, span: Span) -> tuple[str, str, str]:
    """Return the text of `span` between a prefix and a suffix, which mark a split sentence."""
    start, end = span
    before, text, after = (
        collapse_whitespace(part.translate(NESTED_QUOTATION_MARKS))
        for part in (
            utterance.text[max(0, start - 20) : start],
            utterance.text[start:end],
            utterance.text[end : end + 20],
        )
    )
    prefix = "… " if before and not SENTENCE_END.search(before) else ""
    suffix = " …" if after and not SENTENCE_END.search(text) else ""
    return prefix, text, suffix


def remove_disfluencies(text: str, language: str | None, *, is_sentence_start: bool = True) -> str:
    """Remove fillers and false starts. Return `text` if `language` is unsupported or no word would remain."""
    if language not in HESITATIONS:
        return text
    # The case-sensitive lookahead preserves acronyms such as "ER"; the lookbehind preserves "5 mm".
    # Only "um" may repeat with a hyphen: "uh-uh" and "mm-mm" mean no.
    sound = rf"(?i:(?:um-|ähm-)*(?:{HESITATIONS[language]}))"
    hesitation = rf"(?<![\w'’-])(?<!\d )(?![A-Z]{{2}}){sound}(?:(?=--)|(?![\w'’-]))"
    openers = f"|(?i:{OPENERS[language]})" if is_sentence_start else ""
    opener = re.compile(rf"^(?:[\s,]|[.-](?!\d)|{hesitation}{openers})+")
    cleaned = opener.sub("", NONVERBAL_SOUND.sub("", text))
    cleaned = opener.sub("", ABANDONED_START.sub(_remove_if_empty, cleaned))
    filler = rf"(?: ?{hesitation},?|(?:^|(?<=,)) ?(?i:{PARENTHETICALS[language]}),)"
    cleaned = re.sub(rf"(?:(?<![\w'’])([\w'’]+),)?{filler}+", _remove_filler, cleaned)
    cleaned = re.sub(r",? +(?=[,?!]|--|\.(?!\d))|,(?=,)|(?<= ) +", "", cleaned).strip()
    while (shortened := REPETITION.sub("", FALSE_START.sub("", cleaned))) != cleaned:
        cleaned = shortened
    cleaned = re.sub(PARTICLES[language], "", cleaned)
    cleaned = opener.sub("", re.sub(rf"(?:, (?:{TAGS[language]}))+(?=[.—–-]+$)", "", cleaned))
    if not re.search(r"\w", cleaned):
        return text
    is_capitalized = is_sentence_start and text[:1].isupper() and cleaned.split()[0].islower()
    return cleaned[0].upper() + cleaned[1:] if is_capitalized else cleaned


def _remove_filler(match: re.Match[str]) -> str:
    """Keep the comma before a filler if it may separate list items or a repetition."""
    word = match[1] or ""
    is_repeated = word and word.lower() in match.string[match.end() :].lower().split(maxsplit=3)[:3]
    keeps_comma = is_repeated or extract_terms(word) or ANSWER_WORD.fullmatch(word)
    return f"{word}, " if keeps_comma else f"{word} "


def _remove_if_empty(match: re.Match[str]) -> str:
    return match[0] if extract_terms(match[0]) or MEANINGFUL_STOP_WORD.search(match[0]) else ""


def shorten_quote(quote: Quote, max_word_count: int) -> Quote:
    """Replace the middle of `quote` with an ellipsis if it exceeds `max_word_count` (3 or more)."""
    words = quote.text.split()
    if len(words) <= max_word_count:
        return quote
    kept = [*words[: max_word_count // 2], "…", *words[-((max_word_count - 1) // 2) :]]
    return Quote(quote.utterance, quote.start, quote.end, " ".join(kept))
