"""Dialogs of the review screen: the filter, earlier utterance versions and speaker suggestions."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.events import Click
from textual.widgets import OptionList, Static

from engine.core.formatting import LABEL_NAMES, ROLE_NAMES, format_timestamp
from engine.core.session import ROLES, EntityLabel, ReviewStatus, Utterance
from engine.review.navigation import ReviewFilter
from engine.review.speakers import SpeakerSuggestion
from engine.review.utterance_versions import UtteranceVersion
from localization import N_, _
from tui.core.formatting import format_local_time
from tui.dialogs.common import Dialog
from tui.screens.review.bindings import EDIT_DESCRIPTIONS
from tui.widgets.tags import ROLE_STYLES, TAG_REVIEW_NAMES
from tui.widgets.wrapping import sanitize_inline

REVIEW_STATES: tuple[ReviewStatus, ...] = ("open", "accepted", "rejected")


class FilterDialog(Dialog[ReviewFilter]):
    DEFAULT_CSS = """
    FilterDialog Horizontal { height: 10; }
    FilterDialog OptionList.panel {
        width: 1fr; height: 10;
        & > .option-list--option-highlighted { background: $cursor-row; text-style: bold; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "app.focus_previous", "Previous list", priority=True),
        Binding("right", "app.focus_next", "Next list", priority=True),
        Binding("enter", "apply_filter", "Apply", priority=True),
        Binding("backspace,delete,f", "clear_filter", "Show all"),
    ]
    HINT = N_("←→ ↑↓ choose · enter apply · f show all · esc cancel")

    def __init__(self, current_filter: ReviewFilter, labels: Sequence[EntityLabel]) -> None:
        super().__init__(_("Show only"))
        self.current_filter, self.labels = current_filter, labels

    def compose_body(self) -> ComposeResult:
        columns = [
            (
                _("Type"),
                [_(LABEL_NAMES[label]) for label in self.labels],
                (None, *self.labels).index(self.current_filter.label),
            ),
            (
                _("Speaker"),
                [_(ROLE_NAMES[role]) for role in ROLES],
                (None, *ROLES).index(self.current_filter.role),
            ),
            (
                _("State"),
                [_(TAG_REVIEW_NAMES[review]).capitalize() for review in REVIEW_STATES],
                (None, *REVIEW_STATES).index(self.current_filter.review),
            ),
        ]
        with Horizontal():
            for title, names, selected_index in columns:
                option_list = OptionList(_("Any"), *names, classes="panel")
                option_list.border_title, option_list.highlighted = title, selected_index
                yield option_list

    def on_click(self, event: Click) -> None:
        if event.chain == 2:
            self.action_apply_filter()

    def action_apply_filter(self) -> None:
        label_index, role_index, review_index = (
            option_list.highlighted or 0 for option_list in self.query(OptionList)
        )
        self.dismiss_once(
            ReviewFilter(
                (None, *self.labels)[label_index],
                (None, *ROLES)[role_index],
                (None, *REVIEW_STATES)[review_index],
            )
        )

    def action_clear_filter(self) -> None:
        self.dismiss_once(ReviewFilter())


class TextDialog(Dialog[bool]):
    """Scrollable read-only text. Enter dismisses with True."""

    DEFAULT_CSS = """
    TextDialog > #box { width: 90; }
    TextDialog VerticalScroll { height: auto; max-height: 65vh; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "confirm", "OK")]

    def __init__(self, title: str, text: Content, hint: str) -> None:
        super().__init__(title)
        self.text, self.HINT = text, hint

    def compose_body(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(self.text)

    def action_confirm(self) -> None:
        self.dismiss_once(True)


def format_role_and_time(utterance: Utterance, name: str | None = None) -> str:
    """`name` replaces the name of the role."""
    return sanitize_inline(name or _(ROLE_NAMES[utterance.role])) + (
        "" if utterance.start is None else f", {format_timestamp(utterance.start)}"
    )


def create_versions_dialog(current: Utterance, versions: Sequence[UtteranceVersion]) -> TextDialog:
    def format_version(heading: str, annotation: str, utterances: Sequence[Utterance]) -> Content:
        lines = (
            Content.assemble(
                (f"{_(ROLE_NAMES[utterance.role])}: ", ROLE_STYLES[utterance.role]),
                sanitize_inline(utterance.text),
            )
            for utterance in utterances
        )
        return Content("\n").join([Content.assemble((heading, "bold"), (annotation, "$muted")), *lines])

    sections = [format_version(_("Now"), "", [current])]
    for version in versions:
        timestamp = format_local_time(version.time)
        change = EDIT_DESCRIPTIONS.get(version.action, N_("a change"))
        annotation = "  " + _(
            "until {change} by {user}, {time}", change=change, user=version.user, time=timestamp
        )
        sections.append(
            format_version(
                _("Original") if version is versions[-1] else _("Before"), annotation, version.utterances
            )
        )
    return TextDialog(_("Earlier wording"), Content("\n\n").join(sections), _("↑↓ scroll · esc close"))


def create_suggestions_dialog(
    suggestions: Sequence[SpeakerSuggestion], format_name: Callable[[Utterance], str]
) -> TextDialog:
    lines = [
        Content.assemble(
            (f"{format_role_and_time(suggestion.old, format_name(suggestion.old))} → ", "$muted"),
            (sanitize_inline(format_name(suggestion.new)), ROLE_STYLES[suggestion.new.role]),
            "  ",
            Content(sanitize_inline(suggestion.old.text)).truncate(100, ellipsis=True),
        )
        for suggestion in suggestions
    ]
    title = _("By your corrections, these sound like another speaker")
    return TextDialog(title, Content("\n").join(lines), _("enter change them all · esc leave them"))
