"""The stage that extracts the client's medication and today's questionnaire totals."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from text_to_num import alpha2digit

from engine.core.annotations import merge_annotations
from engine.core.session import Measure, Medication, Session, Utterance
from engine.core.words import spans_overlap
from engine.pipeline.drug_verifier import DrugVerifier
from models.entities.lexicons import get_generic_name, identify_instrument, suggest_drug
from models.entities.tags import Span
from models.inference import TaggingModel

MIN_WORD_CONFIDENCE = 0.6  # below it, a recognized drug name or number is marked for listening
MAX_LINK_UTTERANCES = 2  # how far a score may follow the name of its questionnaire
# An unlisted questionnaire needs an acronym, spelled letters or one of these words beside it.
_QUESTIONNAIRE_CONTEXT = re.compile(
    r"[A-Z]{3}|\b\w \w \w\b|(?i:scor|questionnaire|inventor|scale|total|points|punkt|bogen|skala|wert\b)"
)
_CLAUSE_BOUNDARY = re.compile(r"[.,;?!]|\b(?:and|but|from|und|aber)\b")
_PAST_OR_CONDITIONAL = re.compile(
    r"(?!.*\b(?:today|now|this|heute|jetzt|diesmal)\b)"
    r"(?:\s*(?:if|wenn|falls) (?:your|the|my|der|ihr|dein|mein)\b"
    r"|(?=.*\b(?:was|were|had|war|waren|lag|hatten?)\b).*(?<!the )(?<!der )\b(?:last|ago|letzte[ns]?)\b)",
    re.IGNORECASE,
)
_MILLIGRAMS = re.compile(r"\s*\b(milligramm?s?|mgs)\b", re.IGNORECASE)


def annotate_facts(session: Session, tagger: TaggingModel) -> Session:
    """Replace the open medications and measures of `session`, and preserve the reviewed ones."""
    predictions = iter(tagger.tag([u.text for u in session.utterances if not u.doubtful]))
    spans = [[] if u.doubtful else _trim_punctuation(u.text, next(predictions)) for u in session.utterances]
    measures = extract_measures(session, spans)
    verifier = DrugVerifier(session, spans)
    utterances = tuple(
        replace(
            utterance,
            medications=merge_annotations(
                utterance.medications, extract_medications(session, index, spans, verifier)
            ),
            measures=merge_annotations(utterance.measures, measures[index]),
        )
        for index, utterance in enumerate(session.utterances)
    )
    return replace(session, utterances=utterances)


def extract_medications(
    session: Session, index: int, spans: Sequence[list[Span]], verifier: DrugVerifier
) -> Iterator[Medication]:
    """Yield the client's drugs in utterance `index`, each with its current dose."""
    utterance, language, drugs = session.utterances[index], session.language, verifier.drugs[index]
    doses = {_link(dose, drugs): (utterance, dose) for dose in _select_current_doses(spans[index])}
    reply = verifier.find_reply(index, drugs[0]) if len(drugs) == 1 and not doses else ""
    if reply and all(drug.start >= len(reply) for drug in verifier.drugs[index + 1]):
        # "Still on the sertraline?" "Yes, a hundred milligrams."
        answers = [dose for dose in _select_current_doses(spans[index + 1]) if dose.end <= len(reply)]
        if answers:
            doses[drugs[0]] = session.utterances[index + 1], answers[-1]
    for drug in drugs:
        text, dose = utterance.text[drug.start : drug.end], doses.get(drug)
        if not verifier.is_taken(index, drug, has_dose=bool(dose)):
            continue
        name = get_generic_name(text, language)
        yield Medication(
            drug.start,
            drug.end,
            name or text,
            _MILLIGRAMS.sub(" mg", _get_digits(*dose, language)) if dose else None,
            None if name else suggest_drug(text, language),
            uncertain=not name or _is_uncertain(utterance, drug) or bool(dose and _is_uncertain(*dose)),
        )


def extract_measures(session: Session, spans: Sequence[list[Span]]) -> list[list[Measure]]:
    """Return each utterance's totals. A mention of a questionnaire takes the first total that follows it."""
    measures: list[list[Measure]] = [[] for _ in spans]
    answered: set[tuple[int, Span]] = set()
    for index, utterance in enumerate(session.utterances):
        for score in _select(spans[index], "score"):
            digits = _get_digits(utterance, score, session.language)
            if score.status != "present" or not re.fullmatch(r"[0-9]{1,3}", digits):
                continue
            if _is_past_or_conditional(utterance.text, score):
                continue
            if (mention := _find_instrument(spans, index, score)) is None or mention in answered:
                continue
            source = session.utterances[mention[0]]
            instrument = identify_instrument(_get_digits(source, mention[1], session.language))
            is_listed = instrument.max_score is not None
            if not (is_listed or _QUESTIONNAIRE_CONTEXT.search(f"{source.text} {utterance.text}")):
                continue
            answered.add(mention)
            is_out_of_range = instrument.max_score is not None and int(digits) > instrument.max_score
            is_uncertain = not is_listed or is_out_of_range or _is_uncertain(utterance, score)
            measures[index].append(
                Measure(score.start, score.end, instrument.name, int(digits), is_uncertain)
            )
    return measures


def _trim_punctuation(text: str, spans: list[Span]) -> list[Span]:
    """The tokenizer can join a number with the following period, which then has the number's tag."""
    trimmed = (
        span._replace(end=span.start + len(text[span.start : span.end].rstrip(".,?!"))) for span in spans
    )
    return [span for span in trimmed if span.start < span.end]


def _is_past_or_conditional(text: str, score: Span) -> bool:
    clause = _CLAUSE_BOUNDARY.split(text[: score.start])[-1] + _CLAUSE_BOUNDARY.split(text[score.start :])[0]
    return bool(_PAST_OR_CONDITIONAL.match(clause))


def _find_instrument(spans: Sequence[list[Span]], index: int, score: Span) -> tuple[int, Span] | None:
    """Return the utterance index and span of the questionnaire that `score` refers to."""
    if name := _link(score, _select(spans[index], "instrument")):
        return index, name
    for earlier in reversed(range(max(index - MAX_LINK_UTTERANCES, 0), index)):
        if names := _select(spans[earlier], "instrument"):
            return earlier, names[-1]
    return None


def _select(spans: list[Span], label: str) -> list[Span]:
    return [span for span in spans if span.label == label]


def _select_current_doses(spans: list[Span]) -> list[Span]:
    return [dose for dose in _select(spans, "dose") if dose.status == "present"]


def _link(value: Span, names: list[Span]) -> Span | None:
    """Return the name of `value`: one that follows closely ("50 mg of X"), or else the last before it."""
    before = [name for name in names if name.end <= value.start]
    after = [name for name in names if name.start >= value.end]
    if before and not (after and after[0].start - value.end <= len(" of ") < value.start - before[-1].end):
        return before[-1]
    return after[0] if after else None


def _get_digits(utterance: Utterance, span: Span, language: str | None) -> str:
    """Return the text of `span` with number words as digits."""
    text = re.sub(r"(?i)^a (?=hundred|thousand)", "one ", utterance.text[span.start : span.end])
    return str(alpha2digit(text, "de" if language == "de" else "en", 0))


def _is_uncertain(utterance: Utterance, span: Span) -> bool:
    return any(
        word.confidence < MIN_WORD_CONFIDENCE
        and spans_overlap((word.first, word.last), (span.start, span.end))
        for word in utterance.words
    )
