"""The content that the HTML and DOCX reports share. templates/report.html calls these functions by name.

Both renderers translate the deferred messages that they are given.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from engine.core.formatting import (
    LABEL_NAMES,
    ROLE_NAMES,
    STATUS_NAMES,
    describe_signal_label,
    format_position,
    format_timestamp,
)
from engine.core.sanitization import collapse_whitespace
from engine.core.session import LABELS, Entity, EntityLabel, ReviewStatus, Role, Session, Utterance
from engine.core.session_kinds import SESSION_KIND_NAMES
from engine.core.speaker_names import SpeakerKey, collect_speakers, format_speaker_name, is_role_shared
from engine.export.session_export import SessionExport
from engine.insight import SessionSummary, SignalPassage
from localization import N_, _, format_date, format_number, ngettext

MAX_PASSAGES_PER_TOPIC = 3
MODEL_DISCLAIMER = N_(
    "Speakers, risk findings, medication, scores, tags and signals come from models, and can be wrong or "
    "missing; a person checked only what is marked as accepted or confirmed. "
    "A signal names a topic that the wording relates to. "
    "It is no diagnosis and no alarm."
)
PSEUDONYM_DISCLAIMER = N_(
    "Pseudonymised: names, places, dates and numbers are replaced by placeholders in square brackets. Some "
    "may have been missed, and a life story can identify a person by itself. This is still personal health "
    "data."
)
LABEL_COLORS: dict[EntityLabel, str] = {
    "Symptom": "FBD5D0",
    "Trigger": "FDE3BF",
    "Emotion": "EBD9F7",
    "Person": "D3E5FA",
    "Coping_Mechanism": "D2EFD6",
    "Life_Event": "F7F0B5",
    "Behavior": "CDEEEE",
}
REVIEW_NAMES: dict[ReviewStatus, str] = {
    "accepted": N_("accepted"),
    "open": N_("unreviewed"),
    "rejected": N_("rejected"),
}
REVIEW_SYMBOLS: dict[ReviewStatus, str] = {"accepted": "✓", "open": "?", "rejected": "✗"}


@dataclass(frozen=True)
class EntityGroup:
    """The mentions that have the same text, label, status and review state."""

    text: str
    review: ReviewStatus
    indices: list[int]


def format_legend() -> str:
    return " · ".join(f"{REVIEW_SYMBOLS[review]} {_(name)}" for review, name in REVIEW_NAMES.items())


def format_subtitle(session_export: SessionExport) -> str:
    date = format_date(session_export.date) if session_export.date else _("day {day}", day=session_export.day)
    return f"{session_export.client} · {date}"


def list_disclaimers(session_export: SessionExport) -> list[str]:
    return [
        *([] if session_export.date else [PSEUDONYM_DISCLAIMER]),
        MODEL_DISCLAIMER,
        *session_export.session.warnings,
    ]


def list_summary_rows(session_export: SessionExport, summary: SessionSummary) -> list[tuple[str, str]]:
    session = session_export.session
    rows = [] if session.kind == "session" else [(N_("Entry"), SESSION_KIND_NAMES[session.kind])]
    rows += [(N_("Length"), format_timestamp(session.duration))] if session.duration else []
    if session.typed_scores:
        scores = (f"{s.instrument} {format_number(s.score, '')}" for s in session.typed_scores)
        rows.append((N_("Typed scores"), ", ".join(scores)))
    has_timestamps = any(talk.seconds is not None for talk in summary.talk.values())
    shares = ", ".join(
        f"{_(ROLE_NAMES[role])} {format_number(talk.share, '.0%')}" for role, talk in summary.talk.items()
    )
    rows += [(N_("Talk time") if has_timestamps else N_("Share of words"), shares)] if shares else []
    if summary.behavior_counts:
        behavior_counts = (
            ngettext("{count:,} question", "{count:,} questions", summary.question_count),
            ngettext("{count:,} reflection", "{count:,} reflections", summary.reflection_count),
        )
        rows.append((ROLE_NAMES["therapist"], ", ".join(behavior_counts)))
    if summary.silences:
        max_seconds = max(silence.seconds for silence in summary.silences)
        silences = _("{count}, the longest {seconds:.0f} s", count=len(summary.silences), seconds=max_seconds)
        rows.append((N_("Silences"), silences))
    return [*rows, (N_("Review"), session_export.review_state)]


def format_provenance(session_export: SessionExport) -> str:
    models = "; ".join(f"{stage} {name}" for stage, name in session_export.session.models.items())
    if not models:
        return _("Session {id}.", id=session_export.id)
    return _("Session {id}. Models: {models}.", id=session_export.id, models=models)


def format_start(session: Session, index: int) -> str:
    return format_position(index, session.utterances[index].start)


def format_speaker(
    utterance: Utterance, speakers: Collection[SpeakerKey], role_names: Mapping[Role | None, str] = ROLE_NAMES
) -> str:
    name = format_speaker_name(utterance, speakers, role_names)
    return N_("{name} (unsure)", name=name) if utterance.is_role_uncertain else name


def select_passages(summary: SessionSummary) -> list[SignalPassage]:
    """Return all passages on suicide and aggression, and the highest-scoring ones of each other topic."""
    topic_counts = Counter[str]()
    selected = []
    for passage in summary.signals:
        topic_counts[passage.label] += 1
        if passage.is_priority or topic_counts[passage.label] <= MAX_PASSAGES_PER_TOPIC:
            selected.append(passage)
    return selected


def format_signals_heading(summary: SessionSummary) -> str:
    count = len(select_passages(summary))
    total = len(summary.signals)
    return _("Signals ({count} of {total})", count=count, total=total) if count < total else _("Signals")


def format_signal(passage: SignalPassage) -> str:
    text = _(describe_signal_label(passage.label))
    return text[0].upper() + text[1:]


def group_entities(session: Session) -> dict[EntityLabel, list[EntityGroup]]:
    """Return the entity groups by label: accepted groups first, then by descending frequency."""
    groups: dict[tuple[EntityLabel, str, ReviewStatus], EntityGroup] = {}
    speakers = collect_speakers(session.utterances)
    for index, utterance in enumerate(session.utterances):
        for entity in utterance.entities:
            text = collapse_whitespace(utterance.text[entity.start : entity.end])
            qualifiers = [_(STATUS_NAMES[entity.status])] if entity.status != "present" else []
            if utterance.role != "patient" or (utterance.speaker and is_role_shared(utterance, speakers)):
                qualifiers.append(_("said by {speaker}", speaker=format_speaker(utterance, speakers)))
            text += f" ({', '.join(qualifiers)})" if qualifiers else ""
            key = entity.label, text.casefold(), entity.review
            groups.setdefault(key, EntityGroup(text, entity.review, [])).indices.append(index)
    groups_by_label = defaultdict(list)
    for (label, _text, _review), group in sorted(
        groups.items(), key=lambda item: (item[1].review, -len(item[1].indices))
    ):
        groups_by_label[label].append(group)
    return {label: groups_by_label[label] for label in LABELS if label in groups_by_label}


def split_at_entities(utterance: Utterance) -> Iterator[tuple[str, Entity | None]]:
    """Yield the text in disjoint fragments, each with its entity or None. Overlaps go to the earlier one."""
    position = 0
    for entity in sorted(utterance.entities, key=lambda entity: (entity.start, -entity.end)):
        if entity.end > position:
            if entity.start > position:
                yield utterance.text[position : entity.start], None
            yield utterance.text[max(position, entity.start) : entity.end], entity
            position = entity.end
    if position < len(utterance.text):
        yield utterance.text[position:], None


def format_entity_caption(entity: Entity) -> str:
    status = "" if entity.status == "present" else f", {_(STATUS_NAMES[entity.status])}"
    return f"{_(LABEL_NAMES[entity.label])}{status} {REVIEW_SYMBOLS[entity.review]}"


def format_doubtful_suffix(utterance: Utterance) -> str:
    return N_(" (perhaps never said)") if utterance.doubtful else ""
