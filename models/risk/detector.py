"""Finds the exchanges on risk topics: a screen reads every segment, and a verifier those that it flags."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from models.risk.findings import SegmentFinding, group_findings
from models.risk.labels import DENIED, DISCLOSED, NONE
from models.risk.lexical import LexicalClassifier
from models.risk.polarity import PolarityClassifier
from models.risk.screen import RiskScreen
from models.risk.verifier import RiskVerifier
from models.risk.windows import plan_windows
from models.text.segments import Segment
from models.text.weights import Array

MAX_SEGMENT_WORDS = 50  # callers split longer turns, at sentence boundaries where possible
SUPPORTED_LANGUAGES = ("en", "de")  # those that the built-in model was measured on
CANDIDATE_THRESHOLD = 0.1  # of the screen's probability that a segment touches a topic
VERIFIER_WEIGHT = 0.7  # in the mean of both passes
# Of the screen, the verifier and the polarity classifier, in the log odds of a disclosure against a denial.
STANCE_WEIGHTS = (0.5, 0.55, 0.7)
STANCE_BIAS = 0.3
# Of the screen, the verifier and the lexical classifier, in the log odds that a segment touches a topic.
RELEVANCE_WEIGHTS = (0.4, 0.6, 1.1)
RELEVANCE_BIAS = 2.2
MAX_LEXICAL_LOG_ODDS = -1.0  # higher values add no evidence: a look-alike has the words of a disclosure


class RiskDetector:
    def __init__(self, screen: RiskScreen, verifier: RiskVerifier) -> None:
        self.screen, self.verifier = screen, verifier
        self.polarity, self.lexical = PolarityClassifier(), LexicalClassifier()

    def detect(self, segments: Sequence[Segment]) -> list[SegmentFinding]:
        if not segments:
            return []
        screened = self.screen.predict_probabilities(segments)
        lexical_log_odds = self.lexical.predict_log_odds([segment.content for segment in segments])
        is_candidate = 1 - screened[..., NONE].min(1) > CANDIDATE_THRESHOLD
        is_candidate |= lexical_log_odds.max(1) > 0
        is_candidate[1:] |= is_candidate[:-1].copy()  # the screen may miss a short answer
        probabilities, verified = screened.copy(), screened.copy()
        word_offsets = [0, *accumulate(len(segment.content.split()) for segment in segments)]
        for window, targets in plan_windows(word_offsets, np.flatnonzero(is_candidate).tolist()):
            predictions = self.verifier.predict_probabilities(segments[window.start : window.stop])
            for target in targets:
                verified[target] = predictions[target - window.start]
                probabilities[target] = combine_passes(
                    screened[target], verified[target], self._predict_polarity(segments, target)
                )
        return group_findings(probabilities, pool_relevance(screened, verified, lexical_log_odds))

    def _predict_polarity(self, segments: Sequence[Segment], index: int) -> float:
        """Return 0 unless the segment is the client's whole reply: a continuation may retract a "No"."""
        is_reply = index > 0 and segments[index].is_patient and not segments[index - 1].is_patient
        if not is_reply or any(following.is_patient for following in segments[index + 1 : index + 2]):
            return 0.0
        return self.polarity.predict_log_odds(segments[index - 1].content, segments[index].content)


def combine_passes(screened: Array, verified: Array, polarity_log_odds: float) -> Array:
    """Average two (topics, classes) arrays, then split disclosure from denial by the pooled log odds."""
    combined = screened + VERIFIER_WEIGHT * (verified - screened)
    screen_weight, verifier_weight, polarity_weight = STANCE_WEIGHTS
    log_odds = (
        screen_weight * _compute_log_odds(screened)
        + verifier_weight * _compute_log_odds(verified)
        + polarity_weight * polarity_log_odds
        + STANCE_BIAS
    )
    total = combined[:, DISCLOSED] + combined[:, DENIED]
    # The polarity classifier cannot overrule both passes in favor of a denial.
    floor = np.minimum(screened[:, DISCLOSED], verified[:, DISCLOSED])
    combined[:, DISCLOSED] = np.maximum(total / (1 + np.exp(-log_odds)), floor)
    combined[:, DENIED] = total - combined[:, DISCLOSED]
    return combined


def pool_relevance(screened: Array, verified: Array, lexical_log_odds: Array) -> Array:
    """Return the (segments, topics) probability that a segment touches a topic."""
    screen_log_odds, verifier_log_odds = (
        np.log((1 + 1e-4 - array[..., NONE]) / (array[..., NONE] + 1e-4)) for array in (screened, verified)
    )
    capped_log_odds = np.minimum(lexical_log_odds, MAX_LEXICAL_LOG_ODDS)
    log_odds = np.stack([screen_log_odds, verifier_log_odds, capped_log_odds], -1) @ RELEVANCE_WEIGHTS
    return np.asarray(1 / (1 + np.exp(-log_odds - RELEVANCE_BIAS)))


def _compute_log_odds(probabilities: Array) -> Array:
    return np.asarray(np.log((probabilities[:, DISCLOSED] + 1e-5) / (probabilities[:, DENIED] + 1e-5)))
