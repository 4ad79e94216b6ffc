"""Removes the names of erased sessions from a client's pseudonym map."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from engine.notes import load_note_text, load_private_note_text
from engine.pseudonyms.documents import NAMES_DOCUMENT, PSEUDONYMS_DOCUMENT
from engine.pseudonyms.identifiers import find_identifier_spans
from engine.pseudonyms.matching import Matcher
from engine.pseudonyms.normalization import WORD, fold_word
from engine.pseudonyms.terms import PseudonymMap, Term
from engine.pseudonyms.wordlists import NAME_STOP_WORDS
from engine.vault import Vault
from engine.vault.kinds import DocumentKind
from engine.vault.records import RecordReader, Transaction
from engine.vault.session_info import list_client_sessions
from engine.vault.vocabulary import load_vocabulary

MAP_KIND = DocumentKind.PSEUDONYMS.record_kind


def prune_pseudonym_map(
    vault: Vault, transaction: Transaction, client_id: str, erased_texts: Sequence[str] | None
) -> None:
    """Replace all versions of the map with one that covers only the sessions left in `transaction`.

    A name that the user added is removed if `erased_texts` mention it and no remaining session does.
    `erased_texts` is None if the erased text is unknown; every unmentioned name is removed then.
    """
    stored = transaction.get_part(client_id, MAP_KIND, transaction.get_last_part_number(client_id, MAP_KIND))
    if stored is None:
        return
    pseudonym_map = PSEUDONYMS_DOCUMENT.decode(stored)
    session_ids = [info.id for info in list_client_sessions(transaction, client_id)]
    texts = {text for session_id in session_ids for text in _read_current_texts(vault, session_id)}
    pseudonym_map.added = _prune_added_terms(pseudonym_map.added, texts, erased_texts)

    names = {vault.clients.get(client_id).name, vault.user, *load_vocabulary(vault, client_id)}
    names.update(term.text for term in pseudonym_map.added)
    for session_id in session_ids:
        if cached := vault.documents.load(session_id, NAMES_DOCUMENT):
            names.update(term.text for term in cached.terms)
    names.update(WORD.findall(" ".join([*names, *texts])))
    names.update(text[start:end] for text in texts for start, end, _ in find_identifier_spans(text))
    digests = set(map(pseudonym_map.compute_digest, names))
    # `counts` and `salt` stay, so that no pseudonym is reused and earlier exports' codes remain valid.
    pseudonym_map.pseudonyms = {
        digest: pseudonym for digest, pseudonym in pseudonym_map.pseudonyms.items() if digest in digests
    }
    pseudonym_map.kept &= digests
    transaction.delete(client_id, MAP_KIND)
    transaction.append(client_id, MAP_KIND, PSEUDONYMS_DOCUMENT.encode(pseudonym_map))
    transaction.ids.append(client_id)


def read_all_texts(view: RecordReader, session_id: str) -> list[str]:
    """Return every string in the session's text, revisions and documents, including earlier versions."""
    query = "SELECT data FROM records WHERE owner = ? AND kind NOT IN ('track', 'session', 'outline')"
    texts: set[str] = set()
    for (data,) in view.db.execute(query, (session_id,)):
        try:
            texts.update(_extract_strings(msgspec.json.decode(data)))
        except (msgspec.DecodeError, UnicodeError):
            continue  # voice features and checkpoints are not JSON
    return list(texts)


def _extract_strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _extract_strings(item)


def _read_current_texts(vault: Vault, session_id: str) -> Iterator[str]:
    for utterance in vault.sessions.load(session_id).utterances:
        yield from (utterance.text, utterance.speaker or "")
    for note in (load_note_text(vault, session_id), load_private_note_text(vault, session_id)):
        yield from (note or "").split("\n")


def _prune_added_terms(
    terms: list[Term], remaining_texts: Iterable[str], erased_texts: Iterable[str] | None
) -> list[Term]:
    """Reduce a term that has an erased word to the words that `remaining_texts` still mention."""
    if not terms:
        return []
    words = {fold_word(word) for term in terms for word in WORD.findall(term.text)}
    remaining_words = _find_mentioned_words(words, remaining_texts)
    erased_words = words if erased_texts is None else _find_mentioned_words(words, erased_texts)
    removed_words = erased_words - remaining_words
    pruned: list[Term] = []
    for term in terms:
        term_words = WORD.findall(term.text)
        if removed_words.isdisjoint(map(fold_word, term_words)):
            pruned.append(term)
        else:
            pruned += [
                Term(word, term.kind, term.source)
                for word in term_words
                if fold_word(word) in remaining_words - NAME_STOP_WORDS
                and len(word) > 1
                and not word.isdigit()
            ]
    return list(dict.fromkeys(pruned))


def _find_mentioned_words(words: set[str], texts: Iterable[str]) -> set[str]:
    """Return the folded `words` that occur in `texts` literally, inflected or misrecognized."""
    tokens = set(WORD.findall(" ".join(texts)))
    mentioned = words & set(map(fold_word, tokens))
    for kind in ("person", "place"):  # the two have different inflections
        matcher = Matcher([Term(word, kind, "added") for word in sorted(words)], PseudonymMap())
        mentioned.update(mention.term.text for token in tokens for mention in matcher.find_mentions(token))
    return mentioned & words
