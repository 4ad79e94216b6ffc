"""Substitutes pseudonyms in text and sessions, and remaps character offsets."""

from bisect import bisect_left, bisect_right
from itertools import accumulate

from msgspec.structs import replace

from engine.core.annotations import Annotation, map_annotations
from engine.core.messages import UserMessage
from engine.core.session import CodedSpan, Entity, Measure, Medication, Session, Utterance
from engine.pseudonyms.matching import Matcher, Mention
from models.concepts.catalog import load_catalog


class RewrittenText:
    def __init__(self, text: str, mentions: list[Mention]) -> None:
        self._mentions = [mention for mention in mentions if not mention.kept]
        self._starts = [mention.start for mention in self._mentions]
        self._ends = [mention.end for mention in self._mentions]
        self._shifts = [0, *accumulate(len(m.pseudonym) - (m.end - m.start) for m in self._mentions)]
        unchanged_spans = zip([0, *self._ends], [*self._starts, len(text)], strict=True)
        pseudonyms = [*(mention.pseudonym for mention in self._mentions), ""]
        self.text = "".join(
            text[a:b] + pseudonym for (a, b), pseudonym in zip(unchanged_spans, pseudonyms, strict=True)
        )

    def map_span(self, start: int, end: int) -> tuple[int, int]:
        """Map a span to the rewritten text. One that overlaps a name expands to its whole pseudonym."""
        first_index, end_index = bisect_right(self._ends, start), bisect_left(self._starts, end)
        if first_index < end_index:
            start, end = min(start, self._starts[first_index]), max(end, self._ends[end_index - 1])
        return start + self._shifts[first_index], end + self._shifts[end_index]


def rewrite_text(text: str, matcher: Matcher) -> str:
    return RewrittenText(text, matcher.find_mentions(text)).text


def rewrite_session(session: Session, matcher: Matcher) -> Session:
    labels = dict.fromkeys(utterance.speaker for utterance in session.utterances if utterance.speaker)
    speakers: dict[str | None, str] = {label: f"S{number}" for number, label in enumerate(labels, 1)}
    return replace(
        session,
        warnings=tuple(_rewrite_warning(warning, matcher) for warning in session.warnings),
        mark_notes=tuple(replace(note, text=rewrite_text(note.text, matcher)) for note in session.mark_notes),
        typed_scores=tuple(
            replace(s, instrument=rewrite_text(s.instrument, matcher)) for s in session.typed_scores
        ),
        # A custom model is identified by its directory, whose path may contain a name.
        models={stage: name.replace("\\", "/").rpartition("/")[2] for stage, name in session.models.items()},
        utterances=tuple(_rewrite_utterance(u, speakers.get(u.speaker), matcher) for u in session.utterances),
    )


def _rewrite_warning(warning: UserMessage, matcher: Matcher) -> UserMessage:
    """A warning without identifiers stays translatable."""
    text = rewrite_text(warning, matcher)
    return warning if text == warning else UserMessage(text)


def _rewrite_utterance(utterance: Utterance, speaker: str | None, matcher: Matcher) -> Utterance:
    rewritten = RewrittenText(utterance.text, matcher.find_mentions(utterance.text))
    remapped = map_annotations(
        utterance, lambda a: _rewrite_annotation(a, utterance.text, rewritten, matcher)
    )
    signal = utterance.signal and replace(
        utterance.signal, evidence=tuple(rewritten.map_span(*span) for span in utterance.signal.evidence)
    )
    ratings = tuple(
        replace(r, scheme=rewrite_text(r.scheme, matcher), code=r.code and rewrite_text(r.code, matcher))
        for r in utterance.ratings
    )
    # Word timestamps are used only for playback, and would reveal the length of each name.
    return replace(remapped, text=rewritten.text, speaker=speaker, signal=signal, ratings=ratings, words=())


def _rewrite_annotation(
    annotation: Annotation, text: str, rewritten: RewrittenText, matcher: Matcher
) -> Annotation:
    """Remap the offsets of `annotation` from `text` to `rewritten`, and rewrite its free-text fields."""
    start, end = rewritten.map_span(annotation.start, annotation.end)
    span_text, old_span_text = rewritten.text[start:end], text[annotation.start : annotation.end]
    annotation = replace(annotation, start=start, end=end)
    if isinstance(annotation, Entity) and annotation.concept not in load_catalog():
        return replace(annotation, concept=None)  # an imported id may derive from a name
    if isinstance(annotation, CodedSpan):
        scheme, code = (rewrite_text(name, matcher) for name in (annotation.scheme, annotation.code))
        return replace(annotation, scheme=scheme, code=code)
    if isinstance(annotation, Measure):
        return replace(annotation, instrument=rewrite_text(annotation.instrument, matcher))
    if not isinstance(annotation, Medication):
        return annotation
    dose = annotation.dose and rewrite_text(annotation.dose, matcher)
    if (
        span_text != old_span_text
    ):  # `name` and `suggestion` derive from a name, and may be spelled differently
        return replace(annotation, name=span_text, dose=dose, suggestion=None)
    suggestion = annotation.suggestion and rewrite_text(annotation.suggestion, matcher)
    return replace(annotation, name=rewrite_text(annotation.name, matcher), dose=dose, suggestion=suggestion)
