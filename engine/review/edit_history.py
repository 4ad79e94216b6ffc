"""The utterances under review, with undo and redo. Each change is saved before it is applied in memory."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from engine.core.errors import UserError
from engine.core.session import Change, EntityLabel, ReviewStatus, Role, Session, Splice, Utterance
from engine.core.speaker_names import SpeakerKey
from engine.review.entity_edits import merge_analysis
from engine.review.navigation import TextSelection
from engine.review.risk_updates import add_new_findings
from engine.vault.document_types import define_json_document
from engine.vault.kinds import DocumentKind

if TYPE_CHECKING:
    from engine.vault import Vault

# In utterances. Small, so that results arrive incrementally after a swap of all roles.
ANALYSIS_BATCH_SIZE = 24

AnalysisKey = tuple[Role | None, str]  # the inputs that determine the text models' output


class StaleSessionError(UserError):
    """The stored session was modified concurrently, and the edit history has reloaded it."""


class _PendingAnalysis(msgspec.Struct):
    checksums: set[int]
    version: int = 1


_PENDING_DOCUMENT = define_json_document(
    DocumentKind.PENDING_ANALYSIS, _PendingAnalysis, order="deterministic"
)


@dataclass
class _UndoEntry:
    change: Change
    before: TextSelection
    after: TextSelection


class EditHistory:
    def __init__(self, vault: Vault, session_id: str) -> None:
        self.vault, self.session_id = vault, session_id
        self.utterances: list[Utterance] = []
        self.on_reload: Callable[[], None] = lambda: None
        self._reset_state(self._load_session())

    def _load_session(self) -> Session:
        """Count revisions before loading, so that `_save` detects a commit between the two reads."""
        self._revision_count = self.vault.sessions.count_revisions(self.session_id)
        return self.vault.sessions.load(self.session_id)

    def _reset_state(self, session: Session) -> None:
        self.session = session
        self.utterances[:] = session.utterances
        self.entity_counts = _count_entities(self.utterances)
        self.speaker_counts = _count_speakers(self.utterances)
        self._undo_stack: list[_UndoEntry] = []
        self._redo_stack: list[_UndoEntry] = []
        self._pending: set[AnalysisKey] = set()
        self._analyzed: set[AnalysisKey] = set()  # no longer pending, but still in the stored document
        if stored := self.vault.documents.load(self.session_id, _PENDING_DOCUMENT):
            self._pending = {
                key
                for key in map(_get_analysis_key, self.utterances)
                if _compute_checksum(key) in stored.checksums
            }

    def commit(
        self, change: Change, before: TextSelection, after: TextSelection, stale: Iterable[Utterance] = ()
    ) -> None:
        """Save `change` and push it on the undo stack. `stale` are the utterances that need re-analysis."""
        if keys := {_get_analysis_key(utterance) for utterance in stale}:
            self._store_pending(self._pending | keys)
        self._save(change)
        self._undo_stack.append(_UndoEntry(change, before, after))
        self._redo_stack.clear()

    def undo(self) -> tuple[str, TextSelection] | None:
        """Undo the last change. Return its action and selection, or None if the undo stack is empty."""
        if not self._undo_stack:
            return None
        entry = self._undo_stack[-1]
        self._save(entry.change.build_inverse("undo"))
        self._redo_stack.append(self._undo_stack.pop())
        return entry.change.action, entry.before

    def redo(self) -> tuple[str, TextSelection] | None:
        if not self._redo_stack:
            return None
        entry = self._redo_stack[-1]
        self._save(Change("redo", entry.change.splices))
        self._undo_stack.append(self._redo_stack.pop())
        return entry.change.action, entry.after

    def is_analysis_pending(self, utterance: Utterance) -> bool:
        return _get_analysis_key(utterance) in self._pending

    def build_analysis_batch(self) -> Session | None:
        """Return a batch of pending utterances and their neighbors without annotations, or None."""
        selected = (self.utterances[index] for index in self._list_batch_indices())
        unannotated = tuple(
            Utterance(u.text, role=u.role, doubtful=u.doubtful, dictated=u.dictated) for u in selected
        )
        return Session(language=self.session.language, utterances=unannotated) if unannotated else None

    def _list_batch_indices(self) -> list[int]:
        if not self._pending:
            return []
        pending_indices = [index for index, u in enumerate(self.utterances) if self.is_analysis_pending(u)]
        indices = {index + delta for index in pending_indices[:ANALYSIS_BATCH_SIZE] for delta in (-1, 0, 1)}
        return sorted(indices - {-1, len(self.utterances)})

    def apply_analysis(self, request: Session, response: Session) -> None:
        """Merge `response` into the pending utterances, unless an edit has changed the batch `request`."""
        indices = self._list_batch_indices()
        keys = [_get_analysis_key(self.utterances[index]) for index in indices]
        if keys != list(map(_get_analysis_key, request.utterances)):
            return
        edited_indices = {index for index in indices if self.is_analysis_pending(self.utterances[index])}
        analyzed = dict(zip(indices, response.utterances, strict=True))
        if changes := add_new_findings(self.utterances, analyzed, edited_indices):
            selection = TextSelection(min(changes), 0, 0)
            self.commit(Change("add-risk", build_splices(self.utterances, changes)), selection, selection)
        self._merge_results(
            {_get_analysis_key(self.utterances[i]): analyzed[i] for i in sorted(edited_indices)}
        )

    def _merge_results(self, results: dict[AnalysisKey, Utterance]) -> None:
        """Merge `results` without an undo entry.

        The entries of both stacks are rewritten to include the results, so undo reverts only the user's edits
        and their splices remain valid.
        """
        texts = {text for _, text in results}

        def merge_results(utterances: tuple[Utterance, ...]) -> tuple[Utterance, ...]:
            return tuple(
                merge_analysis(u, a) if (a := results.get(_get_analysis_key(u))) else u for u in utterances
            )

        def is_affected(splice: Splice) -> bool:
            return not texts.isdisjoint([u.text for u in splice.old + splice.new])

        changes = {
            index: merge_results((u,))[0] for index, u in enumerate(self.utterances) if u.text in texts
        }
        if splices := build_splices(self.utterances, changes):
            self._save(Change("reanalyse", splices))
        for entry in (*self._undo_stack, *self._redo_stack):
            rewritten = (
                Splice(s.index, merge_results(s.old), merge_results(s.new)) if is_affected(s) else s
                for s in entry.change.splices
            )
            entry.change = Change(entry.change.action, tuple(rewritten))
        self._pending -= results.keys()
        self._analyzed |= results.keys()
        if not any(map(self.is_analysis_pending, self.utterances)):
            self._store_pending(self._pending)

    def reload_if_changed(self) -> bool:
        """Return True if another screen or process changed the utterances, which are then reloaded."""
        if self.vault.sessions.count_revisions(self.session_id) != self._revision_count:
            stored = self._load_session()
            if list(stored.utterances) != self.utterances:
                self._reset_state(stored)
                self.on_reload()
                return True
        return False

    def _save(self, change: Change) -> None:
        with self.vault.database.hold_write_lock():
            # A splice checks only the utterances that it replaces, which misses a shift of their indices.
            if self.reload_if_changed():
                raise StaleSessionError("This session changed meanwhile and has been reloaded. Try again.")
            self.vault.sessions.apply_change(self.session_id, change)
            self._revision_count += 1
        change.apply(self.utterances)
        self.entity_counts.subtract(_count_entities(u for splice in change.splices for u in splice.old))
        self.entity_counts.update(_count_entities(u for splice in change.splices for u in splice.new))
        self.speaker_counts += _count_speakers(u for splice in change.splices for u in splice.new)
        self.speaker_counts -= _count_speakers(u for splice in change.splices for u in splice.old)

    def _store_pending(self, keys: set[AnalysisKey]) -> None:
        """Persist `keys` in the vault, so that pending analysis resumes after a restart."""

        def merge_checksums(pending: _PendingAnalysis | None) -> _PendingAnalysis:
            stored = pending.checksums if pending else set()
            checksums = stored - set(map(_compute_checksum, self._analyzed)) | set(
                map(_compute_checksum, keys)
            )
            return _PendingAnalysis(checksums)

        self.vault.documents.modify(self.session_id, _PENDING_DOCUMENT, merge_checksums)
        self._pending, self._analyzed = keys, set()


def build_splices(utterances: list[Utterance], changes: dict[int, Utterance]) -> tuple[Splice, ...]:
    """Return one splice per run of adjacent changes: the vault rewrites a whole passage per splice."""
    runs: list[list[int]] = []
    for index in sorted(index for index, new in changes.items() if new != utterances[index]):
        if runs and runs[-1][-1] == index - 1:
            runs[-1].append(index)
        else:
            runs.append([index])
    return tuple(
        Splice(run[0], tuple(utterances[n] for n in run), tuple(changes[n] for n in run)) for run in runs
    )


def _count_speakers(utterances: Iterable[Utterance]) -> Counter[SpeakerKey]:
    return Counter((utterance.role, utterance.speaker) for utterance in utterances)


def _get_analysis_key(utterance: Utterance) -> AnalysisKey:
    return utterance.role, utterance.text


def _compute_checksum(key: AnalysisKey) -> int:
    return zlib.crc32(f"{key[0]} {key[1]}".encode())


def _count_entities(utterances: Iterable[Utterance]) -> Counter[tuple[EntityLabel, ReviewStatus]]:
    return Counter((entity.label, entity.review) for u in utterances for entity in u.entities)
