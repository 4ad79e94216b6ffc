"""The insight screen: one session's talk statistics and ranked passages. It makes no diagnosis."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from audit.actions import AuditAction
from engine.core.formatting import ROLE_NAMES, format_position, format_timestamp
from engine.insight import SessionSummary, SignalPassage, summarize_session
from localization import N_, _, format_number, ngettext
from tui.core.formatting import format_length, render_progress_bar
from tui.screens.detail import SessionDetailScreen
from tui.shell.routes import InsightRoute
from tui.widgets.excerpt import format_excerpt
from tui.widgets.table import Cells, Column, Table
from tui.widgets.tags import ROLE_STYLES
from tui.widgets.timeline import Timeline, TimelineEvent, format_topic
from tui.widgets.transcript_rendering import get_role_width
from tui.widgets.wrapping import sanitize_inline

RISK_DISCLAIMER = N_("No signal does not mean no risk. Signals miss things, and diagnose nothing.")
NO_PASSAGES_MESSAGE = N_("The model marked no passage.\nThat says nothing about risk: read the transcript.")
SIGNALS_DISABLED_MESSAGE = N_("Signals are switched off in the settings.")


class InsightScreen(SessionDetailScreen):
    TITLE = N_("Insight")
    AUDIT_ACTION = AuditAction.INSIGHT_VIEW
    ROUTE = InsightRoute
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter",
            "open_event",
            N_("Open passage"),
            id="insight.open",
            tooltip=N_("Read it in the transcript"),
        ),
        Binding(
            "s",
            "toggle_silences",
            N_("Signals/silences"),
            id="insight.switch",
            tooltip=N_("List the other kind"),
        ),
        Binding(
            "left",
            "move_on_timeline(-1)",
            N_("Earlier"),
            id="insight.earlier",
            tooltip=N_("Go back along the timeline"),
        ),
        Binding(
            "right",
            "move_on_timeline(1)",
            N_("Later"),
            id="insight.later",
            tooltip=N_("Go forward along the timeline"),
        ),
    ]
    DEFAULT_CSS = """
    InsightScreen {
        #talk { height: auto; text-wrap: nowrap; text-overflow: ellipsis; }
        Table { min-height: 4; }
        #caveat { height: auto; padding: 0 1; }
    }
    """

    def load_data(self) -> None:
        super().load_data()
        self.talk_panel = Static(id="talk", classes="panel")
        self.talk_panel.border_title = _("Talk")
        self.timeline = Timeline()
        self.table: Table[TimelineEvent] = Table([Column()], self._format_row)
        self.disclaimer = Static(id="caveat", classes="muted", markup=False)
        self.shows_silences = not self.settings.signals
        self._load_summary()
        self._is_summary_current = True

    def _load_summary(self) -> None:
        self.session = self.vault.sessions.load(self.session_id)
        self.summary = summarize_session(self.session)
        self.passages = self.summary.signals if self.settings.signals else []

    def compose_content(self) -> ComposeResult:
        yield from (self.talk_panel, self.timeline, self.table, self.disclaimer)

    def refresh_view(self) -> None:
        if not self._is_summary_current:  # the review screen may have modified the session
            self._load_summary()
        self._is_summary_current = False
        self.talk_panel.update(format_talk_statistics(self.summary))
        self.timeline.display = bool(self.session.utterances)
        self.on_resize()
        notices = [_(RISK_DISCLAIMER)]
        if unscored_count := self.summary.unscored_count:
            notices.append(
                ngettext(
                    "{count:,} turn of the client was not checked.",
                    "{count:,} turns of the client were not checked.",
                    unscored_count,
                )
            )
        self.disclaimer.update(" ".join(notices) if self.settings.signals else _(SIGNALS_DISABLED_MESSAGE))
        self._update_table()

    def on_resize(self) -> None:
        if self.is_loaded:
            self.timeline.set_session(
                self.session, self.summary, self.passages, max_lanes=self.app.size.height - 21
            )

    def _update_table(self, cursor: int | None = None) -> None:
        if self.shows_silences:
            self.table.border_title = _("Silences, longest first")
            has_timestamps = any(talk.seconds for talk in self.summary.talk.values())
            empty_message = (
                _("No silence lasted three seconds.")
                if has_timestamps
                else _("This transcript has no timestamps, so silences are unknown.")
            )
            self.table.set_items(
                sorted(self.summary.silences, key=lambda silence: -silence.seconds),
                empty_message=empty_message,
                cursor=cursor,
            )
        else:
            self.table.border_title = _("Signals: passages whose wording relates to a topic")
            self.table.set_items(self.passages, empty_message=_(NO_PASSAGES_MESSAGE), cursor=cursor)
        name_lengths = (len(format_topic(passage.label)) for passage in self.passages)
        self._kind_width = 22 if self.shows_silences else max(name_lengths, default=1)
        self.table.columns = [Column(width=7, align_right=True), Column(width=self._kind_width), Column()]
        priority_count = sum(passage.is_priority for passage in self.passages)
        self.table.border_subtitle = (
            _("! {priority_count} to read first", priority_count=priority_count)
            if priority_count and not self.shows_silences
            else ""
        )

    def _format_row(self, event: TimelineEvent) -> Cells:
        position = Content.styled(format_position(event.index, event.start), "$muted")
        if not isinstance(event, SignalPassage):
            next_utterance = self.session.utterances[event.index]
            return (
                position,
                f"{format_length(event.seconds)} → {_(ROLE_NAMES[next_utterance.role])}",
                sanitize_inline(next_utterance.text[:300]),
            )
        name = Content.styled(
            format_topic(event.label), "bold $warning" if event.is_priority else "$foreground"
        )
        return (
            position,
            name,
            format_excerpt(event.quote, event.evidence, self.table.size.width - self._kind_width - 14),
        )

    def is_action_allowed(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.settings.signals or action != "toggle_silences"

    def on_table_moved(self) -> None:
        self.timeline.select_event(self.table.selected_item)

    def on_table_opened(self) -> None:
        self.action_open_event()

    def on_timeline_picked(self, message: Timeline.Picked) -> None:
        self.shows_silences = not isinstance(message.event, SignalPassage)
        self._update_table()
        self.table.move_cursor(self.table.items.index(message.event))
        self.action_open_event()

    def action_open_event(self) -> None:
        if event := self.table.selected_item:
            self.open_passage(
                self.session_id, event.index, event.offset if isinstance(event, SignalPassage) else 0
            )

    def action_toggle_silences(self) -> None:
        self.shows_silences = not self.shows_silences
        self._update_table(cursor=0)

    def action_move_on_timeline(self, step: int) -> None:
        chronological_rows = sorted(range(len(self.table.items)), key=lambda row: self.table.items[row].index)
        if chronological_rows and 0 <= (
            target_index := chronological_rows.index(self.table.cursor) + step
        ) < len(chronological_rows):
            self.table.move_cursor(chronological_rows[target_index])


def format_talk_statistics(summary: SessionSummary) -> Content:
    lines, role_width = [], get_role_width()
    for role, talk in summary.talk.items():
        filled, unfilled = render_progress_bar(talk.share, 24)
        amount = (
            ngettext("{count:,} word", "{count:,} words", talk.word_count)
            if talk.seconds is None
            else format_timestamp(talk.seconds)
        )
        lines.append(
            Content.assemble(
                (f"{_(ROLE_NAMES[role]):<{role_width}} {filled}", ROLE_STYLES[role]),
                (unfilled, "$line"),
                (f" {format_number(talk.share, '>4.0%')}", "bold"),
                "  ",
                (
                    ngettext(
                        "{amount} in {count:,} turn",
                        "{amount} in {count:,} turns",
                        talk.turn_count,
                        amount=amount,
                    ),
                    "$muted",
                ),
            )
        )
    if not lines:
        return Content.styled(
            _("Nothing was said in this session, or it has not been analysed yet."), "$muted"
        )
    line = _(
        "{questions} and {reflections} by the therapist.",
        questions=ngettext("{count:,} question", "{count:,} questions", summary.question_count),
        reflections=ngettext("{count:,} reflection", "{count:,} reflections", summary.reflection_count),
    )
    if summary.silences:
        max_silence_seconds = max(silence.seconds for silence in summary.silences)
        line += " " + ngettext(
            "{count:,} silence, up to {length}.",
            "{count:,} silences, up to {length}.",
            len(summary.silences),
            length=format_length(max_silence_seconds),
        )
    return Content("\n").join([*lines, line])
