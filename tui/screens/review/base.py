"""The part of the review screen that playback and background analysis depend on."""

from engine.review.state import ReviewState
from tui.screens.detail import SessionDetailScreen
from tui.widgets.transcript import Transcript


class BaseReviewScreen(SessionDetailScreen):
    review: ReviewState
    transcript: Transcript

    def redraw_view(self, *, scroll_to_cursor: bool = True) -> None:
        """Redraw the screen. With `scroll_to_cursor`, scroll the cursor into view."""
        raise NotImplementedError
