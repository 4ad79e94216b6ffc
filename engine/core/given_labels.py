"""An utterance's `behaviour` and `talk_type`. A label from a person or the input is never overwritten."""

from typing import Any, get_args

from msgspec.structs import replace

from engine.core.session import LabelField, Role, TalkType, TherapistBehavior, Utterance

LABEL_VALUES: dict[LabelField, tuple[str, ...]] = {
    "behaviour": get_args(TherapistBehavior),
    "talk_type": get_args(TalkType),
}
LABEL_FIELD_BY_ROLE: dict[Role | None, LabelField] = {"therapist": "behaviour", "patient": "talk_type"}


def set_given_label(utterance: Utterance, name: LabelField, value: str) -> Utterance:
    fields: dict[str, Any] = {name: value, "given_labels": tuple(sorted({*utterance.given_labels, name}))}
    return replace(utterance, **fields)


def set_predicted_labels(utterance: Utterance, **predictions: str | None) -> Utterance:
    """Set the label fields named in `predictions`, except those in `utterance.given_labels`."""
    fields: dict[str, Any] = {n: value for n, value in predictions.items() if n not in utterance.given_labels}
    return replace(utterance, **fields)


def clear_predictions(utterance: Utterance) -> Utterance:
    """Remove the signal and the predicted labels, which are valid for one text and role only."""
    return set_predicted_labels(replace(utterance, signal=None), behaviour=None, talk_type=None)


def mark_labels_as_given(utterance: Utterance) -> Utterance:
    return replace(utterance, given_labels=tuple(name for name in LABEL_VALUES if getattr(utterance, name)))


def merge_given_labels(target: Utterance, source: Utterance) -> Utterance:
    """Return `target` with those given labels of `source` that it lacks."""
    for name in source.given_labels:
        if name not in target.given_labels:
            target = set_given_label(target, name, getattr(source, name))
    return target
