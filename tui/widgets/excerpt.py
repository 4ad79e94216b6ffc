"""Single-line excerpts of quotes, for lists."""

from textual.content import Content

from tui.widgets.wrapping import sanitize_inline


def format_excerpt(quote: str, phrase: str, max_chars: int) -> Content:
    """Return `quote` with `phrase` underlined. Truncate its start to keep `phrase` within `max_chars`."""
    quote, phrase = sanitize_inline(quote), sanitize_inline(phrase)
    phrase_start = max(quote.find(phrase), 0)
    overflow = min(phrase_start + len(phrase) + 2 - max_chars, phrase_start - max_chars // 3)
    if len(quote) > max_chars and overflow > 0:
        cut_index = quote.find(" ", overflow + 1, phrase_start) + 1 or phrase_start
        quote, phrase_start = f"… {quote[cut_index:]}", phrase_start - cut_index + 2
    return (
        Content(quote).stylize("underline", phrase_start, phrase_start + len(phrase))
        if phrase in quote
        else Content(quote)
    )
