"""Clients and their consent."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct, field

from audit.actions import AuditAction
from engine.core.errors import UserError
from engine.core.folding import fold_words
from engine.core.messages import RecordId, UserMessage
from engine.core.remedies import Remedy
from engine.core.sanitization import sanitize_line
from engine.vault import rollback_detection
from engine.vault.database import Database
from engine.vault.documents import merge_documents
from engine.vault.kinds import RecordKind
from engine.vault.paths import generate_id
from engine.vault.records import RecordReader, Transaction
from engine.vault.session_info import SessionInfo, list_client_sessions, update_session_info
from engine.vault.treatment_plan import merge_treatment_plans
from engine.vault.withdrawal_state import WithdrawalStateFile
from engine.vault.withdrawals import (
    Withdrawal,
    WithdrawalRegister,
    compute_name_digest,
    has_register,
    load_register,
)
from localization import N_

MAX_NAME_CHARS = 200


class Client(Struct, frozen=True):
    id: str
    name: str
    archived: bool = False
    consent: bool = False
    casefolded_name: str = field(default="", name="match")  # indexed for lookups
    merged: tuple[str, ...] = ()  # ids of the clients merged into this one, which older backups still use

    @property
    def all_ids(self) -> tuple[str, ...]:
        return (self.id, *self.merged)


def normalize_name(name: str) -> str:
    normalized = unicodedata.normalize("NFC", sanitize_line(name))
    if not 0 < len(normalized) <= MAX_NAME_CHARS:
        raise UserError(
            "A name needs 1 to {max_name_chars} characters. Enter it again.", max_name_chars=MAX_NAME_CHARS
        )
    return normalized


def require_client(reader: RecordReader, client_id: str) -> Client:
    client = reader.get(client_id, RecordKind.CLIENT, Client)
    if client is None:
        raise UserError("There is no such client.", Remedy.LIST_CLIENTS)
    return client


def require_consent(reader: RecordReader, client_id: str) -> None:
    if not require_client(reader, client_id).consent:
        raise UserError("No consent to recording is on file for this client.", Remedy.RECORD_CONSENT)


def require_session_consent(reader: RecordReader, info: SessionInfo) -> None:
    """Like `require_consent`, but an entry without the client's speech needs only an existing client."""
    (require_consent if info.has_client_speech else require_client)(reader, info.client_id)


class ClientStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, name: str) -> Client:
        client_id, name = generate_id(), normalize_name(name)
        with self._database.write_transaction(AuditAction.CLIENT_ADD, client_id) as transaction:
            _require_unique_name(transaction, name, client_id)
            client = Client(client_id, name, casefolded_name=name.casefold())
            transaction.put(client_id, RecordKind.CLIENT, client)
        return client

    def find(self, name: str) -> Client | None:
        """Return the client named `name`, ignoring case and whitespace but not accents."""
        with self._database.read_transaction() as reader:
            return _find_by_name(reader, normalize_name(name))

    def get(self, client_id: str) -> Client:
        with self._database.read_transaction() as reader:
            return require_client(reader, client_id)

    def all(self) -> list[Client]:
        """Return all clients, including archived ones, sorted by name."""
        with self._database.read_transaction() as reader:
            return sorted(
                reader.iter_all(RecordKind.CLIENT, Client),
                key=lambda client: (fold_words(client.name), client.name),
            )

    def rename(self, client_id: str, name: str) -> None:
        name = normalize_name(name)
        with self._write_with_register(AuditAction.CLIENT_RENAME, client_id) as (transaction, register):
            _require_unique_name(transaction, name, client_id)
            transaction.put(client_id, RecordKind.FORMER_NAMES, _collect_name_digests(transaction, client_id))
            _update_client(transaction, client_id, name=name, casefolded_name=name.casefold())
            _apply_withdrawals(transaction, register, client_id)

    def set_archived(self, client_id: str, archived: bool = True) -> None:
        with self._database.write_transaction(
            AuditAction.CLIENT_ARCHIVE if archived else AuditAction.CLIENT_UNARCHIVE, client_id
        ) as transaction:
            _update_client(transaction, client_id, archived=archived)

    def set_consent(self, client_id: str, consent: bool) -> None:
        """`consent=True` is the only operation that ends a withdrawal."""
        action = AuditAction.CONSENT_GIVE if consent else AuditAction.CONSENT_REVOKE
        with self._write_with_register(action, client_id) as (transaction, register):
            client = require_client(transaction, client_id)
            if not consent:
                register.add([Withdrawal(generate_id(), client_id)])
                _apply_withdrawals(transaction, register, client_id)
                return
            if register.active:
                register.supersede(client.all_ids, compute_name_digest(transaction, client.name))
            _update_client(transaction, client_id, consent=True)

    def get_withdrawn_ids(self) -> set[str]:
        """Return the ids of all clients with an active withdrawal, including erased clients."""
        with self._database.read_transaction() as reader:
            return {withdrawal.client_id for withdrawal in load_register(reader).active}

    def is_name_withdrawn(self, name: str) -> bool:
        """Return True if `name` is a current or former name of a client who withdrew, even if erased."""
        with self._database.read_transaction() as reader:
            digests = {withdrawal.name_digest for withdrawal in load_register(reader).active}
            return bool(digests) and compute_name_digest(reader, normalize_name(name)) in digests

    def synchronize_withdrawals(self) -> list[str]:
        """Apply the withdrawals in the state directory to the vault, then update them. Return notices.

        This can write to the audit log, so call it after the log's head has been checked.
        """
        state_file = WithdrawalStateFile(self._database)
        with self._database.hold_write_lock(), state_file.create_lock():
            stored = state_file.read_withdrawals()
            notices: list[str] = []
            if stored is None:
                rollback_detection.record_alarm(
                    self._database, AuditAction.ALARM_STATE, N_("the list of withdrawals")
                )
                notices.append(
                    UserMessage(rollback_detection.ALARM_MESSAGES[AuditAction.ALARM_STATE], Remedy.VERIFY)
                )
            with self._database.read_transaction() as reader:
                register, needs_migration = load_register(reader), not has_register(reader)
            known = set() if needs_migration else set(register.active)
            register.add(stored or ())
            if needs_migration or register.active != known:
                notices += self._adopt_withdrawals(register, register.active - known)
            if register.active != stored:
                state_file.write_withdrawals(register.active)
        return notices

    def _adopt_withdrawals(self, register: WithdrawalRegister, added: set[Withdrawal]) -> list[str]:
        added_ids = {withdrawal.client_id for withdrawal in added}
        affected = (
            [client for client in self.all() if not added_ids.isdisjoint(client.all_ids)] if added else []
        )
        with self._database.write_transaction(
            AuditAction.CONSENT_SYNCHRONIZE, *(client.id for client in affected)
        ) as transaction:
            for client in affected:
                _apply_withdrawals(transaction, register, client.id)
            register.save(transaction)
        return [
            UserMessage(
                "Client {id} had withdrawn consent, and the withdrawal was applied again.",
                id=RecordId(client.id),
            )
            for client in affected
            if client.consent
        ]

    @contextmanager
    def _write_with_register(
        self, action: AuditAction, *ids: str
    ) -> Iterator[tuple[Transaction, WithdrawalRegister]]:
        """Yield a transaction and the register. Changes to the register also reach the state directory."""
        with self._database.hold_write_lock():
            self.synchronize_withdrawals()
            with self._database.write_transaction(action, *ids) as transaction:
                register = load_register(transaction)
                yield transaction, register
                if register != load_register(transaction):
                    register.save(transaction)
            self.synchronize_withdrawals()

    def merge(self, source_id: str, target_id: str) -> None:
        """Merge `source_id` into `target_id`, which keeps its name. A withdrawal by either applies."""
        if source_id == target_id:
            raise UserError("A client cannot be merged with themselves. Choose another.")
        with self._write_with_register(AuditAction.CLIENT_MERGE, source_id, target_id) as (
            transaction,
            register,
        ):
            merged_ids = (
                *require_client(transaction, target_id).merged,
                *require_client(transaction, source_id).merged,
                source_id,
            )
            _update_client(transaction, target_id, merged=merged_ids)
            former_names = _collect_name_digests(transaction, source_id) | _load_former_names(
                transaction, target_id
            )
            transaction.put(target_id, RecordKind.FORMER_NAMES, former_names)
            _apply_withdrawals(transaction, register, target_id)
            for session in list_client_sessions(transaction, source_id):
                update_session_info(transaction, session.id, client_id=target_id)
                transaction.ids.append(session.id)
            merge_treatment_plans(transaction, source_id, target_id)
            merge_documents(transaction, source_id, target_id)
            transaction.delete(source_id, RecordKind.FORMER_NAMES)
            transaction.delete(source_id, RecordKind.CLIENT)


def _apply_withdrawals(transaction: Transaction, register: WithdrawalRegister, client_id: str) -> None:
    """If any id of the client has an active withdrawal, clear its consent and register all its names."""
    client = require_client(transaction, client_id)
    if register.find_withdrawal_ids(client.all_ids):
        register.extend(client.all_ids, _collect_name_digests(transaction, client_id))
        _update_client(transaction, client_id, consent=False)


def _load_former_names(reader: RecordReader, client_id: str) -> set[str]:
    return reader.get(client_id, RecordKind.FORMER_NAMES, set[str]) or set()


def _collect_name_digests(reader: RecordReader, client_id: str) -> set[str]:
    return _load_former_names(reader, client_id) | {
        compute_name_digest(reader, require_client(reader, client_id).name)
    }


def _find_by_name(reader: RecordReader, name: str) -> Client | None:
    return next(iter(reader.find_by_field(RecordKind.CLIENT, Client, "match", name.casefold())), None)


def _require_unique_name(reader: RecordReader, name: str, client_id: str) -> None:
    existing = _find_by_name(reader, name)
    if existing and existing.id != client_id:
        raise UserError("Another client has that name. Choose a different one, or merge the two.")


def _update_client(transaction: Transaction, client_id: str, **fields: object) -> None:
    transaction.put(
        client_id,
        RecordKind.CLIENT,
        msgspec.structs.replace(require_client(transaction, client_id), **fields),
    )
