"""Case and accent folding for search. The search index stores its output."""

import re
import unicodedata

_WORD = re.compile(r"[^\W_]+")
_ACCENTS = re.compile("[\u0300-\u036f\u00ad]")
_UNDECOMPOSED = (("ø", "o"), ("ł", "l"), ("đ", "d"), ("ı", "i"), ("æ", "ae"), ("œ", "oe"))


def fold_words(text: str) -> list[str]:
    """Return the words of `text` in lower case and without accents."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
        for letter, replacement in _UNDECOMPOSED:
            text = text.replace(letter, replacement)
    return _WORD.findall(text.lower())
