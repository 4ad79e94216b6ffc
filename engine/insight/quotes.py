"""The quotes behind a client's history. Utterances are loaded only when their quote is read."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from engine.core.digest import MentionStatus, iter_self_reports
from engine.core.errors import UserError
from engine.core.passages import extract_quote, get_time_at_offset
from engine.core.risk import WrittenFinding
from engine.core.sanitization import collapse_whitespace
from engine.core.session import Entity, Measure, Medication, TypedScore
from engine.insight.history import AnyFinding, ConceptHistory, Fact
from engine.vault import SessionInfo, Vault
from engine.vault.lazy_transcript import LazyTranscript
from localization import _

MAX_CACHED_SESSIONS = 64
_STALE_ERRORS = (IndexError, StopIteration, UserError)  # the utterance, mention or chunk no longer exists


class Quote(NamedTuple):
    utterance_index: int | None  # None if the source is not in the transcript
    offset: int
    start: float | None
    text: str
    phrase: str  # the part of `text` to highlight
    is_reviewed: bool
    status: MentionStatus = "present"


class QuoteLoader:
    """Methods return None if the session was changed or erased after the history was built."""

    def __init__(self, vault: Vault, sessions: Sequence[SessionInfo]) -> None:
        self._sessions = sessions
        self._get_transcript = lru_cache(MAX_CACHED_SESSIONS)(
            lambda index: LazyTranscript(vault.database, sessions[index].id)
        )

    def load_mention(self, history: ConceptHistory, session_index: int, ordinal: int) -> Quote | None:
        """Return the mention number `ordinal` of `history` in one session, denials included."""
        with suppress(*_STALE_ERRORS):
            reports = iter_self_reports(self._get_transcript(session_index))
            matches = (report for report in reports if report[2] in history.key_counts)
            index, entity, key = next(islice(matches, ordinal, None))
            return self._quote_span(session_index, index, entity)._replace(status=key.status)
        return None

    def load_value(self, fact: Fact[Medication] | Fact[Measure | TypedScore]) -> Quote | None:
        if isinstance(value := fact.value, TypedScore):
            return Quote(None, 0, None, _("typed in"), "", is_reviewed=True)
        with suppress(*_STALE_ERRORS):
            return self._quote_span(fact.session_index, fact.utterance_index, value)
        return None

    def load_finding(self, fact: Fact[AnyFinding]) -> Quote | None:
        """Return the whole exchange, with its turns separated by dashes."""
        if isinstance(finding := fact.value, WrittenFinding):
            return Quote(None, 0, None, finding.comment or _("written in its note"), "", is_reviewed=True)
        with suppress(*_STALE_ERRORS):
            utterances = self._get_transcript(fact.session_index)
            index, offset, _end = finding.spans[0]
            text = " — ".join(
                prefix + collapse_whitespace(utterances[i].text[start:end])
                for prefix, (i, start, end) in zip(finding.gap_prefixes, finding.spans, strict=True)
            )
            start_time = get_time_at_offset(utterances[index], offset)
            return Quote(index, offset, start_time, text, "", finding.review == "accepted")
        return None

    def _quote_span(self, session_index: int, index: int, annotation: Entity | Medication | Measure) -> Quote:
        utterance, start, end = self._get_transcript(session_index)[index], annotation.start, annotation.end
        text = extract_quote(utterance.text, (start, end), self._sessions[session_index].language)
        phrase, start_time = (
            collapse_whitespace(utterance.text[start:end]),
            get_time_at_offset(utterance, start),
        )
        return Quote(index, start, start_time, text, phrase, annotation.review == "accepted")
