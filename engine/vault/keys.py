"""The key file: one random master key, wrapped under the passphrase and under the recovery key."""

import base64
import hashlib
import secrets
import unicodedata
from pathlib import Path
from typing import Annotated

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from msgspec import UNSET, Meta, Struct, UnsetType

from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.core.remedies import Remedy
from engine.vault.sqlcipher import CorruptFileError

VAULT_FORMAT = "therapy-tui/vault"
VAULT_FORMAT_VERSION = 2
RECOVERY_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
MAX_KEY_FILE_BYTES = 4096
MIN_PASSPHRASE_CHARS = 8
CONFUSABLE_DIGITS = str.maketrans("018", "OIB")  # digits that base32 leaves out


class WrongSecretError(UserError):
    """The passphrase or recovery key does not open this vault."""


class CorruptKeyFileError(CorruptFileError):
    """The key file is missing or cannot be parsed."""


class KdfParameters(Struct, frozen=True):
    """Argon2id parameters. They are bounded because they are used before they can be authenticated."""

    memory_kib: Annotated[int, Meta(ge=64, le=512 * 1024)]
    passes: Annotated[int, Meta(ge=1, le=6)]
    lanes: Annotated[int, Meta(ge=1, le=8)]


DEFAULT_KDF = KdfParameters(256 * 1024, 3, 4)
INSECURE_KDF = KdfParameters(64, 1, 1)  # only for temporary vaults


class KeySlot(Struct, frozen=True):
    salt: Annotated[bytes, Meta(min_length=16, max_length=16)]
    nonce: Annotated[bytes, Meta(min_length=12, max_length=12)]
    wrapped: Annotated[bytes, Meta(min_length=48, max_length=48)]


class RotationState(Struct, frozen=True):
    """The values that persist across key rotations. Both keys are wrapped under the master key."""

    generation: Annotated[int, Meta(ge=0)]  # the number of rotations so far
    state_key: KeySlot
    recovery_public_key: KeySlot


class _KeyFileHeader(Struct, frozen=True):
    format: str
    version: int


class KeyFile(_KeyFileHeader, frozen=True):
    vault: Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
    kdf: KdfParameters
    passphrase: KeySlot
    recovery: KeySlot | Annotated[bytes, Meta(min_length=80, max_length=80)]  # HPKE from version 2
    checksum: str = ""  # distinguishes corruption from a wrong passphrase; not a security measure
    rotation: RotationState | UnsetType = UNSET  # absent in version 1

    def encode(self) -> bytes:
        checksum = hashlib.sha256(msgspec.json.encode(msgspec.structs.replace(self, checksum=""))).hexdigest()
        return msgspec.json.encode(msgspec.structs.replace(self, checksum=checksum))

    def unwrap_with_passphrase(self, passphrase: str) -> bytes:
        key = _derive_passphrase_key(passphrase, self.passphrase.salt, self.kdf)
        return _unwrap_key(
            self.passphrase,
            key,
            _build_associated_data(self.version, self.vault, self.kdf),
            UserMessage("Wrong passphrase.", Remedy.RESET_PASSPHRASE),
        )

    def unwrap_with_recovery_key(self, recovery_key: str) -> bytes:
        error_message = UserMessage(
            "Wrong recovery key. It has eight groups of four characters; check them and try again."
        )
        associated_data = _build_associated_data(self.version, self.vault)
        if isinstance(self.recovery, KeySlot):
            key = derive_key(normalize_recovery_key(recovery_key).encode(), "recovery", self.recovery.salt)
            return _unwrap_key(self.recovery, key, associated_data, error_message)
        try:
            return RECOVERY_SUITE.decrypt(
                self.recovery, _derive_private_key(recovery_key, self.vault), associated_data
            )
        except InvalidTag:
            raise WrongSecretError(error_message) from None

    def with_passphrase(self, master_key: bytes, passphrase: str) -> "KeyFile":
        return msgspec.structs.replace(
            self,
            passphrase=_create_passphrase_slot(master_key, passphrase, self.version, self.vault, self.kdf),
        )

    def get_generation(self) -> int:
        return self.rotation.generation if self.rotation else 0

    def get_state_key(self, master_key: bytes) -> bytes:
        """Return the state directory's key, which all generations, copies and backups share."""
        if not self.rotation:
            return derive_key(master_key, "state")
        return _unwrap_with_master_key(self.rotation.state_key, master_key, "state-key")

    def rotate_master_key(
        self, master_key: bytes, new_master_key: bytes, passphrase: str, recovery_key: str | None
    ) -> "KeyFile":
        """Return a key file for `new_master_key`. If `recovery_key` is None, the current one stays valid."""
        if recovery_key is not None:
            public_key = _derive_public_key(recovery_key, self.vault)
        elif self.rotation:
            public_key = _unwrap_with_master_key(
                self.rotation.recovery_public_key, master_key, "recovery-public-key"
            )
        else:
            raise UserError("A version-1 key file needs `recovery_key` or `new_recovery_key` to be rotated.")
        state_key, generation = self.get_state_key(master_key), self.get_generation() + 1
        return _build_key_file(
            self.vault, self.kdf, new_master_key, passphrase, public_key, state_key, generation
        )


def generate_recovery_key() -> str:
    encoded = base64.b32encode(secrets.token_bytes(20)).decode()
    return "-".join(encoded[i : i + 4] for i in range(0, len(encoded), 4))


def normalize_recovery_key(text: str) -> str:
    """Return `text` in upper case, without separators and with confusable digits replaced by letters."""
    return "".join(filter(str.isalnum, text.upper().translate(CONFUSABLE_DIGITS)))


def create_key_file(
    vault_id: str, passphrase: str, recovery_key: str, kdf: KdfParameters
) -> tuple[KeyFile, bytes]:
    """Return the key file and the master key."""
    master_key, state_key = secrets.token_bytes(32), secrets.token_bytes(32)
    public_key = _derive_public_key(recovery_key, vault_id)
    return _build_key_file(vault_id, kdf, master_key, passphrase, public_key, state_key, 0), master_key


def read_key_file(path: Path) -> KeyFile:
    if not path.is_file():
        raise CorruptKeyFileError(path)
    with path.open("rb") as file:
        return parse_key_file(file.read(MAX_KEY_FILE_BYTES), path)


def parse_key_file(data: bytes, name: object) -> KeyFile:
    try:
        header = msgspec.json.decode(data, type=_KeyFileHeader)
        if (
            header.format == VAULT_FORMAT
            and header.version > VAULT_FORMAT_VERSION
            and not _is_only_version_corrupt(data)
        ):
            raise UserError(
                "{name} was written by a newer therapy-tui (vault format {version}). Update therapy-tui to "
                "open it. Nothing was changed.",
                name=name,
                version=header.version,
            )
        key_file = msgspec.json.decode(data, type=KeyFile)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise CorruptKeyFileError(name) from None
    if (key_file.format, key_file.version) != (
        VAULT_FORMAT,
        _infer_version(key_file),
    ) or key_file.encode() != data:
        raise CorruptKeyFileError(name)
    return key_file


def validate_passphrase(passphrase: str) -> None:
    if len(passphrase.strip()) < MIN_PASSPHRASE_CHARS:
        raise UserError(
            "That passphrase is too short. Use at least {min_passphrase_chars} characters; five random "
            "words are good.",
            min_passphrase_chars=MIN_PASSPHRASE_CHARS,
        )


def derive_key(key: bytes, purpose: str, salt: bytes | None = None) -> bytes:
    return HKDF(SHA256(), 32, salt, f"therapy-tui/{purpose}".encode()).derive(key)


def _infer_version(key_file: KeyFile) -> int:
    return VAULT_FORMAT_VERSION if key_file.rotation else 1


def _is_only_version_corrupt(data: bytes) -> bool:
    try:
        key_file = msgspec.json.decode(data, type=KeyFile)
    except msgspec.ValidationError:
        return False
    key_file = msgspec.structs.replace(key_file, version=_infer_version(key_file))
    return key_file.encode() == msgspec.json.encode(key_file)


def _build_key_file(
    vault_id: str,
    kdf: KdfParameters,
    master_key: bytes,
    passphrase: str,
    public_key: bytes,
    state_key: bytes,
    generation: int,
) -> KeyFile:
    # The recovery slot is asymmetric: writing it takes no secret that a leaked passphrase could expose.
    recipient = X25519PublicKey.from_public_bytes(public_key)
    return KeyFile(
        VAULT_FORMAT,
        VAULT_FORMAT_VERSION,
        vault_id,
        kdf,
        _create_passphrase_slot(master_key, passphrase, VAULT_FORMAT_VERSION, vault_id, kdf),
        RECOVERY_SUITE.encrypt(master_key, recipient, _build_associated_data(VAULT_FORMAT_VERSION, vault_id)),
        rotation=RotationState(
            generation,
            _wrap_with_master_key(state_key, master_key, "state-key"),
            _wrap_with_master_key(public_key, master_key, "recovery-public-key"),
        ),
    )


def _derive_private_key(recovery_key: str, vault_id: str) -> X25519PrivateKey:
    seed = derive_key(normalize_recovery_key(recovery_key).encode(), "recovery-x25519", vault_id.encode())
    return X25519PrivateKey.from_private_bytes(seed)


def _derive_public_key(recovery_key: str, vault_id: str) -> bytes:
    return _derive_private_key(recovery_key, vault_id).public_key().public_bytes_raw()


def _wrap_with_master_key(key: bytes, master_key: bytes, purpose: str) -> KeySlot:
    salt = secrets.token_bytes(16)
    return _wrap_key(key, derive_key(master_key, purpose, salt), salt, b"")


def _unwrap_with_master_key(slot: KeySlot, master_key: bytes, purpose: str) -> bytes:
    try:
        return AESGCM(derive_key(master_key, purpose, slot.salt)).decrypt(slot.nonce, slot.wrapped, b"")
    except InvalidTag:
        raise CorruptKeyFileError("keys.json") from None


def _create_passphrase_slot(
    master_key: bytes, passphrase: str, version: int, vault_id: str, kdf: KdfParameters
) -> KeySlot:
    if not passphrase.strip():
        raise UserError("The passphrase is empty. Choose one; five random words are good.")
    salt = secrets.token_bytes(16)
    return _wrap_key(
        master_key,
        _derive_passphrase_key(passphrase, salt, kdf),
        salt,
        _build_associated_data(version, vault_id, kdf),
    )


def _derive_passphrase_key(passphrase: str, salt: bytes, kdf: KdfParameters) -> bytes:
    argon = Argon2id(salt=salt, length=32, iterations=kdf.passes, lanes=kdf.lanes, memory_cost=kdf.memory_kib)
    return argon.derive(unicodedata.normalize("NFKC", passphrase).encode(errors="surrogatepass"))


def _build_associated_data(version: int, vault_id: str, kdf: KdfParameters | None = None) -> bytes:
    slot_label = f"passphrase {kdf.memory_kib} {kdf.passes} {kdf.lanes}" if kdf else "recovery"
    return f"{VAULT_FORMAT} {version} {vault_id} {slot_label}".encode()


def _wrap_key(plaintext_key: bytes, wrapping_key: bytes, salt: bytes, associated_data: bytes) -> KeySlot:
    nonce = secrets.token_bytes(12)
    return KeySlot(salt, nonce, AESGCM(wrapping_key).encrypt(nonce, plaintext_key, associated_data))


def _unwrap_key(slot: KeySlot, wrapping_key: bytes, associated_data: bytes, error_message: str) -> bytes:
    try:
        return AESGCM(wrapping_key).decrypt(slot.nonce, slot.wrapped, associated_data)
    except InvalidTag:
        raise WrongSecretError(error_message) from None
