"""Details and key hints for the selection, for the bar below the transcript and the panel beside it."""

from textual.content import Content
from textual.screen import Screen

from engine.core.formatting import LABEL_NAMES, STATUS_NAMES
from engine.core.session import Entity, EntityLabel
from engine.core.words import spans_overlap
from engine.review.navigation import find_low_confidence_words
from engine.review.state import ReviewState
from localization import N_, _, ngettext, translate_deferred
from tui.core.formatting import render_progress_bar
from tui.core.keymap import get_all_actions
from tui.widgets.tags import REVIEW_SYMBOLS, SHORT_LABEL_NAMES, TAG_REVIEW_NAMES, get_label_color

PANEL_WIDTH = 28
_TAG_HINTS = [
    ("status", N_("denied, someone else’s")),
    ("past", N_("past, current")),
    ("accept_alike", N_("accept all identical")),
    ("grow_end", N_("extend")),
    ("shrink_end", N_("shorten")),
    ("order", N_("least certain first")),
]
_TURN_HINTS = [
    ("role", N_("other speaker")),
    ("split", N_("split here")),
    ("join", N_("join with next")),
    ("doubt", N_("next uncertain spot")),
    ("original", N_("earlier wording")),
]


class Inspector:
    def __init__(self, review: ReviewState, screen: Screen[object], keymap: dict[str, str]) -> None:
        self.review, self.cursor, self.app = review, review.cursor, screen.app
        self.key_labels = {
            action.id.removeprefix("review."): action.key_label for action in get_all_actions(screen, keymap)
        }

    def render_key_hint(self, action: str, text: str = "") -> Content:
        return Content.assemble(
            (self.key_labels[action], "bold $accent"),
            (f" {translate_deferred(text)}" if text else "", "$muted"),
        )

    def render_hint_line(self, prefix: Content | str, *hints: tuple[str, str]) -> Content:
        return Content("   ").join([prefix, *(self.render_key_hint(*pair) for pair in hints)])

    def render_cursor_summary(self) -> Content:
        """Return a one-line description of the selection, with its key hints."""
        utterance, span = self.cursor.utterance, self.cursor.selection.span
        if entity := self.cursor.entity:
            return self.render_hint_line(
                self._render_entity(entity),
                ("status", _("status")),
                ("accept_alike", _("accept all identical")),
            )
        if utterance.doubtful or any(
            spans_overlap(span, word) for word in find_low_confidence_words(utterance)
        ):
            prefix = Content.styled(_("This may be misheard."), "$warning")
            return self.render_hint_line(prefix, ("play", _("listen")), ("edit", _("correct or confirm")))
        if utterance.is_role_uncertain:
            prefix = Content.styled(_("The speaker is uncertain."), "$warning")
            return self.render_hint_line(
                prefix, ("play", _("listen")), ("role", _("other speaker")), ("voice", _("confirm"))
            )
        prefix = Content.styled(_("No tag here."), "$muted")
        return self.render_hint_line(
            prefix, ("type", _("add one")), ("grow_end", _("select more")), ("role", _("other speaker"))
        )

    def render_legend(self) -> Content:
        entries = [self._render_label_hint(label) for label in self.cursor.labels]
        legend = Content("  ").join(entries)
        return legend if legend.cell_length <= self.app.size.width - 2 else Content(" ").join(entries)

    def format_progress(self) -> str:
        open_count = self.review.count_entities("open")
        total = open_count + self.review.count_entities("accepted") + self.review.count_entities("rejected")
        if not total:
            return _("no tags")
        return (
            _("{open_count:,} of {total:,} tags open", open_count=open_count, total=total)
            if open_count
            else ngettext("{count:,} tag reviewed ✓", "{count:,} tags reviewed ✓", total)
        )

    def render_panel(self) -> list[Content | str]:
        count, width = self.review.count_entities, PANEL_WIDTH
        reviewed_count = count("accepted") + count("rejected")
        filled, unfilled = render_progress_bar(reviewed_count / (reviewed_count + count("open") or 1), width)
        header = "".join(f"{mark:>5}" for mark in REVIEW_SYMBOLS.values())
        lines: list[Content | str] = [
            Content.assemble((filled, "$success"), (unfilled, "$line")),
            "",
            Content.styled(f"{header:>{width}}", "$muted"),
        ]
        for label in self.cursor.labels:
            counts = "".join(f"{count(review, label) or '·':>5}" for review in REVIEW_SYMBOLS)
            name = self._render_label_hint(label)
            lines.append(Content.assemble(name.truncate(width - len(counts), pad=True), counts))
        lines += ["", Content.styled(_("? open ✓ accepted ✗ rejected"), "$muted")]
        for heading, hints in ((_("This tag"), _TAG_HINTS), (_("This turn"), _TURN_HINTS)):
            lines += ["", Content.styled(heading, "bold"), *(self.render_key_hint(*pair) for pair in hints)]
        return lines

    def _render_label_hint(self, label: EntityLabel) -> Content:
        name = (_(SHORT_LABEL_NAMES[label]), self._get_color(label))
        return Content.assemble(self.render_key_hint(label.lower()), " ", name)

    def _render_entity(self, entity: Entity) -> Content:
        state = (
            _("open, {confidence:.0%} sure", confidence=entity.confidence)
            if entity.review == "open"
            else _(TAG_REVIEW_NAMES[entity.review])
        )
        status = _("past") if entity.past and entity.status == "present" else _(STATUS_NAMES[entity.status])
        return Content.assemble(
            (_(LABEL_NAMES[entity.label]), f"bold {self._get_color(entity.label)}"),
            f" · {status} · {state}",
        )

    def _get_color(self, label: EntityLabel) -> str:
        return get_label_color(label, self.app.current_theme.dark)
