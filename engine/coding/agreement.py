"""Agreement between two raters, on the utterances that both have finished."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from engine.coding.codebook import Codebook
from engine.core.ratings import get_codes, get_rating
from engine.core.session import Session

CodePair = tuple[frozenset[str], frozenset[str]]


class Agreement(NamedTuple):
    """Of a whole utterance scheme if `code` is None, and otherwise of that code's presence in an utterance.

    `kappa` and `alpha` are None where they are undefined: both raters gave one value throughout.
    """

    scheme: str
    code: str | None
    sessions: int
    utterances: int
    disagreements: int
    kappa: float | None
    alpha: float | None


def compute_agreement(
    sessions: Iterable[Session], codebook: Codebook, raters: tuple[int, int]
) -> list[Agreement]:
    """Pool the utterances of `sessions`. "No code" is a category. A scheme without any pair is omitted."""
    pairs: dict[str, list[CodePair]] = defaultdict(list)
    session_counts: dict[str, int] = defaultdict(int)
    for session in sessions:
        for scheme in codebook.schemes:
            session_pairs = list(_iter_pairs(session, scheme.name, raters))
            pairs[scheme.name] += session_pairs
            session_counts[scheme.name] += bool(session_pairs)
    results = []
    for scheme in filter(lambda scheme: pairs[scheme.name], codebook.schemes):
        code_names = [code.name for code in scheme.codes]
        for code in [None, *code_names] if scheme.unit == "utterance" else code_names:
            first, second = (
                [str(code in codes) if code else min(codes, default="") for codes in column]
                for column in zip(*pairs[scheme.name], strict=True)
            )
            disagreement_count = sum(a != b for a, b in zip(first, second, strict=True))
            counts = session_counts[scheme.name], len(first), disagreement_count
            results.append(Agreement(scheme.name, code, *counts, *_compute_coefficients(first, second)))
    return results


def _iter_pairs(session: Session, scheme: str, raters: tuple[int, int]) -> Iterator[CodePair]:
    for utterance in session.utterances:
        first, second = (get_rating(utterance, scheme, rater) for rater in raters)
        if first and second and first.finished and second.finished:
            yield get_codes(utterance, first), get_codes(utterance, second)


def _compute_coefficients(first: list[str], second: list[str]) -> tuple[float | None, float | None]:
    """Return Cohen's kappa and Krippendorff's alpha for nominal data."""
    from nltk.metrics.agreement import AnnotationTask
    from sklearn.metrics import cohen_kappa_score

    if len({*first, *second}) < 2:
        return None, None
    task = AnnotationTask(
        (rater, index, label)
        for rater, labels in enumerate((first, second))
        for index, label in enumerate(labels)
    )
    return round(float(cohen_kappa_score(first, second)), 4), round(float(task.alpha()), 4)
