"""Translation of user-visible text with gettext, and locale-specific dates and numbers.

A process is in English until `set_language` is called, which only the app does. The command line, the Python
API and the worker therefore stay in English. `use_language` overrides the language for one block.

Mark each sentence as one string literal with named fields. Never pass an f-string, join fragments, store a
translated string, or branch on one::

    from localization import N_, NP_, _, ngettext, pgettext

    _("Nothing is due.")
    _("Press {key} to quit.", key=key_label)
    ngettext("{count:,} session", "{count:,} sessions", len(sessions))  # supplies the field `count`
    pgettext("verb", "Record")  # a context separates two meanings of one English string

A message is a format string only if it has fields. Numbers in fields get the language's separators
(`{size:,.1f}`, `{share:.0%}`); a `date` or `datetime` in a field gets its date format. Outside a message, use
`format_number`, `format_date` and `format_datetime`.

Module and class bodies run before the language is set. Mark a constant with `N_`, or `NP_` with a context. It
equals its English text, and is translated by `_` where it is shown, or when it is the value of a field::

    STATE_NAMES = {"open": N_("unread"), "accepted": NP_("risk finding", "confirmed")}
    _(STATE_NAMES[state])

In `tui`, `N_` is enough for a binding's description and tooltip, a column heading, and a screen's `TITLE`. A
module that imports `_` must not bind that name: write `for _key, value in ...`.

Outside `tui`, a message is deferred with its fields, so that it stays English for scripts, can be stored, and
is translated when the app shows it. The first argument of `UserMessage`, `UserError`, its subclasses and
`ModelError` needs no marker. `NN_` is the deferred `ngettext`::

    raise UserError("{name} is empty. Copy it again.", name=path.name)
    UserMessage("Left out: {rows}.", rows=NN_("{count} row", "{count} rows", len(rows)))

There are two catalogs in `catalogs/`: `tui` for that package, and `engine` for `engine`, `models` and
`audit`. A lookup searches both. `python -m scripts.translations [CATALOG]` extracts the messages, updates and
compiles the catalogs, and lists what is untranslated. The header of `tui.po` holds the glossary.
"""

from localization.formats import format_date, format_datetime, format_number
from localization.languages import LOCALES, detect_system_language, get_language, set_language, use_language
from localization.translation import N_, NN_, NP_, DeferredMessage, _, ngettext, pgettext, translate_deferred

__all__ = [
    "LOCALES",
    "NN_",
    "NP_",
    "N_",
    "DeferredMessage",
    "_",
    "detect_system_language",
    "format_date",
    "format_datetime",
    "format_number",
    "get_language",
    "ngettext",
    "pgettext",
    "set_language",
    "translate_deferred",
    "use_language",
]
