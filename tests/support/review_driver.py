"""Helpers that inspect and click the review screen through Textual's pilot."""

from rich.cells import cell_len

from tests.support.app_driver import get_screen_text


def get_selected_text(pilot):
    cursor = pilot.app.screen.cursor
    return cursor.utterance.text[slice(*cursor.selection.span)]


def get_styled_text(pilot, attribute):
    """Return the text of the rendered segments whose style has `attribute`, such as `underline`."""
    strips = pilot.app.screen._compositor.render_strips()
    return [segment.text for strip in strips for segment in strip if getattr(segment.style, attribute, None)]


async def click_text(pilot, text):
    y, line = next((y, line) for y, line in enumerate(get_screen_text(pilot).splitlines()) if text in line)
    await pilot.click(offset=(cell_len(line[: line.index(text)]), y))
