"""The classifier's inputs, weights and outputs. They pass between processes, so they need no numpy."""

from msgspec import Struct

NO_CODE = ""


class Example(Struct, frozen=True, array_like=True, gc=False):
    """`texts[utterance_index][start:end]` of its dialogue, for the classifier number `task`."""

    task: int
    utterance_index: int
    start: int
    end: int
    label: str = NO_CODE


class Dialogue(Struct, frozen=True):
    texts: list[str]
    examples: list[Example]


class LinearWeights(Struct, frozen=True):
    """A row of `coefficients` and an intercept for each label. They are client data."""

    labels: list[str]
    coefficients: list[list[float]]
    intercepts: list[float]


class TrainedClassifier(Struct, frozen=True):
    weights: LinearWeights
    kappa: float  # between the labels and the cross-validated predictions


class CodePrediction(Struct, frozen=True, array_like=True, gc=False):
    label: str
    confidence: float
