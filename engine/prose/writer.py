"""Generates a sentence for a passage, and keeps it if it passes the check."""

import re
from typing import Protocol

from engine.prose.check import check_sentence
from engine.prose.gender import neutralize_gender
from engine.prose.passages import SourcePassage
from engine.prose.prompts import PROMPTS
from engine.prose.reported_speech import convert_to_reported_speech
from engine.prose.vocabulary import VOCABULARIES

MAX_SENTENCE_TOKENS = 50  # bounds the time of a job
JUDGMENTAL_VERB = re.compile(r"(?<=^The client )(?:admitted|claimed|confessed)(?: to)?\b")


class LineCompleter(Protocol):
    def complete_line(self, instruction: str, examples: str, prompt: str, max_token_count: int) -> str: ...


def write_sentence(model: LineCompleter, passage: SourcePassage) -> str | None:
    """Return the longest complete beginning of the model's sentence that passes the check.

    If none does, return `passage` in reported speech where that is unambiguous.
    """
    prompt = PROMPTS[passage.language]
    predicate = model.complete_line(
        prompt.instruction, prompt.examples, prompt.format_passage(passage), MAX_SENTENCE_TOKENS
    )
    text = JUDGMENTAL_VERB.sub("reported", prompt.subjects[passage.role] + predicate.rstrip())
    supplements = reversed(list(VOCABULARIES[passage.language].supplement_pattern.finditer(text)))
    for variant in [text, *(f"{text[: match.start()]}." for match in supplements)]:
        if not check_sentence(variant, passage):
            return neutralize_gender(variant) if passage.language == "de" else variant
    return convert_to_reported_speech(passage)
