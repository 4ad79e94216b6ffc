"""Extends a sentence to an excerpt that can be read alone: its continuation, question or reply."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from engine.core.replies import FILLERS
from engine.core.session import Session
from engine.core.words import Span, spans_overlap
from engine.notes.terms import extract_terms
from models.text.sentences import MAX_SENTENCE_WORDS, iter_sentence_spans

MAX_BACKCHANNEL_WORDS = 3
MAX_BACKCHANNEL_COUNT = 3  # between two parts of a sentence, or a question and its answer
MAX_QUESTION_WORDS = 50
MAX_REPLY_WORDS = 15
MAX_UNPUNCTUATED_WORDS = 35  # in a transcript without punctuation, every utterance looks unfinished
MAX_ELLIPTICAL_TERMS = 1
MAX_ANAPHORIC_TERMS = 3
COMPLETE_ENDING = re.compile(r"[.?!。？！][\"'’”“)]*$")
DASHES = tuple("-–—")
FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|ich|mein\w*|mich|mir|wir)\b", re.IGNORECASE)
CONFIRMATION_REQUEST = re.compile(
    r"\b(?:ok|okay|right|yeah|yes|sound|work|suit|doable|manage|do that|deal"
    r"|ja|gut|passt|geht|ordnung|einverstanden|machbar|schaff\w+)\b",
    re.IGNORECASE,
)
DEPENDENT_ANSWER = re.compile(
    rf"\W*{FILLERS}(?:yes|yeah|no|not|because|cause|i.d say|ja|nein|nee|doch|weil)\b", re.IGNORECASE
)
ANAPHORA = re.compile(
    rf"\W*{FILLERS}(?:but|because|cause|then|that|it|they|he|she|which|aber|weil|dann|das|er|da)\b",
    re.IGNORECASE,
)


class Fragment(NamedTuple):
    """`text[start:end]` of utterance `utterance`."""

    utterance: int
    start: int
    end: int


class Speaker(NamedTuple):
    role: str | None
    label: str | None


class Sentence(NamedTuple):
    """Several `fragments` if the sentence is interrupted or spans utterances."""

    fragments: tuple[Fragment, ...]
    text: str
    speaker: Speaker
    is_quotable: bool

    @property
    def is_client(self) -> bool:
        return self.speaker.role == "patient"

    @property
    def is_question(self) -> bool:
        """True only for a question to the client."""
        return not self.is_client and self.text.endswith("?")

    @property
    def word_count(self) -> int:
        return len(self.text.split())

    @property
    def is_filler(self) -> bool:
        return bool(re.fullmatch(rf"\W*(?:\[[^][]*\]\W*)?{FILLERS}", f"{self.text} ", re.IGNORECASE))

    @property
    def is_backchannel(self) -> bool:
        return self.word_count <= MAX_BACKCHANNEL_WORDS and not extract_terms(self.text)


class Exchange(NamedTuple):
    sentence: Sentence
    reply: Sentence | None  # the client's
    remaining_share: float  # of the session's words, after `sentence`


class ExcerptFinder:
    def __init__(self, session: Session) -> None:
        self._sentences = _join_fragments(_split_utterances(session))
        self._indices: defaultdict[int, list[tuple[Span, int]]] = defaultdict(list)
        for index, sentence in enumerate(self._sentences):
            for utterance, start, end in sentence.fragments:
                self._indices[utterance].append(((start, end), index))
        self._word_totals = list(accumulate(sentence.word_count for sentence in self._sentences))

    def find_exchange(self, utterance: int, span: Span) -> Exchange | None:
        """Return the last sentence at `span` with the client's reply, or None if `span` is blank."""
        if not (indices := self._find_indices(utterance, span)):
            return None
        remaining_share = 1 - self._word_totals[indices[-1]] / self._word_totals[-1]
        return Exchange(self._sentences[indices[-1]], self._find_reply(indices[-1]), remaining_share)

    def find_excerpt(self, utterance: int, span: Span, *, include_reply: bool = False) -> list[Sentence]:
        """Return the sentences at `span` with their context.

        The client's reply follows a question, and with `include_reply` any sentence of another speaker.
        """
        if not (indices := self._find_indices(utterance, span)):
            return []
        context = self._find_question(indices[0]) or self._find_antecedent(indices[0])
        has_reply = include_reply or self._sentences[indices[-1]].is_question
        excerpt = [*context, *(self._sentences[index] for index in indices)]
        reply = self._find_reply(indices[-1]) if has_reply else None
        return [*excerpt, reply] if reply and reply.word_count <= MAX_REPLY_WORDS else excerpt

    def _find_indices(self, utterance: int, span: Span) -> list[int]:
        return sorted({index for other, index in self._indices[utterance] if spans_overlap(span, other)})

    def _find_question(self, index: int) -> list[Sentence]:
        """Return the other speaker's question if sentence `index` is an elliptical answer to it."""
        answer = self._sentences[index]
        is_elliptical = (
            len(extract_terms(answer.text)) <= MAX_ELLIPTICAL_TERMS
            or DEPENDENT_ANSWER.match(answer.text)
            or (answer.word_count <= MAX_REPLY_WORDS and not FIRST_PERSON.search(answer.text))
        )
        previous = self._list_previous(index) if answer.is_client and is_elliptical else []
        if not previous or not previous[0].is_question or previous[0].word_count > MAX_QUESTION_WORDS:
            return []
        # A "No." between the question and the answer determines the meaning.
        return previous[:1] + [
            sentence
            for sentence in previous[1:]
            if sentence.speaker == answer.speaker and not sentence.is_filler
        ]

    def _find_antecedent(self, index: int) -> list[Sentence]:
        """Return the speaker's previous sentence if sentence `index` is short and refers back to it."""
        sentence = self._sentences[index]
        if len(extract_terms(sentence.text)) > MAX_ANAPHORIC_TERMS or not ANAPHORA.match(sentence.text):
            return []
        return [other for other in self._list_previous(index)[:1] if other.speaker == sentence.speaker]

    def _list_previous(self, index: int) -> list[Sentence]:
        """Return the last quotable sentence before `index` with the backchannels after it, if any."""
        for start in reversed(range(max(0, index - MAX_BACKCHANNEL_COUNT - 1), index)):
            sentence = self._sentences[start]
            if not sentence.is_quotable:
                break
            if not sentence.is_backchannel or sentence.is_question:
                return self._sentences[start:index]
        return []

    def _find_reply(self, index: int) -> Sentence | None:
        """Return the client's reply to sentence `index`, which a request for confirmation may follow."""
        if self._sentences[index].is_client:
            return None
        for sentence in self._sentences[index + 1 : index + 2 + MAX_BACKCHANNEL_COUNT]:
            if sentence.is_client and not sentence.is_filler:
                return sentence if sentence.is_quotable else None
            if sentence.is_question:
                if sentence.word_count > MAX_REPLY_WORDS or not CONFIRMATION_REQUEST.search(sentence.text):
                    break
            elif extract_terms(sentence.text):
                break
        return None


def _split_utterances(session: Session) -> list[Sentence]:
    return [
        Sentence(
            (Fragment(index, *span),),
            utterance.text[slice(*span)],
            Speaker(utterance.role, utterance.speaker),
            not utterance.doubtful
            and not any(
                key.review == "rejected" and spans_overlap(span, (key.start, key.end))
                for key in utterance.key_sentences
            ),
        )
        for index, utterance in enumerate(session.utterances)
        for span in iter_sentence_spans(utterance.text, session.language or "en")
    ]


def _join_fragments(parts: Sequence[Sentence]) -> list[Sentence]:
    """Join each unfinished sentence with its continuation, which backchannels may precede."""
    sentences: list[Sentence] = []
    for part in parts:
        index = len(sentences) - 1
        while (
            index > max(0, len(sentences) - 1 - MAX_BACKCHANNEL_COUNT)
            and sentences[index].is_backchannel
            and not _is_continuation(sentences[index], part)
        ):
            index -= 1
        if sentences and _is_continuation(head := sentences[index], part):
            sentences[index] = head._replace(
                fragments=head.fragments + part.fragments, text=f"{head.text} {part.text}"
            )
        else:
            sentences.append(part)
    return sentences


def _is_continuation(head: Sentence, part: Sentence) -> bool:
    if head.speaker != part.speaker or not (head.is_quotable and part.is_quotable):
        return False
    if head.is_filler or part.is_filler:
        return False
    max_word_count = MAX_SENTENCE_WORDS if head.text.endswith((",", *DASHES)) else MAX_UNPUNCTUATED_WORDS
    if COMPLETE_ENDING.search(head.text) or head.word_count + part.word_count > max_word_count:
        return False
    if part.text.startswith(DASHES):
        return True
    # A dash before a capital letter marks an abandoned sentence.
    return not part.is_backchannel and (part.text[0].islower() or not head.text.endswith(DASHES))
