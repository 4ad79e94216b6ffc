"""Review playback. The current word is highlighted, and the cursor tracks it until the user moves it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.core.formatting import format_timestamp
from engine.core.passages import find_utterance_at_time, get_offset_at_time, get_playback_start
from engine.core.words import find_nearest_word
from engine.review.navigation import TextSelection
from engine.services.playback import open_audio
from localization import _
from tui.screens.review.base import BaseReviewScreen

if TYPE_CHECKING:
    from engine.audio.playback import Player

PLAYBACK_SPEEDS = (0.5, 0.75, 1.0, 1.25, 1.5, 2.0)
POLL_INTERVAL_SECONDS = 0.08
PRE_ROLL_SECONDS = 0.15  # word timestamps are imprecise


class PlaybackController:
    def __init__(self, screen: BaseReviewScreen) -> None:
        self.screen, self.review = screen, screen.review
        self.speed = 1.0
        self.is_cursor_tracking = False
        self._player: Player | None = None
        self._position_seconds = 0.0
        self._paused_selection: TextSelection | None = None
        self._timer = screen.set_interval(POLL_INTERVAL_SECONDS, self._poll_position, pause=True)

    @property
    def status_text(self) -> str:
        if self._player:
            return _(
                "▶ {time} at {speed:g}×", time=format_timestamp(self._position_seconds), speed=self.speed
            )
        return "" if self.speed == 1 else _("speed {speed:g}×", speed=self.speed)

    def toggle_playback(self) -> None:
        cursor = self.review.cursor
        if self._player:
            self.stop()
            return
        self._audio = open_audio(self.screen.vault, self.screen.session_id)
        if cursor.selection != self._paused_selection:
            self._position_seconds = get_playback_start(
                self.review.utterances, cursor.selection.index, cursor.selection.start
            )
        self.is_cursor_tracking = True
        self._start_player(max(0.0, self._position_seconds - PRE_ROLL_SECONDS))

    def change_speed(self, step: int) -> None:
        self.speed = PLAYBACK_SPEEDS[
            max(0, min(PLAYBACK_SPEEDS.index(self.speed) + step, len(PLAYBACK_SPEEDS) - 1))
        ]
        if self._player and self._player.speed != self.speed:
            self._player.stop()
            self._start_player(self._position_seconds)

    def stop(self) -> None:
        if self._player:
            self._player.stop()
            is_resumable = self.is_cursor_tracking and not self._player.finished
            self._paused_selection = self.review.cursor.selection if is_resumable else None
            self._player = self.screen.transcript.playback_selection = None
            self._timer.pause()

    def _start_player(self, start_seconds: float) -> None:
        from engine.audio.playback import Player  # lazy: it imports numpy, which only playback needs

        self._player = Player(self._audio, start_seconds, self.speed)
        self._timer.resume()

    def _poll_position(self) -> None:
        if not self._player:
            return
        previous_state = self.status_text, self.screen.transcript.playback_selection
        is_finished = self._player.finished
        try:
            self._position_seconds = max(self._position_seconds, self._player.get_position())
        except Exception as error:
            self.screen.show_error(error)
            is_finished = True
        if is_finished:
            self.stop()
        else:
            self.screen.shell.record_activity()
            self._highlight_current_word()
        if previous_state != (self.status_text, self.screen.transcript.playback_selection):
            self.screen.redraw_view(scroll_to_cursor=self.is_cursor_tracking)

    def _highlight_current_word(self) -> None:
        cursor, index = (
            self.review.cursor,
            find_utterance_at_time(self.review.utterances, self._position_seconds),
        )
        if index is None:
            return
        utterance = self.review.utterances[index]
        offset = get_offset_at_time(utterance, self._position_seconds)
        span = find_nearest_word(utterance.text, offset) if utterance.words else (0, len(utterance.text))
        self.screen.transcript.playback_selection = TextSelection(index, *span)
        if (
            self.is_cursor_tracking
            and index in cursor.visible_indices
            and (utterance.words or index != cursor.selection.index)
        ):
            cursor.move_to(index, offset)
