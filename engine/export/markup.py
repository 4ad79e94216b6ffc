"""XML escaping."""

from html import escape

from engine.core.sanitization import mask_unsafe_characters

XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'


def escape_xml(text: str) -> str:
    """Escape `text` for element content and attributes, replacing the control characters that XML forbids."""
    return escape(mask_unsafe_characters(text))
