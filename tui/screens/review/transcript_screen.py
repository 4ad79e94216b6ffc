"""What the review and coding screens share: a cursor, playback and a status message."""

from collections.abc import Iterator
from contextlib import contextmanager

from textual.content import Content

from engine.review.cursor import ReviewCursor
from engine.review.state import InapplicableActionError
from tui.core.messages import format_message
from tui.screens.review.base import BaseReviewScreen
from tui.screens.review.playback import PlaybackController


class TranscriptScreen(BaseReviewScreen):
    cursor: ReviewCursor
    playback: PlaybackController
    status_message = Content()

    def on_screen_suspend(self) -> None:
        if self.is_loaded:
            self.playback.stop()

    def on_unmount(self) -> None:
        self.on_screen_suspend()

    @contextmanager
    def report_and_redraw(self) -> Iterator[None]:
        """Clear the status message, show any error that the block raises, and redraw the screen."""
        previous_selection, self.status_message = self.cursor.selection, Content()
        try:
            yield
        except InapplicableActionError as error:
            self.status_message = Content.styled(format_message(error.message), "$warning")
        except Exception as error:
            self.show_error(error)
        if previous_selection != self.cursor.selection:
            self.playback.is_cursor_tracking = False
        self.redraw_view()
