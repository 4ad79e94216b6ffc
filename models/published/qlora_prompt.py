"""The speaker-identification prompt of ChrisLalk/mistral-7b-therapy-speaker-id, verbatim."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, field
from tokenizers import Tokenizer

from models.errors import ModelError

PROMPT_TEMPLATE = """Du bist eine sehr intelligente Psychiaterin.
Untersuche den Verlauf einer Therapiesitzung. Bitte ordne die folgende AUSSAGE im
Psychotherapietranskript dem Sprecher zu. Spricht der Therapeut (T) oder der Patient (P)?
Du erhaeltst den KONTEXT der AUSSAGE unten. Die AUSSAGE wird innerhalb des KONTEXTES
markiert ("--").

## AUSSAGE: {utterance}

## KONTEXT:
{context}
"""
MAX_CHARS_PER_TOKEN = 8  # more than any tokenizer averages on speech


class PromptConfig(Struct, frozen=True, kw_only=True):
    """The content of recipe.json. The defaults apply to the published adapter, which has no such file."""

    version: Literal[1] = 1
    context: int = 8  # utterances on each side
    max_tokens: int = field(default=2048, name="most_tokens")
    metrics: dict[str, float] = field(default_factory=dict, name="figures")


def format_prompt(before: str, utterance: str, after: str) -> str:
    return PROMPT_TEMPLATE.format(utterance=utterance, context=f"{before} -- {utterance} -- {after}".strip())


class PromptBuilder:
    def __init__(self, tokenizer: Tokenizer, config: PromptConfig) -> None:
        self.tokenizer, self.config = tokenizer, config

    def build_prompts(self, texts: Sequence[str], index: int) -> list[list[int]]:
        """Return the token ids of the prompts for `texts[index]`: several if it exceeds `max_tokens`."""
        context_size = self.config.context
        before, after = (
            texts[max(index - context_size, 0) : index],
            texts[index + 1 : index + 1 + context_size],
        )
        return self._fit_prompts(" ".join(before), texts[index], " ".join(after))

    def _fit_prompts(self, before: str, utterance: str, after: str) -> list[list[int]]:
        max_chars = self.config.max_tokens * MAX_CHARS_PER_TOKEN
        if len(utterance) <= max_chars and self._encode_prompt("", utterance, ""):
            context_chars = min(max(len(before), len(after)), max_chars)
            while not (
                ids := self._encode_prompt(
                    before[max(len(before) - context_chars, 0) :], utterance, after[:context_chars]
                )
            ):
                context_chars = context_chars * 2 // 3
            return [ids]
        if len(utterance) < 2:
            raise ModelError(
                "The prompt template exceeds {max_tokens} tokens. Raise the limit.",
                max_tokens=self.config.max_tokens,
            )
        middle = len(utterance) // 2
        split_index = max(utterance.rfind(" ", middle // 2, middle + 1), 0) or middle
        first, second = utterance[:split_index], utterance[split_index:].lstrip()
        return self._fit_prompts(before, first, f"{second} {after}") + self._fit_prompts(
            f"{before} {first}", second, after
        )

    def _encode_prompt(self, before: str, utterance: str, after: str) -> list[int]:
        """Return the prompt's token ids, or an empty list if it exceeds `max_tokens`."""
        ids: list[int] = self.tokenizer.encode(format_prompt(before, utterance, after)).ids
        return ids if len(ids) <= self.config.max_tokens else []
