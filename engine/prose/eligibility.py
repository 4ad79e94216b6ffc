"""Decides which text the language model must neither read nor write."""

import re

from engine.prose.passages import SourcePassage
from engine.prose.vocabulary import VOCABULARIES
from models.entities.lexicons import get_generic_name

MIN_PASSAGE_WORDS = 4
MAX_PASSAGE_WORDS = 70


def can_rewrite(passage: SourcePassage) -> bool:
    """Return False for a fragment, an overlong passage, one with a gap, and one on a drug or risk."""
    return (
        MIN_PASSAGE_WORDS <= passage.word_count <= MAX_PASSAGE_WORDS
        and "[" not in passage.text  # such as "[inaudible]"
        and any(turn.role == passage.role for turn in passage.turns)
        and not mentions_drug_or_risk(passage.text, passage.language)
    )


def mentions_drug_or_risk(text: str, language: str) -> bool:
    text = text.casefold()
    return bool(VOCABULARIES[language].risk_pattern.search(text)) or any(
        get_generic_name(word, language) for word in re.findall(r"\w+", text)
    )
