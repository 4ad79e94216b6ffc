"""Shows and plays the turns that a statement cites."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from engine.core.passages import get_playback_start
from engine.core.session import Utterance
from engine.core.speaker_names import collect_speakers, format_speaker_name
from engine.notes.anchors import Passage
from engine.services.playback import open_audio
from localization import _
from tui.screens.detail import SessionDetailScreen
from tui.widgets.tags import ROLE_STYLES
from tui.widgets.wrapping import sanitize_inline

if TYPE_CHECKING:
    from engine.audio.playback import Player

CONTEXT_CHARS = 120  # before the first cited word, so that the word is visible without scrolling
POLL_INTERVAL_SECONDS = 0.08
PADDING_SECONDS = 0.2  # word timestamps are imprecise
MAX_GAP_SECONDS = 10.0  # passages that are closer play without a cut


class PassagePanel(VerticalScroll, can_focus=False):
    DEFAULT_CSS = "PassagePanel { height: 45%; max-height: 9; display: none; }"

    def __init__(self) -> None:
        self._body = Static()
        super().__init__(self._body, classes="panel")
        self.border_title = _("What was said")

    def show_message(self, message: str) -> None:
        self._body.update(Content.styled(message, "italic $muted"))

    def show_passages(self, utterances: Sequence[Utterance], passages: Sequence[Passage]) -> None:
        """Show the cited turns between their neighbors, with `passages` emphasized."""
        cited = sorted({passage.utterance for passage in passages})
        lines, speakers = [], collect_speakers(utterances)
        for index in sorted({i + step for i in cited for step in (-1, 0, 1)} & set(range(len(utterances)))):
            utterance = utterances[index]
            spans = sorted((p.start, p.end) for p in passages if p.utterance == index)
            text = Content.styled(sanitize_inline(utterance.text), "$muted")
            for span in spans:
                text = text.stylize("bold $foreground", *span)
            if index <= cited[0] and (cut := (spans[0][0] if spans else len(text)) - CONTEXT_CHARS) > 0:
                text = "… " + text[text.plain.rfind(" ", 0, cut) + 1 :]
            name = format_speaker_name(utterance, speakers)
            speaker = f"{name}{'?' * utterance.is_role_uncertain}: "
            lines.append(Content.assemble((speaker, ROLE_STYLES[utterance.role]), text))
        self._body.update(Content("\n").join(lines))
        self.scroll_home(animate=False)


def list_time_ranges(
    utterances: Sequence[Utterance], passages: Sequence[Passage]
) -> list[tuple[float, float]]:
    """Return the start and end in seconds of `passages`, merged where they are close."""
    ranges: list[tuple[float, float]] = []
    for index, first, last in sorted(passages):
        utterance = utterances[index]
        start = max(0.0, get_playback_start(utterances, index, first) - PADDING_SECONDS)
        end = max((word.end for word in utterance.words if word.first < last), default=utterance.end)
        if end is None:
            end = next((u.start for u in utterances[index + 1 :] if u.start is not None), float("inf"))
        if ranges and start - ranges[-1][1] < MAX_GAP_SECONDS:
            start = ranges.pop()[0]
        ranges.append((start, end + PADDING_SECONDS))
    return ranges


class PassagePlayer:
    def __init__(self, screen: SessionDetailScreen, on_change: Callable[[], None]) -> None:
        self._screen, self._on_change = screen, on_change
        self._player: Player | None = None
        self._ranges: list[tuple[float, float]] = []
        self._timer = screen.set_interval(POLL_INTERVAL_SECONDS, self._poll_position, pause=True)

    @property
    def is_playing(self) -> bool:
        return self._player is not None

    def play_ranges(self, ranges: list[tuple[float, float]]) -> None:
        self._audio, self._ranges = open_audio(self._screen.vault, self._screen.session_id), ranges
        self._start_player()

    def stop(self) -> None:
        if self._player:
            self._player.stop()
            self._player = None
            self._timer.pause()
            self._on_change()

    def _start_player(self) -> None:
        from engine.audio.playback import Player  # lazy: it imports numpy, which only playback needs

        self._player = Player(self._audio, self._ranges[0][0])
        self._timer.resume()
        self._on_change()

    def _poll_position(self) -> None:
        if not self._player:
            return
        self._screen.shell.record_activity()
        try:
            is_finished = self._player.finished
            if self._player.get_position() >= self._ranges[0][1] or is_finished:
                self.stop()
                self._ranges.pop(0)
                if self._ranges:
                    self._start_player()
        except Exception as error:
            self.stop()
            self._screen.show_error(error)
