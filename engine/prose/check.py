"""Compares a generated sentence with its passage, term by term. It prefers a false rejection."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Literal

from engine.prose.eligibility import mentions_drug_or_risk
from engine.prose.passages import SourcePassage, SpeakerRole
from engine.prose.terms import (
    QUESTION,
    Term,
    extract_clauses,
    extract_passage_terms,
    get_decisive_stems,
    normalize_address,
    split_words,
)
from engine.prose.vocabulary import VOCABULARIES

Failure = Literal["form", "reserved", "addition", "qualifier", "speaker", "order"]

LOOSE_QUALIFIERS = frozenset({"maybe", "want", "must", "try"})  # whose scope a paraphrase often moves
MIN_TERMS_FOR_PARAPHRASE = {"patient": 3, "therapist": 1}
MIN_PREFIX_LENGTH = 5  # of a stem that matches a longer one, as in a compound or a derivation
# An adverb of the passage that precedes the reporting verb would describe the speaker.
SENTENCE_FORM = re.compile(
    r"(?!\w+ \w+ \w+ly (?:said|stated|reported))\w+ \w+ (?:[\w ,:'’%$€£/–-]|\.(?=\d))+\."
)


def check_sentence(sentence: str, passage: SourcePassage) -> Failure | None:
    """The subject of `sentence` must be the speaker `passage.role`."""
    language, lowercase = passage.language, sentence.lower()
    vocabulary = VOCABULARIES[language]
    if not SENTENCE_FORM.fullmatch(sentence):
        return "form"
    if mentions_drug_or_risk(sentence, language) or vocabulary.agreement_pattern.search(lowercase):
        return "reserved"
    clauses, source = extract_clauses(sentence, language, is_written=True), extract_passage_terms(passage)
    matched = [[term for term in clause if any(_is_match(term, t) for t in source)] for clause in clauses]
    unmatched = set(chain(*clauses)).difference(*matched)
    if not any(matched) or (
        unmatched and not _is_paraphrase(sentence, unmatched, matched, passage.role, language)
    ):
        return "addition"
    if vocabulary.question_pattern.match(lowercase) and "?" not in passage.text:
        return "qualifier"
    is_topic = vocabulary.topic_pattern.match(lowercase)
    ignored = {QUESTION} if vocabulary.reflection_pattern.match(lowercase) else set()
    for clause in matched:
        if _adds_qualifier(clause, source) or (
            _find_omitted_qualifiers(clause, source) - ignored and not is_topic
        ):
            return "qualifier"
    if not _has_same_persons(lowercase, passage):
        return "speaker"
    return None if all(_is_subsequence(clause, source) for clause in matched) else "order"


def _is_subsequence(clause: Sequence[Term], source: Sequence[Term]) -> bool:
    """A term that moves within its clause usually attaches to other words than it did in `source`."""
    remaining = iter(source)
    return all(any(_is_match(term, other) for other in remaining) for term in clause)


def _is_paraphrase(
    sentence: str, unmatched: set[Term], matched: Sequence[list[Term]], role: SpeakerRole, language: str
) -> bool:
    """Return True for one new word among enough spoken ones, unless it is a number, name or decisive."""
    [term, *others] = unmatched
    names = re.findall(r"(?<= )[A-Z]\w+", sentence) if language == "en" else []
    return (
        not others
        and not term.stem[0].isdigit()
        and term.stem not in get_decisive_stems(language)
        and not any(name.lower().startswith(term.stem[:-1]) for name in names)
        and all(matched)
        and sum(map(len, matched)) >= MIN_TERMS_FOR_PARAPHRASE[role]
        and term.qualifiers <= set(chain(*(other.qualifiers for other in chain(*matched))))
    )


def _is_match(term: Term, source: Term) -> bool:
    if term.stem[0].isdigit():
        return term.stem == source.stem and term.unit in ("", source.unit)
    shorter, longer = sorted((term.stem, source.stem), key=len)
    return shorter == longer or (len(shorter) >= MIN_PREFIX_LENGTH and longer.startswith(shorter))


def _adds_qualifier(clause: Sequence[Term], source: Sequence[Term]) -> bool:
    """Return True if `clause` has a qualifier that `source` applies to none of the same terms."""
    shared = (a.qualifiers & b.qualifiers for a in clause for b in source if _is_match(a, b))
    allowed = set[str]().union(*shared, *(term.qualifiers & LOOSE_QUALIFIERS for term in source))
    return not all(term.qualifiers <= allowed for term in clause)


def _find_omitted_qualifiers(clause: Sequence[Term], source: Sequence[Term]) -> set[str]:
    """Return the qualifiers that `clause` omits from a head term, or from half of its terms."""
    omitted_counts: Counter[str] = Counter()
    for term in clause:
        mentions = [other for other in source if _is_match(term, other)]
        is_head = any(mention.is_head for mention in mentions)
        for qualifier in frozenset.intersection(*(m.qualifiers for m in mentions)) - term.qualifiers:
            omitted_counts[qualifier] += len(clause) if is_head and qualifier != QUESTION else 1
    # An answer takes most of its terms from the question, but not all.
    if omitted_counts[QUESTION] < len(clause):
        del omitted_counts[QUESTION]
    return {qualifier for qualifier, count in omitted_counts.items() if 2 * count >= len(clause)}


def _has_same_persons(sentence: str, passage: SourcePassage) -> bool:
    """Return True if `sentence` names the listener only where `passage` does, and no pronoun is ambiguous."""
    language, role = passage.language, passage.role
    vocabulary = VOCABULARIES[language]
    text = " ".join(normalize_address(t) for t in passage.turns if t.role == role)
    spoken, written = set(split_words(text, language)), set(split_words(sentence, language))
    names_listener = vocabulary.role_nouns["patient" if role == "therapist" else "therapist"].search(sentence)
    has_pronoun = not written.isdisjoint(vocabulary.speaker_pronouns)
    addresses_listener = not spoken.isdisjoint(vocabulary.second_person)
    if written & (vocabulary.first_person | vocabulary.second_person):
        return False
    if has_pronoun and language == "de" and spoken & (vocabulary.speaker_pronouns - {"sein"}):
        return False  # `neutralize_gender` would change the pronoun of another man
    if names_listener:
        return addresses_listener
    is_impersonal = vocabulary.topic_pattern.match(sentence) or vocabulary.remark_pattern.match(sentence)
    # A therapist's "I" may be a reflection in the client's voice, and "you" must not become the therapist.
    return role == "patient" or (not has_pronoun and bool(is_impersonal or not addresses_listener))
