"""Finds every mention of a list of terms, including inflected and misrecognized forms."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from engine.pseudonyms.identifiers import find_identifier_spans
from engine.pseudonyms.normalization import (
    WORD,
    compute_fuzzy_keys,
    compute_phonetic_key,
    fold_word,
    iter_stems,
    tokenize_folded,
)
from engine.pseudonyms.terms import PERSON_KINDS, PseudonymMap, Term
from engine.pseudonyms.wordlists import (
    AMBIGUOUS_NAMES,
    CAPITALIZED_STOP_WORDS,
    NAME_PARTICLES,
    NAME_STOP_WORDS,
)

MAX_TERM_WORDS = 12
_WORD_SEPARATOR = re.compile(r"[\s.,'’&_/-]{0,3}")
# "Will you come?" and "So ist es" do not start with a name; "Max hat angerufen" does.
_ORDINARY_SENTENCE_START = re.compile(
    r"(\w+ (I|you|he|she|it|we|they|that|this|there|ich|du|er|sie|es)|"
    r"(?i:so|man|mir|mal|das?) (ist|war|hat))\b"
)


@dataclass(frozen=True, slots=True)
class Mention:
    start: int
    end: int
    term: Term
    pseudonym: str
    kept: bool = False


def count_words(texts: Iterable[str]) -> Counter[str]:
    return Counter(WORD.findall(" ".join(texts)))


def find_common_words(word_counts: Counter[str]) -> frozenset[str]:
    """Return the words that occur mostly in lowercase, as a substitute for a dictionary."""
    return frozenset(
        fold_word(w)
        for w, count in word_counts.items()
        if w.islower() and count > max(1, word_counts[w.title()])
    )


class Matcher:
    """An index of terms. Among terms with the same words, the first takes precedence."""

    def __init__(
        self, terms: Iterable[Term], pseudonym_map: PseudonymMap, common_words: frozenset[str] = frozenset()
    ) -> None:
        self._map, self._common_words = pseudonym_map, common_words | AMBIGUOUS_NAMES
        self._phrases: dict[tuple[str, ...], tuple[Term, str]] = {}
        self._phrase_lengths: dict[str, set[int]] = {}
        self._by_phonetic_key: dict[str, tuple[Term, str]] = {}
        self._by_fuzzy_key: dict[str, tuple[Term, str]] = {}
        self._model_spellings: set[str] = set()
        self._full_name_pseudonyms: set[str] = set()
        self._word_cache: dict[str, tuple[Term, str] | None] = {}
        self._kept_cache: dict[Term, bool] = {}
        for term in terms:
            self._index_term(term)

    def find_mentions(self, text: str) -> list[Mention]:
        """Return sorted, non-overlapping mentions. Those of exempt terms are included, with `kept` set."""
        candidates = list(self.find_term_mentions(text))
        for start, end, kind in find_identifier_spans(text):
            term = Term(text[start:end], kind, "pattern")
            candidates.append(
                Mention(start, end, term, self._map.assign_pseudonym(term), self._is_kept(term))
            )
        merged: list[Mention] = []
        for mention in sorted(candidates, key=lambda mention: (mention.start, mention.kept, -mention.end)):
            last = merged[-1] if merged else None
            if last is None or mention.start >= last.end:
                merged.append(mention)
            elif last.kept and not mention.kept:
                merged[-1] = mention
            elif mention.end > last.end and not mention.kept:
                merged[-1] = Mention(last.start, mention.end, last.term, last.pseudonym)
        return merged

    def _index_term(self, term: Term) -> None:
        words = tokenize_folded(term.text)[:MAX_TERM_WORDS]
        parts = [
            word for word in words if word not in NAME_STOP_WORDS and len(word) > 1 and not word.isdigit()
        ]
        if words and words[-1] in NAME_PARTICLES:  # Minh Le, or Al
            parts.append(words[-1])
        if not words or not (parts or term.source == "added" or (term.source == "known" and len(words) > 1)):
            return
        if term.source == "pattern" and words[0] in self._common_words and term.kind == "name":
            return
        if term.source == "model":
            self._model_spellings.update(WORD.findall(term.text))
        if words in self._phrases:
            return
        entry = term, self._map.assign_pseudonym(term, self._find_existing_pseudonym(term, parts))
        self._index_phrase(words, entry)
        if term.kind in PERSON_KINDS and len(words) > 1:
            self._full_name_pseudonyms.add(entry[1])
            for part in parts:
                part_term = Term(part, term.kind, term.source)
                self._index_phrase((part,), (term, self._map.assign_pseudonym(part_term, entry[1])))
            if len(parts) == 2:
                self._index_phrase((parts[1], parts[0]), entry)

    def _find_existing_pseudonym(self, term: Term, parts: list[str]) -> str | None:
        """Return the pseudonym of an indexed term that `term` is a variant of, or None.

        "Annas", "Ana" and the first full name that starts with "Anna" are variants of "Anna".
        """
        if not parts or term.kind not in PERSON_KINDS[2:]:
            entry = self._match_inflection(parts[0]) if len(parts) == 1 else None
            return entry[1] if entry and entry[0].kind == term.kind else None
        if len(parts) > 1:
            first = self._map.pseudonyms.get(self._map.compute_digest(parts[0]))
            return None if first in self._full_name_pseudonyms else first
        entry = (
            self._phrases.get((parts[0],))
            or self._match_inflection(parts[0])
            or self._by_phonetic_key.get(compute_phonetic_key(parts[0]))
        )
        return entry[1] if entry else None

    def _index_phrase(self, words: tuple[str, ...], entry: tuple[Term, str]) -> None:
        if words in self._phrases and (self._is_kept(entry[0]) or not self._is_kept(self._phrases[words][0])):
            return
        self._phrases[words] = entry
        self._phrase_lengths.setdefault(words[0], set()).add(len(words))
        if len(words) == 1 and len(words[0]) > 2:
            # The model may have detected only the genitive.
            for form in (words[0], words[0].removesuffix("s")):
                self._by_phonetic_key.setdefault(compute_phonetic_key(form), entry)
            for fuzzy_key in compute_fuzzy_keys(words[0]):
                self._by_fuzzy_key.setdefault(fuzzy_key, entry)

    def find_term_mentions(self, text: str) -> Iterator[Mention]:
        words = list(WORD.finditer(text))
        folded = [fold_word(word[0]) for word in words]
        is_lowercase = text.islower()
        for index, word in enumerate(words):
            for length in self._phrase_lengths.get(folded[index], ()):
                if length > 1 and (
                    entry := self._match_phrase(text, words, folded[index : index + length], index)
                ):
                    end = words[min(index + length, len(words)) - 1].end()
                    yield Mention(word.start(), end, *entry, self._is_kept(entry[0]))
            if word[0] not in self._word_cache:
                self._word_cache[word[0]] = self._match_word(word[0])
            entry = self._word_cache[word[0]]
            if folded[index] in AMBIGUOUS_NAMES:
                starts_sentence = not text[max(0, word.start() - 2) : word.start()].strip(" .?!")
                if starts_sentence and _ORDINARY_SENTENCE_START.match(text, word.start()):
                    continue
                entry = self._phrases.get((folded[index],)) if is_lowercase else entry
            if entry:
                yield Mention(word.start(), word.end(), *entry, self._is_kept(entry[0]))

    def _match_phrase(
        self, text: str, words: list[re.Match[str]], folded: list[str], index: int
    ) -> tuple[Term, str] | None:
        gap_indices = range(index, index + len(folded) - 1)
        if not gap_indices or not all(
            _WORD_SEPARATOR.fullmatch(text, words[i].end(), words[i + 1].start()) for i in gap_indices
        ):
            return None
        forms = ((*folded[:-1], last) for last in (folded[-1], *iter_stems(folded[-1])))
        return next((self._phrases[form] for form in forms if form in self._phrases), None)

    def _match_word(self, word: str) -> tuple[Term, str] | None:
        folded, is_lowercase = fold_word(word), word[0].islower()
        if entry := self._phrases.get((folded,)):
            ambiguous_words = AMBIGUOUS_NAMES if entry[0].source in ("known", "added") else self._common_words
            return (
                None
                if is_lowercase and folded in ambiguous_words and word not in self._model_spellings
                else entry
            )
        if (
            folded in self._common_words
            or folded in NAME_STOP_WORDS
            or folded in CAPITALIZED_STOP_WORDS
            or len(folded) < 3
        ):
            return None
        if (entry := self._match_inflection(folded)) or is_lowercase:
            return (
                None
                if is_lowercase and any(stem in self._common_words for stem in iter_stems(folded))
                else entry
            )
        phonetic_matches = (
            self._by_phonetic_key.get(compute_phonetic_key(form))
            for form in (folded, folded.removesuffix("s"))
        )
        fuzzy_matches = (self._by_fuzzy_key.get(form) for form in sorted(compute_fuzzy_keys(folded)))
        return next(filter(None, phonetic_matches), None) or next(filter(None, fuzzy_matches), None)

    def _match_inflection(self, folded: str) -> tuple[Term, str] | None:
        for is_place in (False, True):
            for stem in iter_stems(folded, is_place=is_place):
                if (entry := self._phrases.get((stem,))) and (entry[0].kind == "place") == is_place:
                    return entry
        return None

    def _is_kept(self, term: Term) -> bool:
        if term not in self._kept_cache:
            self._kept_cache[term] = self._map.compute_digest(term.text) in self._map.kept
        return self._kept_cache[term]
