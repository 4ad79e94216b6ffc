"""Looks messages up in the compiled catalogs and fills their fields."""

import datetime
import gettext
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Self, cast

from localization.formats import format_date, format_datetime, format_number
from localization.languages import SOURCE_LANGUAGE, get_language

CATALOG_DIRECTORY = Path(__file__).with_name("catalogs")
DOMAINS = ("tui", "engine")


class DeferredMessage(str):
    """English text that keeps its template and fields, to be translated when it is shown.

    String operations return a plain `str`. A field that is no string or number is converted to a string.
    """

    template: str
    fields: dict[str, object]
    plural: str | None = None  # the template unless the field `count` is 1
    context: str | None = None

    def __new__(
        cls,
        template: str,
        fields: Mapping[str, object] | None = None,
        plural: str | None = None,
        context: str | None = None,
    ) -> Self:
        values: dict[str, object] = {
            name: value if isinstance(value, str | int | float) else str(value)
            for name, value in (fields or {}).items()
        }
        form = plural if plural and values["count"] != 1 else template
        message = super().__new__(cls, form.format_map(values) if values else form)
        message.template, message.fields = str(template), values
        message.plural, message.context = plural, context
        return message

    def localize(self) -> str:
        """Return the text in the current language."""
        if self.plural:
            return ngettext(self.template, self.plural, cast(int, self.fields["count"]), **self.fields)
        if self.context:
            return pgettext(self.context, self.template, **self.fields)
        return _(self.template, **self.fields)


def N_(message: str, /, **fields: object) -> str:
    """Mark a message for extraction without translating it."""
    return DeferredMessage(message, fields)


def NP_(context: str, message: str, /) -> str:
    """Like `N_`, with a context."""
    return DeferredMessage(message, context=context)


def NN_(singular: str, plural: str, count: int, /, **fields: object) -> str:
    """Like `N_`, with the plural forms of `ngettext`."""
    return DeferredMessage(singular, {"count": count, **fields}, plural)


def _(message: str, /, **fields: object) -> str:
    """Translate a literal or a deferred message, and fill its `fields`."""
    if isinstance(message, DeferredMessage) and not fields:
        return message.localize()
    if isinstance(message, DeferredMessage) and message.context:
        return pgettext(message.context, message, **fields)
    # The catalog's entry for the empty string is its header.
    return message and _fill_fields(_load_translations(get_language()).gettext(message), fields)


def pgettext(context: str, message: str, /, **fields: object) -> str:
    return _fill_fields(_load_translations(get_language()).pgettext(context, message), fields)


def ngettext(singular: str, plural: str, count: int, /, **fields: object) -> str:
    """Translate the form for `count`, which is also available as the field `count`."""
    template = _load_translations(get_language()).ngettext(singular, plural, count)
    return _fill_fields(template, {"count": count, **fields})


def translate_deferred(text: str) -> str:
    """Translate `text` only if it is a deferred message. Use it where `text` can also be a user's."""
    return _(text) if isinstance(text, DeferredMessage) else text


class _LocalizedFormatter(Formatter):
    def format_field(self, value: object, format_spec: str) -> str:
        match value:
            case int() | float():
                return format_number(value, format_spec)
            case datetime.datetime() if not format_spec:
                return format_datetime(value)
            case datetime.date() if not format_spec:
                return format_date(value)
            case DeferredMessage():
                value = _(value)
        return format(value, format_spec)


def _fill_fields(template: str, fields: dict[str, object]) -> str:
    return _LocalizedFormatter().vformat(template, (), fields) if fields else str(template)


@cache
def _load_translations(language: str) -> gettext.NullTranslations:
    translations = gettext.NullTranslations()
    if language != SOURCE_LANGUAGE:
        for domain in DOMAINS:
            translations.add_fallback(gettext.translation(domain, CATALOG_DIRECTORY, [language]))
    return translations
