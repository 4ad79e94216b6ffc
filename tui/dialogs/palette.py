"""The command palette, with Textual's own strings translated."""

from rich.align import Align
from rich.text import Text
from textual.command import CommandList, CommandPalette
from textual.widgets.option_list import Option

from localization import _


class TranslatedCommandPalette(CommandPalette):
    def __init__(self) -> None:
        super().__init__(placeholder=_("Search for commands…"))

    def _start_no_matches_countdown(self, search_value: str) -> None:
        """Replace the base method, whose message is a literal."""

        def show_no_matches() -> None:
            if search_value:
                prompt = Align.center(Text(_("No matches found"), style="not bold"))
                self.query_one(CommandList).add_option(Option(prompt, id=self._NO_MATCHES, disabled=True))
            self._list_visible = bool(search_value)

        self._stop_no_matches_countdown()
        self._no_matches_timer = self.set_timer(self._NO_MATCHES_COUNTDOWN, show_no_matches)
