"""The register of consent withdrawals. It outlives the clients that it refers to and stores no name."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from msgspec import Struct

from audit import chain
from audit.actions import AuditAction
from engine.vault.kinds import RecordKind
from engine.vault.records import VAULT_OWNER, RecordReader, Transaction
from engine.vault.state_encryption import derive_stable_key


class Withdrawal(Struct, frozen=True, order=True):
    """Applies the withdrawal `id` to `client_id` or, if `name_digest` is set, to one name of that client."""

    id: str
    client_id: str
    name_digest: str = ""


class WithdrawalRegister(Struct):
    active: set[Withdrawal] = set()
    superseded: set[Withdrawal] = set()  # by a later consent; ignored if another copy still lists them

    def add(self, withdrawals: Iterable[Withdrawal]) -> None:
        self.active |= {
            withdrawal
            for withdrawal in withdrawals
            if self.superseded.isdisjoint({withdrawal, Withdrawal(withdrawal.id, withdrawal.client_id)})
        }

    def find_withdrawal_ids(self, client_ids: Collection[str]) -> set[str]:
        return {withdrawal.id for withdrawal in self.active if withdrawal.client_id in client_ids}

    def extend(self, client_ids: Collection[str], name_digests: Collection[str] = ()) -> None:
        """Apply each withdrawal of any of `client_ids` to all of them and to `name_digests`."""
        self.add(
            Withdrawal(withdrawal_id, client_id, name_digest)
            for withdrawal_id in self.find_withdrawal_ids(client_ids)
            for client_id in client_ids
            for name_digest in ("", *name_digests)
        )

    def supersede(self, client_ids: Collection[str], name_digest: str | None = None) -> None:
        """Deactivate the withdrawals of `client_ids`, and those of other clients for `name_digest` only."""
        own = {withdrawal for withdrawal in self.active if withdrawal.client_id in client_ids}
        same_name = {withdrawal for withdrawal in self.active - own if withdrawal.name_digest == name_digest}
        self.superseded |= same_name | {Withdrawal(withdrawal.id, withdrawal.client_id) for withdrawal in own}
        self.active -= own | same_name

    def save(self, transaction: Transaction) -> None:
        transaction.put(VAULT_OWNER, RecordKind.WITHDRAWALS, self)


def has_register(reader: RecordReader) -> bool:
    return reader.get_part(VAULT_OWNER, RecordKind.WITHDRAWALS, 0) is not None


def load_register(reader: RecordReader) -> WithdrawalRegister:
    return reader.get(VAULT_OWNER, RecordKind.WITHDRAWALS, WithdrawalRegister) or _replay_audit_log(reader)


def compute_name_digest(reader: RecordReader, name: str) -> str:
    """Return a keyed, memory-hard digest of the normalized `name`. The parameters are part of the format."""
    salt = derive_stable_key(reader, "name-digests")
    kdf = Argon2id(salt=salt, length=16, iterations=2, lanes=1, memory_cost=19 * 1024)
    return kdf.derive(name.casefold().encode()).hex()


def _replay_audit_log(reader: RecordReader) -> WithdrawalRegister:
    """Build the register of a version 0.1.0 vault, which recorded withdrawals only in its audit log."""
    register = WithdrawalRegister()
    merged_ids: dict[str, set[str]] = defaultdict(set)
    for entry in chain.read_entries(reader.db):
        match entry.action, entry.ids:
            case AuditAction.CONSENT_REVOKE, (client_id, *_):
                # The entry's hash is an id on which all copies of the vault agree.
                register.add(
                    Withdrawal(entry.hash, affected_id) for affected_id in (client_id, *merged_ids[client_id])
                )
            case AuditAction.CONSENT_GIVE, (client_id, *_):
                register.supersede({client_id, *merged_ids[client_id]})
            case AuditAction.CLIENT_MERGE, (source_id, target_id, *_):
                merged_ids[target_id] |= {source_id, *merged_ids[source_id]}
                register.extend({target_id, *merged_ids[target_id]})
    return register
