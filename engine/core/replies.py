"""Classifies a short reply in English or German as assent or refusal."""

import re

FILLERS = r"(?:(?:um|uh|well|oh|so|and|i mean|i guess|ähm?|also|na ja|und)\W+)*"
_CONTRAST = re.compile(r"\b(?:but|aber)\b", re.IGNORECASE)
_ASSENT = re.compile(
    r"\b(?:yes|yeah|yep|ok|okay|sure|all ?right|fine|good|great|perfect|definitely|absolutely|deal|mm-hmm"
    r"|uh-huh|works|will do|i.ll|i (?:really )?(?:can|could|will|would|think so)|let.s"
    r"|ja|gut|gerne?|klar|genau|mhm|passt|geht|prima|einverstanden|abgemacht"
    r"|ordnung|(?:mach|versuch)e? ich)\b",
    re.IGNORECASE,
)
_NEGATED_ASSENT = re.compile(
    r"\b(?:no (?:problem|worries)|why not|don.t mind|can.t hurt|won.t forget"
    r"|kein problem|warum nicht|(?:kann|wird) nicht schaden|vergess\w* ich nicht)\b",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"\b(?:no|nope|nah|not|never|cannot|(?:ca|do|wo)nt|doubt|too much|another time|think about it"
    r"|nein|nee|nö|nichts?|nie|kein\w*|zu viel|andermal|überleg\w*)\b|n['’]t\b",
    re.IGNORECASE,
)
# In "Okay, I won't drink on weekdays", the negation is what the client agrees to.
_PROMISE = re.compile(
    rf"\W*{FILLERS}(?:yes|yeah|ok|okay|sure|all ?right|fine|ja|gut)\W+"
    r"(?:i won.t|i.ll|i will|no \w|dann (?!lieber|eher)|kein)",
    re.IGNORECASE,
)


def is_refusal(reply: str) -> bool:
    """True also for a deferral. The clause after a "but" decides."""
    clause = _NEGATED_ASSENT.sub("", _CONTRAST.split(reply)[-1])
    return bool(_REFUSAL.search(clause)) and not _PROMISE.match(clause)


def is_assent(reply: str) -> bool:
    return bool(_ASSENT.search(reply) or _NEGATED_ASSENT.search(reply)) and not is_refusal(reply)
