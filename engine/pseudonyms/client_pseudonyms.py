"""Loads, previews, edits and applies the pseudonyms of one client."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version

import msgspec

from engine.core.errors import UserError
from engine.core.sanitization import collapse_whitespace, sanitize_line
from engine.core.session import Session
from engine.notes import load_note_text, load_private_note_text
from engine.pseudonyms.detection import FindNames, extract_speaker_term, extract_tagged_terms, find_terms
from engine.pseudonyms.documents import NAMES_DOCUMENT, PSEUDONYMS_DOCUMENT, DetectedNames
from engine.pseudonyms.identifiers import find_suspected_spans
from engine.pseudonyms.matching import MAX_TERM_WORDS, Matcher, Mention, count_words, find_common_words
from engine.pseudonyms.normalization import tokenize_folded
from engine.pseudonyms.rewriting import rewrite_session, rewrite_text
from engine.pseudonyms.terms import PseudonymMap, Term, TermKind
from engine.vault import Vault
from engine.vault.kinds import DocumentKind
from engine.vault.treatment_plan import TREATMENT_PLAN_DOCUMENT
from engine.vault.vocabulary import load_vocabulary

_PROGRAM_VERSION = version("therapy-tui")
_CONTEXT_CHARS = 40  # on each side of an example


@dataclass
class Replacement:
    term: Term
    pseudonym: str
    kept: bool
    example: tuple[str, str, str]  # before, the mention, after
    form_counts: Counter[str] = field(default_factory=Counter)

    @property
    def is_suspected(self) -> bool:
        """True for a number that may be an identifier, but is not replaced."""
        return not self.pseudonym

    @property
    def spellings(self) -> str:
        return ", ".join(collapse_whitespace(form) for form, _ in self.form_counts.most_common())


class ClientPseudonyms:
    def __init__(
        self,
        vault: Vault,
        client_id: str,
        session_ids: Sequence[str],
        find_names: FindNames,
        on_progress: Callable[[float], None] = lambda fraction: None,
    ) -> None:
        self._vault, self._client_id = vault, client_id
        self._map: PseudonymMap
        self._stored_map: bytes | None
        self._text_hashes: dict[str, int] = {}
        self._word_counts = Counter[str]()
        detected: list[Term] = []
        for index, session_id in enumerate(session_ids):
            on_progress(index / len(session_ids))
            detected += self._detect_terms(session_id, find_names)
        plan = vault.documents.load(client_id, TREATMENT_PLAN_DOCUMENT)
        self._plan_texts = plan.texts if plan else []
        if self._plan_texts:
            languages = (info.language for info in reversed(vault.sessions.all(client_id)))
            detected += find_terms(self._plan_texts, next(filter(None, languages), None), find_names)
        self._source_ids = list(session_ids)
        for info in vault.sessions.all(client_id):  # a name from another session may be undetected here
            if info.id not in self._text_hashes and (cached := vault.documents.load(info.id, NAMES_DOCUMENT)):
                detected += cached.terms
                self._source_ids.append(info.id)
        self._known_terms = [
            Term(vault.clients.get(client_id).name, "client", "known"),
            Term(vault.user, "clinician", "known"),
        ]
        detected += [Term(word, "name", "known") for word in load_vocabulary(vault, client_id)]
        # Sort full names first and stems before inflections, so that variants reuse their pseudonym.
        self._detected_terms = sorted(
            dict.fromkeys(detected), key=lambda t: (t.kind == "name", " " not in t.text, t.text.endswith("s"))
        )
        self._common_words = find_common_words(self._word_counts)
        self._load_map()
        self.save()

    @property
    def client_code(self) -> str:
        return self._map.client_code

    def get_session_code(self, session_id: str) -> str:
        return self._map.get_session_code(session_id)

    def pseudonymize_text(self, text: str) -> str:
        return self._run_transaction(lambda: rewrite_text(text, self._matcher))

    def pseudonymize_session(self, session_id: str, session: Session) -> Session:
        if self._text_hashes.get(session_id) != _hash_utterance_texts(session):
            raise UserError("A session changed after it was searched for names. Export again.")
        return self._run_transaction(lambda: rewrite_session(session, self._matcher))

    def preview_replacements(self) -> list[Replacement]:
        """Return the replacements in the sessions and their notes, in order of first mention."""
        return self._run_transaction(lambda: self._list_replacements(self._matcher.find_mentions))

    def preview_suspected_identifiers(self) -> list[Replacement]:
        """Return the numbers that remain in the text, and may be identifiers."""
        return self._run_transaction(lambda: self._list_replacements(self._find_suspected_mentions))

    def _find_suspected_mentions(self, text: str) -> list[Mention]:
        spans = list(find_suspected_spans(text))
        mentions = self._matcher.find_mentions(text) if spans else []
        offsets = {offset for mention in mentions for offset in range(mention.start, mention.end)}
        return [
            Mention(start, end, Term(text[start:end], "number", "pattern"), "", kept=True)
            for start, end in spans
            if offsets.isdisjoint(range(start, end))
        ]

    def _list_replacements(self, find_mentions: Callable[[str], list[Mention]]) -> list[Replacement]:
        rows: dict[Term, Replacement] = {}
        for text in self.iter_texts():
            for mention in find_mentions(text):
                start, end = mention.start, mention.end
                example = (
                    text[max(0, start - _CONTEXT_CHARS) : start],
                    text[start:end],
                    text[end : end + _CONTEXT_CHARS],
                )
                row = rows.setdefault(
                    mention.term, Replacement(mention.term, mention.pseudonym, mention.kept, example)
                )
                row.form_counts[example[1]] += 1
        return list(rows.values())

    def iter_texts(self) -> Iterator[str]:
        for session_id in self._text_hashes:
            yield from self._load_session_texts(session_id)[1]
        yield from self._plan_texts

    def add_term(self, text: str, kind: TermKind) -> None:
        term = Term(sanitize_line(text), kind, "added")
        if not 0 < len(tokenize_folded(term.text)) <= MAX_TERM_WORDS:
            raise UserError("Enter a name of 1 to {max_term_words} words.", max_term_words=MAX_TERM_WORDS)

        def append_term() -> None:
            if term not in self._map.added:
                self._map.added.append(term)
            self._update_kept(term, False)

        self._run_transaction(append_term)

    def set_kept(self, term: Term, kept: bool) -> None:
        """Set whether `term` is exempt from replacement in every later export of this client."""
        self._load_map()  # against a stale map, the change might look like a no-op and not be written
        self._run_transaction(lambda: self._update_kept(term, kept))

    def _update_kept(self, term: Term, kept: bool) -> None:
        (self._map.kept.add if kept else self._map.kept.discard)(self._map.compute_digest(term.text))
        self._rebuild_matcher()

    def save(self) -> None:
        self._run_transaction(lambda: None)

    def _run_transaction[T](self, operation: Callable[[], T]) -> T:
        """Return the result of `operation` once its pseudonyms are stored. Retry on a write conflict."""
        while True:
            result = operation()
            if self._compare_and_swap_map():
                return result
            self._load_map()

    def _compare_and_swap_map(self) -> bool:
        encoded = PSEUDONYMS_DOCUMENT.encode(self._map)

        def swap_map(stored: bytes | None) -> bytes | None:
            if not all(
                self._vault.documents.get(session_id, DocumentKind.NAMES) for session_id in self._source_ids
            ):
                raise UserError("A session was erased after it was searched for names. Export again.")
            return encoded if stored == self._stored_map else stored

        if encoded != self._stored_map:
            if self._vault.documents.update(self._client_id, DocumentKind.PSEUDONYMS, swap_map) != encoded:
                return False
            self._stored_map = encoded
        return True

    def _load_map(self) -> None:
        self._stored_map = self._vault.documents.get(self._client_id, DocumentKind.PSEUDONYMS)
        self._map = PSEUDONYMS_DOCUMENT.decode(self._stored_map) if self._stored_map else PseudonymMap()
        self._rebuild_matcher()

    def _rebuild_matcher(self) -> None:
        self._matcher = Matcher(
            [*self._known_terms, *self._map.added, *self._detected_terms], self._map, self._common_words
        )

    def _load_session_texts(self, session_id: str) -> tuple[Session, list[str]]:
        session = self._vault.sessions.load(session_id)
        notes = load_note_text(self._vault, session_id), load_private_note_text(self._vault, session_id)
        lines = [line for note in notes if note for line in note.split("\n") if line.strip()]
        lines += (note.text for note in session.mark_notes)
        return session, [utterance.text for utterance in session.utterances] + lines

    def _detect_terms(self, session_id: str, find_names: FindNames) -> list[Term]:
        session, texts = self._load_session_texts(session_id)
        self._text_hashes[session_id] = _hash_utterance_texts(session)
        self._word_counts.update(count_words(texts))
        labels = list(dict.fromkeys(u.speaker for u in session.utterances if u.speaker))
        tagged_terms = extract_tagged_terms(session)
        # The version is part of the cache key, because a newer version may detect more names.
        digest = hashlib.sha256(
            msgspec.json.encode([_PROGRAM_VERSION, session.language, labels, texts, tagged_terms])
        ).hexdigest()
        detected = self._vault.documents.load(session_id, NAMES_DOCUMENT)
        if detected is None or detected.digest != digest:
            speakers = [term for label in labels if (term := extract_speaker_term(label))]
            terms = speakers + find_terms(texts, session.language, find_names) + tagged_terms
            detected = DetectedNames(digest, terms)
            self._vault.documents.save(session_id, NAMES_DOCUMENT, detected)
        return detected.terms


def _hash_utterance_texts(session: Session) -> int:
    return hash(tuple(utterance.text for utterance in session.utterances))
