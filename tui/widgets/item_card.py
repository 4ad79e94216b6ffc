"""The card above the transcript that quotes the current item of review by exception."""

from collections.abc import Callable, Sequence

from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from engine.core.formatting import LABEL_NAMES, STATUS_NAMES
from engine.core.passages import find_sentence_span
from engine.core.risk import list_gap_prefixes
from engine.core.session import Entity, Measure, Medication, RiskMention, Utterance
from engine.review.item_queue import ItemQueue
from engine.review.items import ItemKind, Mention, ReviewItem
from localization import N_, _, ngettext
from tui.core.formatting import quote_text
from tui.widgets.inspector import Inspector
from tui.widgets.risk import format_risk_mention
from tui.widgets.tags import ROLE_STYLES, TAG_REVIEW_NAMES
from tui.widgets.wrapping import sanitize_inline

MAX_QUOTE_COUNT = 3  # does not apply to risk findings, which are quoted in full
_TITLES: dict[ItemKind, str] = {
    "risk": N_("Risk finding"),
    "medication": N_("Medication, perhaps misheard"),
    "measure": N_("Questionnaire, perhaps misheard"),
    "concept": N_("Quoted in the draft"),
}


class ItemCard(VerticalScroll, can_focus=False):
    DEFAULT_CSS = """
    ItemCard {
        height: auto; max-height: 65%; padding: 0 1;
        border: round $accent; border-title-style: bold; scrollbar-size-vertical: 1;
        &.-risk { border: round $warning; }
    }
    """

    def __init__(
        self, queue: ItemQueue, language: str | None, format_name: Callable[[Utterance], str]
    ) -> None:
        self._body, self._content = Static(markup=False), Content()
        super().__init__(self._body)
        self.queue, self.language, self._format_name = queue, language, format_name

    def redraw(self, inspector: Inspector) -> None:
        item = self.queue.current
        content = self._render_item(item) if item else self._render_end(inspector)
        position = _("{number} of {count}", number=self.queue.position + 1, count=len(self.queue.items))
        title = f"{_(_TITLES[item.kind])} · {position}" if item else _("Note")
        if (title, content.plain) != (self.border_title, self._content.plain):
            self.border_title, self._content = title, content
            self.set_class(item is not None and item.kind == "risk", "-risk")
            self._body.update(content)
            self.scroll_home(animate=False)

    def render_hints(self, inspector: Inspector) -> Content:
        hints = [("add_risk", _("add a risk finding"))] if self.queue.cursor.signals else []
        if item := self.queue.current:
            if item.kind == "risk":
                hints = [
                    ("accept", _("confirm")),
                    ("reject", _("dismiss")),
                    ("status", _("status")),
                    ("type", _("topic")),
                    *hints,
                ]
            elif item.kind == "concept":
                hints = [("accept", _("accept all mentions")), ("reject", _("reject all mentions")), *hints]
            else:
                hints = [
                    ("play", _("listen")),
                    ("accept", _("accept")),
                    ("value", _("type it")),
                    ("reject", _("reject")),
                ]
                if isinstance(item.annotation, Medication) and item.annotation.suggestion:
                    hints.insert(2, ("suggestion", _("use the suggestion")))
        return Content("   ").join(inspector.render_key_hint(*hint) for hint in hints)

    def _render_end(self, inspector: Inspector) -> Content:
        if open_count := len(self.queue.open_items):
            summary = Content.styled(
                ngettext("{count:,} decision left", "{count:,} decisions left", open_count), "$warning"
            )
            return inspector.render_hint_line(summary, ("next", _("continue")))
        line = inspector.render_hint_line(
            Content.styled(_("✓ Nothing is left to decide."), "$success"), ("note", _("open the note"))
        )
        return Content.assemble(
            line, "\n", (_("The models can miss what was said, also about risk."), "$muted")
        )

    def _render_item(self, item: ReviewItem) -> Content:
        if item.kind == "risk":
            prefixes = list_gap_prefixes([mention.utterance for mention in item.mentions])
            quotes = [
                prefix + self._render_quote(mention)
                for prefix, mention in zip(prefixes, item.mentions, strict=True)
            ]
        else:
            quotes = list(map(self._render_quote, item.mentions[:MAX_QUOTE_COUNT]))
        heading = Content.styled(sanitize_inline(_format_heading(item, self.queue.utterances)), "bold")
        return Content("\n").join([heading, *quotes])

    def _render_quote(self, mention: Mention) -> Content:
        utterance, annotation = self.queue.utterances[mention.utterance], mention.annotation
        text, start, end = sanitize_inline(utterance.text), annotation.start, annotation.end
        speaker = (
            f"{sanitize_inline(self._format_name(utterance))}{'?' * utterance.is_role_uncertain}: ",
            ROLE_STYLES[utterance.role],
        )
        if isinstance(annotation, RiskMention):
            return Content.assemble(speaker, quote_text(text[start:end]))
        first, last = find_sentence_span(utterance.text, (start, end), self.language)
        status = ""
        if isinstance(annotation, Entity) and annotation.status != "present":
            status = f" ({_(STATUS_NAMES[annotation.status])})"
        quote = Content(quote_text(text[first:last])).stylize("underline", start - first + 1, end - first + 1)
        return Content.assemble(speaker, quote, (status, "$muted"))


def _format_heading(item: ReviewItem, utterances: Sequence[Utterance]) -> str:
    match annotation := item.annotation:
        case RiskMention():
            return format_risk_mention(annotation)
        case Medication(name=name, dose=dose, suggestion=suggestion):
            parts = [
                f"{name} {dose or ''}".strip(),
                suggestion and _("perhaps {suggestion}", suggestion=suggestion),
            ]
        case Measure(instrument=instrument, score=score):
            parts = [f"{instrument}: {score}"]
        case _:
            assert isinstance(annotation, Entity)
            text = utterances[item.mentions[0].utterance].text[annotation.start : annotation.end]
            parts = [
                text,
                _(LABEL_NAMES[annotation.label]),
                ngettext("{count:,} mention", "{count:,} mentions", len(item.mentions)),
            ]
    return " · ".join(filter(None, [*parts, _(TAG_REVIEW_NAMES[item.review])]))
