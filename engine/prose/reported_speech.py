"""Converts an English sentence to reported speech by rule, with singular "they"."""

import re

from engine.prose.passages import SourcePassage, SpeakerRole

OPENER = re.compile(r"^(?:(?:But|So|Just),? (?=I\b|you\b|it\b|then\b)|To be honest, )")
EXPANSIONS = {
    r"\bcan't\b": "cannot",
    r"\b(do|does|did|is|are|was|were|have|has|had|would|could|should)n't\b": r"\1 not",
    r"'m\b": " am",
    r"'re\b": " are",
    r"'ve\b": " have",
    r"'ll\b": " will",
    r"\bwanna\b": "want to",
    r"\bgonna\b": "going to",
    r"\bgotta\b": "got to",
    r"'cause\b": "because",
}
# One sentence that begins with a subject or an adverbial, and has no quotation, dash or ellipsis.
STATEMENT = re.compile(
    r"(?i:I|you|s?he|it|that|this|there|the|my|your|mom|mum|dad|everything|one|(?:when|if|since)(?=.*, )"
    r"|in|for|at|after|before|then|sometimes|\w+ly)\b(?:[\w ,%$€£]|(?<=\w)['.-](?=\w))+\."
)
FINITE_CLAUSE = re.compile(r"\b(?:I|you|s?he|is|are|was|were|has|have|\w+'s)\b", re.IGNORECASE)
SELF_REPAIR = re.compile(r"\b(?:I|you)(?: am| are| have)?(?: just| really)?, (?:I|you)\b|\b(\w+)-\1")
# Pronouns that would be indistinguishable from the speaker's, or from the listener's.
AMBIGUOUS_PRONOUNS: dict[SpeakerRole, re.Pattern[str]] = {
    "patient": re.compile(r"\b(?:you\w*|we|us|our\w*|they|them\w*|their\w*)\b", re.IGNORECASE),
    "therapist": re.compile(r"\b(?:I|me|my\w*|mine|we|us|our\w*|they|them\w*|their\w*)\b", re.IGNORECASE),
}
SUBSTITUTIONS = {
    r"\bI((?: \w+ly| just| still| never)?) am\b": r"they\1 are",
    r"\bI((?: \w+ly| just| still| never)?) was\b": r"they\1 were",
    r"\bI\b": "they",
    r"(^|, |\b(?:that|if|when|and|but|so|because|like|then|as|what|how|while|where|now) )you\b": r"\1they",
    r"\byou(?= (?:are|were|have|had|will|would|do|did|can|could)\b)": "they",
    r"\b(to|for|with|about|of|at|on|from|(?:help|make|put|keep|give)s?) you\b": r"\1 them",
    r"\bme\b": "them",
    r"\b(?:my|your)\b": "their",
    r"\b(?:mine|yours)\b": "theirs",
    r"\b(?:my|your)self\b": "themselves",
}
UNCONVERTED_WORD = re.compile(r"\b(?:you|(?<!\d )am)\b")


def convert_to_reported_speech(passage: SourcePassage) -> str | None:
    """Return None for a question, a fragment, several sentences or turns, and an ambiguous pronoun."""
    if passage.language != "en" or len(passage.turns) > 1:
        return None
    text = _apply_substitutions(EXPANSIONS, OPENER.sub("", passage.text.replace("’", "'")))
    is_complete = STATEMENT.fullmatch(text) and FINITE_CLAUSE.search(text) and not SELF_REPAIR.search(text)
    if not is_complete or AMBIGUOUS_PRONOUNS[passage.role].search(text):
        return None
    text = re.sub(r"^(?!I\b)\w", lambda match: match[0].lower(), text)
    converted = _apply_substitutions(SUBSTITUTIONS, text)
    if UNCONVERTED_WORD.search(converted):
        return None
    if passage.role == "patient":
        return f"The client said that {converted}"
    return f"The therapist {'said' if converted == text else 'told the client'} that {converted}"


def _apply_substitutions(substitutions: dict[str, str], text: str) -> str:
    for pattern, replacement in substitutions.items():
        text = re.sub(pattern, replacement, text)
    return text
