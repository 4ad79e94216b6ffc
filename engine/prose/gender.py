"""Replaces the grammatical masculine of a German sentence, since the speakers' genders are unknown."""

import re

ROLE_NOUN = re.compile(r"\b(?:[Dd]e[mnrs] )?(Klient|Therapeut)(?:en)?\b")
# "sein" is a verb at the end of a clause, after "zu", and before an auxiliary or a conjunction.
PRONOUN = re.compile(
    r"\b(?:[Ee]r|ih[mn]|[Ss]eine[mnrs]?"
    r"|(?<!zu )sein(?= (?!(?:und|oder|zu|w[eioüä]\w+|k[aoö]nn\w*|m[uüö]\w+|soll\w*)\b)))\b"
)
FEMININE_PRONOUNS = {"er": "sie", "ihn": "sie", "ihm": "ihr"}


def neutralize_gender(sentence: str) -> str:
    """`sentence` has passed the check, so its masculine pronouns all refer to the speakers."""
    sentence = ROLE_NOUN.sub(r"\1:in", sentence)
    return PRONOUN.sub(_add_feminine_form, sentence)


def _add_feminine_form(match: re.Match[str]) -> str:
    pronoun = match[0].lower()
    return f"{match[0]}/{FEMININE_PRONOUNS.get(pronoun) or pronoun.replace('sein', 'ihr')}"
