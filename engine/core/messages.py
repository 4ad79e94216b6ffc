"""The text of errors and notices, in parts that each interface can translate and format for itself."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import msgspec
from msgspec import Struct

from engine.core.remedies import COMMAND_LINE_REMEDIES, Remedy
from engine.core.sanitization import sanitize_text
from localization import DeferredMessage, _


class RecordId(str):
    """A message field that is the id of a session or client. The app shows its label."""


class Timestamp(str):
    """A message field that is a time in ISO 8601. The app shows it in the local time zone."""


class UserMessage(DeferredMessage):
    """A cause and an optional remedy. Its string value is the English wording for the command line.

    `fields` also fill the remedy's placeholders. To embed a message, pass it as a field.
    """

    remedy: Remedy | None

    def __new__(cls, template: str, remedy: Remedy | None = None, /, **fields: object) -> Self:
        cause = DeferredMessage(template, fields)
        remedy_text = COMMAND_LINE_REMEDIES[remedy].format_map(cause.fields) if remedy else ""
        message = str.__new__(cls, _join_parts(cause, remedy_text))
        message.template, message.fields, message.remedy = cause.template, cause.fields, remedy
        return message

    def localize(self) -> str:
        return self.render(COMMAND_LINE_REMEDIES, lambda text: text)

    def render(self, remedy_texts: Mapping[Remedy, str], format_field: Callable[[str], str]) -> str:
        """Return the text in the current language, with an interface's `remedy_texts` and `format_field`."""
        fields = _map_text_fields(self, format_field)
        remedy_text = _(remedy_texts[self.remedy], **fields) if self.remedy else ""
        return _join_parts(_(self.template, **fields), remedy_text)

    def sanitize(self) -> "UserMessage":
        """Return a copy without control characters."""
        return UserMessage(
            sanitize_text(self.template), self.remedy, **_map_text_fields(self, _sanitize_field)
        )


def get_remedy(message: str) -> Remedy | None:
    return message.remedy if isinstance(message, UserMessage) else None


def join_messages(messages: Iterable[str], separator: str) -> str:
    """Like `str.join`, but the result keeps `messages` as fields. `separator` must contain no braces."""
    fields = {f"part{index}": message for index, message in enumerate(messages)}
    template = separator.join(f"{{{name}}}" for name in fields)
    return UserMessage(template, **fields)


def _join_parts(cause: str, remedy_text: str) -> str:
    return f"{cause} {remedy_text}" if remedy_text else cause


def _map_text_fields(message: DeferredMessage, convert: Callable[[str], str]) -> dict[str, object]:
    return {
        name: convert(value) if isinstance(value, str) else value for name, value in message.fields.items()
    }


def _sanitize_field(text: str) -> str:
    match text:
        case UserMessage():
            return text.sanitize()
        case DeferredMessage():
            fields = _map_text_fields(text, _sanitize_field)
            return DeferredMessage(sanitize_text(text.template), fields, text.plural, text.context)
    return type(text)(sanitize_text(text))


class _MessagePayload(Struct, omit_defaults=True):
    """A message in the vault or between processes. It names no language."""

    template: str
    fields: "dict[str, str | int | float | _MessagePayload]" = {}
    remedy: Remedy | None = None
    plural: str | None = None
    context: str | None = None

    def to_message(self) -> DeferredMessage:
        fields = {
            name: value.to_message() if isinstance(value, _MessagePayload) else value
            for name, value in self.fields.items()
        }
        if self.plural or self.context:
            return DeferredMessage(self.template, fields, self.plural, self.context)
        return UserMessage(self.template, self.remedy, **fields)


def encode_message(value: object) -> object:
    """The msgspec `enc_hook` that preserves a message's parts. For its English text, use `enc_hook=str`."""
    if isinstance(value, DeferredMessage):
        fields: dict[str, Any] = value.fields
        return _MessagePayload(value.template, fields, get_remedy(value), value.plural, value.context)
    if isinstance(value, str):
        return str(value)
    raise NotImplementedError(f"Cannot encode {type(value).__name__}")


def decode_message(_value_type: type, value: object) -> DeferredMessage:
    """The msgspec `dec_hook` for `encode_message`. Earlier releases stored only the English text."""
    return (
        UserMessage(value) if isinstance(value, str) else msgspec.convert(value, _MessagePayload).to_message()
    )
