"""Selects each window's language, and the session's by a duration-weighted vote."""

from collections import defaultdict
from collections.abc import Mapping

from engine.core.session import LANGUAGES

UNSUPPORTED_LANGUAGE_PRIOR = 0.05  # an accent is often misdetected as such a language
FULL_WEIGHT_SECONDS = 6.0  # Whisper's probabilities are down-weighted for less speech than this
SESSION_LANGUAGE_PRIOR = 8.0  # relative to another supported language
SETTLED_SECONDS = 120.0  # of the leading language


class LanguageVote:
    def __init__(self) -> None:
        self._seconds_by_language: dict[str, float] = defaultdict(float)

    def add(self, language: str, seconds: float) -> None:
        self._seconds_by_language[language] += seconds

    @property
    def leading_language(self) -> str | None:
        totals = dict(self._seconds_by_language)
        return max(totals, key=totals.__getitem__, default=None)

    def is_settled_on(self, language: str) -> bool:
        return language == self.leading_language and self._seconds_by_language[language] >= SETTLED_SECONDS

    def select_language(self, probabilities: Mapping[str, float], seconds: float) -> str:
        """Return the most probable language of a window.

        A window that is clearly in another language keeps it: forcing a language makes Whisper translate.
        """
        leading_language, weight = self.leading_language, min(1.0, seconds / FULL_WEIGHT_SECONDS)

        def score_language(language: str) -> float:
            prior = (
                SESSION_LANGUAGE_PRIOR
                if language == leading_language
                else 1.0
                if language in LANGUAGES
                else UNSUPPORTED_LANGUAGE_PRIOR
            )
            return float(prior * probabilities[language] ** weight)

        return max(probabilities, key=score_language)
