"""Greedy text completion with CTranslate2."""

from pathlib import Path
from typing import Any

import ctranslate2
import msgspec
from tokenizers import Tokenizer

from models.prose import CHAT_FORMAT_FILE, ChatFormat


class LanguageModel:
    def __init__(
        self, directory: Path, device: str = "cpu", device_index: int = 0, thread_count: int = 0
    ) -> None:
        self._format = msgspec.json.decode((directory / CHAT_FORMAT_FILE).read_bytes(), type=ChatFormat)
        self._tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
        self._generator = ctranslate2.Generator(
            str(directory), device, device_index=device_index, compute_type="int8", intra_threads=thread_count
        )

    def complete_line(self, instruction: str, examples: str, prompt: str, max_token_count: int) -> str:
        """Return the rest of the last line of `prompt`, cut off after `max_token_count` tokens.

        The model's reply to `instruction` begins with `examples`, which are computed once, and `prompt`.
        There is no batching: CTranslate2 reads the part of a prompt beyond the shortest one token by token.
        """
        # CTranslate2's thread releases the callback, and would abort if that destroyed the generator.
        tokenizer, token_ids = self._tokenizer, list[int]()

        def is_finished(step: Any) -> bool:
            token_ids.append(step.token_id)
            return "\n" in tokenizer.decode(token_ids)

        self._generator.generate_batch(
            [self._tokenize(prompt, is_data=True)],
            static_prompt=self._tokenize(self._format.prefix + instruction + self._format.suffix + examples),
            include_prompt_in_result=False,
            max_length=max_token_count,
            callback=is_finished,
        )
        return tokenizer.decode(token_ids).partition("\n")[0]

    def _tokenize(self, text: str, *, is_data: bool = False) -> list[str]:
        """With `is_data`, the spelling of a control token is tokenized as ordinary text."""
        self._tokenizer.encode_special_tokens = is_data
        tokens: list[str] = self._tokenizer.encode(text, add_special_tokens=False).tokens
        return tokens
