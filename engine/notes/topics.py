"""Chooses the phrases that name the topics of a session: its main ones, and others that no statement has."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from engine.core.annotations import Annotation
from engine.core.session import Session, Utterance, is_label_enabled
from engine.core.words import Span, spans_overlap
from engine.notes.selection import count_spoken_words
from engine.notes.statements import Candidate, Quote
from engine.notes.terms import TRANSCRIBER_NOTE, collect_quoted_terms, extract_terms
from engine.prose.eligibility import mentions_drug_or_risk
from models.text.sentences import find_sentence_spans

MAIN_TOPIC_COUNT = 3
MAX_TOPIC_COUNT = 8
MIN_TOPIC_WEIGHT = 0.2
MIN_SESSION_WORDS = 150  # the draft quotes most of a shorter session
MAX_PHRASE_WORDS = 3
# An emotion or a person says little without its sentence.
TOPIC_LABELS = ("Symptom", "Behavior", "Life_Event", "Coping_Mechanism", "Trigger")
ENTITY_PHRASE = re.compile(rf"[^\W\d_]+(?:[ -][^\W\d_]+){{0,{MAX_PHRASE_WORDS - 1}}}")
# English: one or two words after a determiner or preposition, up to a function word or punctuation.
# German: a capitalized word inside a sentence.
NOUN_PHRASES = {
    "en": re.compile(
        r"\b(?i:my|your|his|their|the|an?|some|of|about|for|with) "
        r"(?P<phrase>[a-z]{3,}(?: [a-z]{3,}(?<!ed)(?<!ing))??)(?<![^i]ly)(?<!ful)(?<!ous)"
        r"(?=[.,?!]| (?:and|or|but|so|is|are|was|has|that|to|in|on|at|of|for|with|when|because|I|you)\b)"
    ),
    "de": re.compile(r"(?<=[a-zäöüß] )(?!Ihr)(?P<phrase>[A-ZÄÖÜ][a-zäöüß]{3,})(?![\w-])"),
}
# Nouns of conversation, time and quantity, which name no topic.
_GENERIC_TEXT = """
afternoon amount appointment area best better big case certain chance chat circumstance client conversation
couple course day deal difference different eight end evening example fact feel feeling first five form four
half hand help hour idea important information issue last life line long main matter mind minute moment month
morning need news next night nine number part past patient people person picture place point problem question
reason rest scale second sense session seven side situation six start step talk talking ten term thinking
thought three time today top two type want week weekend while whole year
abend ahnung anfang art beispiel einzige ende fall frage gedanke gefühl gespräch grund hinsicht idee jahr
leben leute mensch minute moment monat morgen ordnung paar problem punkt schritt seite sinn situation skala
stunde stück tag teil termin thema weile weise woche zeit
"""
GENERIC_TERMS = frozenset(extract_terms(_GENERIC_TEXT))


def select_topics(
    session: Session, term_weights: Mapping[str, float], selected: Sequence[Candidate], *, signals: bool
) -> list[Quote]:
    """Return the phrases of the highest weight. Beyond MAIN_TOPIC_COUNT, `selected` must lack their terms."""
    if count_spoken_words(session.utterances) < MIN_SESSION_WORDS:
        return []
    phrases = {quote: set(extract_terms(quote.text)) for quote in _iter_phrases(session, signals=signals)}
    weights = {quote: fmean(term_weights.get(t, 0) for t in terms) for quote, terms in phrases.items()}
    quoted_terms, listed_terms = collect_quoted_terms(selected), set[str]()
    topics: list[Quote] = []
    for quote in sorted(phrases, key=lambda quote: -weights[quote]):
        if weights[quote] < MIN_TOPIC_WEIGHT or len(topics) == MAX_TOPIC_COUNT:
            break
        is_new = len(topics) < MAIN_TOPIC_COUNT or not phrases[quote] <= quoted_terms
        if is_new and phrases[quote].isdisjoint(listed_terms):
            topics.append(quote)
            listed_terms |= phrases[quote]
    return topics if len(topics) >= MAIN_TOPIC_COUNT else []


def _iter_phrases(session: Session, *, signals: bool) -> Iterator[Quote]:
    """Yield entities and recurring noun phrases. A drug or a risk word would mislead out of context."""
    if (language := session.language) not in NOUN_PHRASES:
        return
    utterance_counts = Counter(term for u in session.utterances for term in set(extract_terms(u.text)))
    for index, utterance in enumerate(session.utterances):
        if utterance.doubtful or utterance.risk_mentions:
            continue
        text, excluded = utterance.text, _list_excluded_spans(utterance, signals=signals)
        spans = [
            (entity.start, entity.end)
            for entity in utterance.entities
            if entity.label in TOPIC_LABELS and ENTITY_PHRASE.fullmatch(text, entity.start, entity.end)
        ]
        for match in NOUN_PHRASES[language].finditer(text):
            recurring_terms = [t for t in extract_terms(match["phrase"]) if utterance_counts[t] > 1]
            if len(recurring_terms) == len(match["phrase"].split()):
                spans.append(match.span("phrase"))
        for start, end in spans:
            if (
                not GENERIC_TERMS.issuperset(extract_terms(text[start:end]))
                and not any(spans_overlap((start, end), span) for span in excluded)
                and not mentions_drug_or_risk(text[start:end], language)
            ):
                yield Quote(index, start, end, text[start:end])


def _list_excluded_spans(utterance: Utterance, *, signals: bool) -> list[Span]:
    """Return what is rejected, denied, disabled or only asked about, medication, and transcriber's notes."""
    annotations: list[Annotation] = [
        *(sentence for sentence in utterance.key_sentences if sentence.review == "rejected"),
        *(
            entity
            for entity in utterance.entities
            if entity.review == "rejected"
            or entity.status == "denied"
            or not is_label_enabled(entity.label, signals=signals)
        ),
        *utterance.medications,
    ]
    spans = [(a.start, a.end) for a in annotations]
    spans += (match.span() for match in TRANSCRIBER_NOTE.finditer(utterance.text))
    if utterance.role != "patient":  # the client may deny what a question names
        text = utterance.text
        spans += (span for span in find_sentence_spans(text) if text[slice(*span)].rstrip().endswith("?"))
    return spans
