"""The transcript with the codes that the current rater may see, and no tags or signals."""

from engine.coding.state import CodingState
from engine.core.given_labels import LABEL_FIELD_BY_ROLE
from engine.core.ratings import find_final_rating, get_codes, list_spans
from engine.core.session import FINAL_RATER, Rating, Utterance
from localization import N_, NP_, _
from tui.core.formatting import quote_text
from tui.widgets.transcript import Transcript
from tui.widgets.transcript_layout import AnnotationRow, TranscriptLayout, WrappedUtterance
from tui.widgets.wrapping import sanitize_inline, wrap_text

BUILT_IN_LABEL_NAMES = {
    "question": N_("Question"),
    "reflection": N_("Reflection"),
    "therapist_input": N_("Therapist input"),
    "other": NP_("behaviour", "Other"),
    "change": N_("Change talk"),
    "sustain": N_("Sustain talk"),
    "neutral": N_("Neutral"),
}


def format_rater(rater: int) -> str:
    return _("Final codes") if rater == FINAL_RATER else _("Rater {rater}", rater=rater)


def format_codes(utterance: Utterance, rating: Rating) -> str:
    spans = [
        f"{span.code} {quote_text(utterance.text[span.start : span.end])}"
        for span in list_spans(utterance, rating)
    ]
    return sanitize_inline(", ".join(filter(None, [rating.code, *spans])) or _("no code"))


def format_source(rating: Rating) -> str:
    return (
        _("Proposed, {confidence:.0%} sure", confidence=rating.confidence or 0)
        if rating.is_proposal
        else format_rater(rating.rater)
    )


class CodingLayout(TranscriptLayout):
    def __init__(self, coding: CodingState, width: int) -> None:
        super().__init__(coding.review, width)
        self.coding = coding

    def wrap_utterance(self, index: int) -> WrappedUtterance:
        wrapped = super().wrap_utterance(index)
        ratings = self.coding.list_visible_ratings(wrapped.utterance)
        spans = [(s.start, s.end) for rating in ratings for s in list_spans(wrapped.utterance, rating)]
        return wrapped._replace(coded_spans=spans)

    def _get_marker(self, utterance: Utterance, rating: Rating) -> tuple[str, str]:
        """Return the symbol and style. A rater's own view does not reveal that a code was overruled."""
        final = find_final_rating(utterance, rating.scheme) if self.coding.is_final else None
        if final and get_codes(utterance, final) != get_codes(utterance, rating):
            return "×", "$muted"
        return "✓" if rating.finished else "•", "$accent"

    def _get_trailing_annotations(self, index: int) -> list[AnnotationRow]:
        utterance, lines = self.review.utterances[index], []
        pending_schemes = {decision.scheme for decision in self.coding.list_pending_at(index)}
        for rating in self.coding.list_visible_ratings(utterance):
            codes, is_pending = format_codes(utterance, rating), rating.scheme in pending_schemes
            if is_pending or rating.code or rating.rater == FINAL_RATER or list_spans(utterance, rating):
                source = f" · {format_source(rating)}" if self.coding.is_final else ""
                symbol, style = ("?", "$warning") if is_pending else self._get_marker(utterance, rating)
                lines.append((f"{symbol} {sanitize_inline(rating.scheme)}: {codes}{source}", style))
        # The built-in label would bias a rater towards the model, and two raters towards each other.
        name = LABEL_FIELD_BY_ROLE.get(utterance.role) if self.coding.is_final else None
        if name and (value := getattr(utterance, name)):
            lines.append(
                (
                    f"{'✓' if name in utterance.given_labels else '≈'} {_(BUILT_IN_LABEL_NAMES[value])}",
                    "$muted",
                )
            )
        return [
            AnnotationRow(text[start:end], style)
            for text, style in lines
            for start, end in wrap_text(text, self.width)
        ]


class CodingTranscript(Transcript):
    def __init__(self, coding: CodingState) -> None:
        self.coding = coding
        super().__init__(coding.review)

    def create_layout(self, width: int) -> TranscriptLayout:
        return CodingLayout(self.coding, width)
