"""Checks the tagger's drug mentions against the drug list and the turns around them."""

import re
from collections.abc import Iterator, Sequence

from engine.core.passages import find_sentence_span
from engine.core.replies import is_assent, is_refusal
from engine.core.session import Session
from models.entities.lexicons import get_generic_name, suggest_drug
from models.entities.tags import Span

MIN_UNLISTED_CONFIDENCE = 0.9
MIN_SIMILAR_CONFIDENCE = 0.6  # for a name that resembles a listed one, in a context of medication
CONTEXT_CHARS = 40  # on each side of an unlisted name
_WORD = re.compile(r"[\w-]+")
_FALSE_START = re.compile(r"\w-+(?:\s|$)|\b(\w+)-\1", re.IGNORECASE)
_MEDICATION_CONTEXT = re.compile(
    r"\b(?:tak(?:e|es|en|ing)|took|(?:m|been|me|still) on|start\w*|prescri\w+|meds|pills?|side effects?|mg"
    r"|nehm\w*|nimm\w*|genommen|krieg\w*|bekomm\w*|verschr\w+|verordn\w+|nebenwirk\w+|tropfen)\b"
    r"|medi[ck]a|tablet|gram|\bdos[ei]|inject|spritz",
    re.IGNORECASE,
)
_SECOND_PERSON = re.compile(
    r"\b(?:your?|youre|sie|ihnen|ihr\w{0,2}|du|dir|dich|dein\w{0,2})\b", re.IGNORECASE
)
_DISCOURSE_MARKER = re.compile(r"\b(?:you know|wissen sie|weißt du)\b", re.IGNORECASE)
_HYPOTHETICAL = re.compile(
    r"\b(?:could|might|can (?:also )?(?:try|give|get|prescribe)|if|ever|tried|heard|either|something like"
    r"|people|könnte\w*|falls|schon mal|entweder|so ?was wie|leute)\b",
    re.IGNORECASE,
)
_POSSESSIVE = re.compile(r"\b(?:your|ihr\w{0,2}|dein\w{0,2}) $", re.IGNORECASE)
_KNOWN_REFERENT = re.compile(r"(?:^|\b(?:the|d(?:as|ie|e[mnr])|vom|zum) )$", re.IGNORECASE)
_QUESTION = re.compile(r"\?$|^(?:(?:and|so|und) )?(?:how|what|any|still|wie|was)\b", re.IGNORECASE)
# Only after these questions does "no" mean that the drug is not taken; compare "Any side effects?"
_INTAKE_QUESTION = re.compile(
    r"\W*(?:\w+,? ){0,2}(?:(?:are|do) you (?:still )?(?:on|tak\w+)|still (?:on|taking)) (?:\w+ )?<drug>"
    r"(?: still| now| at the moment)?\W*$"
    r"|\W*(?:(?:und|also|okay|gut),? )?(?:\w+ <drug>,? (?:das )?)?"
    r"(?:nehmen sie|nimmst du) (?:\w+ ){0,2}(?:<drug> )?(?:\w+ )?(?:noch|<drug>)\W*$",
    re.IGNORECASE,
)


class DrugVerifier:
    def __init__(self, session: Session, spans: Sequence[list[Span]]) -> None:
        """`spans` are the tagger's, by utterance."""
        self._utterances, self._language = session.utterances, session.language
        self.drugs = [list(self._iter_drugs(index, each)) for index, each in enumerate(spans)]
        self._client_statuses: dict[str, set[str]] = {}
        for index, utterance in enumerate(self._utterances):
            for drug in self.drugs[index] if utterance.role == "patient" else ():
                self._client_statuses.setdefault(self._get_name(index, drug), set()).add(drug.status)

    def is_taken(self, index: int, drug: Span, *, has_dose: bool) -> bool:
        """The therapist's mention counts only if it is about the client, who does not contradict it."""
        utterance = self._utterances[index]
        if drug.status != "present" or utterance.role != "therapist":
            return drug.status == "present"
        if statuses := self._client_statuses.get(self._get_name(index, drug), set()) - {"other"}:
            return "present" in statuses
        start, end = find_sentence_span(utterance.text, (drug.start, drug.end), self._language)
        before, after = utterance.text[start : drug.start], utterance.text[drug.end : end]
        sentence = _DISCOURSE_MARKER.sub("", f"{before}<drug>{after}")
        reply = self.find_reply(index, drug)
        if _INTAKE_QUESTION.match(sentence):
            return not is_refusal(reply)
        if _HYPOTHETICAL.search(before) and not _POSSESSIVE.search(before):
            return False
        is_confirmed = _KNOWN_REFERENT.search(before) and is_assent(reply)
        return bool(has_dose or is_confirmed or _QUESTION.search(sentence) or _SECOND_PERSON.search(sentence))

    def find_reply(self, index: int, drug: Span) -> str:
        """Return the client's next sentence if `drug` is in the therapist's last one, and otherwise ""."""
        turns = self._utterances[index : index + 2]
        if [turn.role for turn in turns] != ["therapist", "patient"]:
            return ""
        text, reply = (turn.text for turn in turns)
        if text[find_sentence_span(text, (drug.start, drug.end), self._language)[1] :].strip():
            return ""
        return reply[: find_sentence_span(reply, (0, 0), self._language)[1]]

    def _iter_drugs(self, index: int, spans: list[Span]) -> Iterator[Span]:
        """Yield each medication span, narrowed to the listed drug in it, unless it is implausible."""
        text = self._utterances[index].text
        for span in (span for span in spans if span.label == "medication"):
            parts = [(span.start, span.end), *(m.span() for m in _WORD.finditer(text, span.start, span.end))]
            if listed := next((part for part in parts if get_generic_name(text[slice(*part)], None)), None):
                yield span._replace(start=listed[0], end=listed[1])
            elif self._is_plausible(index, span):
                yield span

    def _is_plausible(self, index: int, span: Span) -> bool:
        """An unlisted name needs two of: high confidence, a similar listed name, a context of medication."""
        text = self._utterances[index].text
        if span.confidence < MIN_SIMILAR_CONFIDENCE or _FALSE_START.search(text[span.start : span.end + 2]):
            return False
        preceding = f"{self._utterances[index - 1].text if index else ''} {text[: span.start]}"
        context = preceding[-CONTEXT_CHARS:] + text[span.start : span.end + CONTEXT_CHARS]
        evidence = (
            span.confidence >= MIN_UNLISTED_CONFIDENCE,
            suggest_drug(text[span.start : span.end], None),
            _MEDICATION_CONTEXT.search(context),
        )
        return sum(map(bool, evidence)) >= 2

    def _get_name(self, index: int, drug: Span) -> str:
        text = self._utterances[index].text[drug.start : drug.end]
        return get_generic_name(text, None) or suggest_drug(text, None) or text.casefold()
