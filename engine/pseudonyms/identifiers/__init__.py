"""Finds the identifiers other than names: dates, addresses, phone numbers, codes and spelled words.

`numerals` first writes number words as digits, and all patterns match that text. To add a form, add a `Rule`
to `dates`, `english_addresses`, `german_addresses` or `codes`. `sequences` classifies the remaining numbers.
"""

from engine.pseudonyms.identifiers.search import find_identifier_spans, find_suspected_spans

__all__ = ["find_identifier_spans", "find_suspected_spans"]
