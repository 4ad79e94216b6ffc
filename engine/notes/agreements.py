"""Checks a predicted plan sentence against its wording, its position and the client's reply."""

import re

from engine.core.replies import FILLERS, is_assent, is_refusal
from engine.notes.excerpts import Exchange

MAX_REMAINING_SHARE = 0.6  # of the session's words; an earlier sentence needs a date or names homework
DATE_OR_HOMEWORK = re.compile(
    r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|tomorrow|tonight|(?:this|next) (?:week|session)"
    r"|homework|in (?:\w+ ){1,3}(?:weeks|months)|the (?:\w+-)?(?:\w+th|first|second|third)(?=[.,?]| at\b)"
    r"|(?:mon|diens|donners|frei|sams|sonn)tag|mittwoch|morgen|(?:diese|nächste)n? (?:woche|mal)"
    r"|hausaufgabe)",
    re.IGNORECASE,
)
PREAMBLE_OR_REFLECTION = re.compile(
    r"\b(?:if|can|could|may) i (?:\w+ )?(?:share|tell|told|explain|ask you)"
    r"|\b(?:talk|discuss)\w* (?:\w+ )?today"
    r"|\b(?:sounds?|sounding|seems?) (?:like|as)\b|\bi.d be (?:interested|curious)"
    r"|\bif (?:there.s \w+ )?you ever\b"
    r"|\bthanks? (?:you |again )*for\b|\bdanke,? (?:dass|für)\b"
    rf"|^\W*{FILLERS}you['’]ve (?:\w+ed|come|been)\b"
    r"|\b(?:darf|wenn) ich (?:\w+ ){1,6}(?:erklären?|erzählen?|fragen stellen)|\bklingt,? (?:so|als|nach)\b"
    r"|\bwir (?:\w+ ){0,2}(?:gleich|jetzt|mal) (?:durch|aus)\b",
    re.IGNORECASE,
)
# German needs no such marker, since its present tense also expresses the future.
ENGLISH_FUTURE = re.compile(
    r"\w['’](?:ll|d)\b|\b(?:will|won.t|going to|gonna|shall|should|let.?s|can|could|would|ill|want you"
    r"|need (?:you )?to|(?:how|what|think) (?:about|if)|wanna|why don.t|see you"
    r"|agree\w*|plan|goal|task|next time|today"
    r"|(?:i|we|you)(?:['’](?:m|re)| am| are) (?:\w+ )?\w+ing)\b",
    re.IGNORECASE,
)
ENGLISH_SUBJECT = re.compile(
    rf"\W*{FILLERS}(?:(?:then|yeah|okay|but|of course|you know)\W+)*"
    r"(?:i|we|you|he|she|it|they|there|that|this|which|the|an?|your|my|with|what|working)\b",
    re.IGNORECASE,
)
TENTATIVE = re.compile(
    r"\b(?:could|might|maybe|perhaps|if you(?:['’](?:d|re))? (?:like|want|willing)"
    r"|könnten?|könntest|vielleicht)\b",
    re.IGNORECASE,
)
HYPOTHETICAL = re.compile(
    r"\b(?:would|i.d be|don.t know|würde? ich|ich würde?|keine ahnung)\b", re.IGNORECASE
)


def is_agreed(exchange: Exchange, language: str | None, *, requires_assent: bool) -> bool:
    """The therapist's question or suggestion always requires assent, and no sentence may be refused."""
    sentence, reply, remaining_share = exchange
    text = sentence.text
    has_date = bool(DATE_OR_HOMEWORK.search(text))
    if PREAMBLE_OR_REFLECTION.search(text) or (remaining_share > MAX_REMAINING_SHARE and not has_date):
        return False
    is_imperative = not sentence.is_client and not ENGLISH_SUBJECT.match(text)
    if language == "en" and not (has_date or is_imperative or ENGLISH_FUTURE.search(text)):
        return False
    if sentence.is_client:
        return not (TENTATIVE.search(text) or HYPOTHETICAL.search(text))
    if requires_assent or sentence.is_question or TENTATIVE.search(text):
        return reply is not None and is_assent(reply.text)
    return reply is None or not is_refusal(reply.text)
