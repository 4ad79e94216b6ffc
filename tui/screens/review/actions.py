"""The decorator of the review screen's actions."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate

from textual.content import Content

from tui.screens.review.view import ReviewView

StatusMessage = Content | str | None


def wrap_review_action[S: ReviewView, **P](
    method: Callable[Concatenate[S, P], StatusMessage],
) -> Callable[Concatenate[S, P], None]:
    """Decorate an action to show its returned message or error, and to redraw the screen."""

    @wraps(method)
    def wrapper(self: S, /, *args: P.args, **kwargs: P.kwargs) -> None:
        with self.report_and_redraw():
            result = method(self, *args, **kwargs)
            self.status_message = result if isinstance(result, Content) else Content(result or "")

    return wrapper
