"""An audio track file: a SQLCipher database under its own key, with a row for each Opus packet."""

import secrets
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from engine.core.atomic_files import compute_file_digest
from engine.vault.keys import VAULT_FORMAT_VERSION
from engine.vault.paths import generate_id
from engine.vault.sqlcipher import Connection, open_connection

SCHEMA = f"""
BEGIN;
PRAGMA user_version = {VAULT_FORMAT_VERSION};
CREATE TABLE packets (number INTEGER PRIMARY KEY, opus BLOB NOT NULL);
COMMIT;
"""
# These are part of the stored format.
SAMPLE_RATE = 16000
PACKET_FRAMES = 1600
ENCODER_DELAY_FRAMES = 40
READ_BATCH_PACKETS = 200


class AudioTrack(Struct, frozen=True):
    """The key and metadata of an audio file. Erasing this record destroys the key."""

    session_id: str = ""
    name: str = field(default_factory=generate_id)
    key: bytes = field(default_factory=lambda: secrets.token_bytes(32))
    frames: int = 0
    digest: str | None = None  # of the file, once it is complete
    # The microphone is on the left channel and the system audio on the right. Where the recording was not a
    # call, both have the microphone; packets before the call began are mono.
    is_call: bool = False

    @property
    def duration_seconds(self) -> float:
        return self.frames / SAMPLE_RATE


def read_packets(db: Connection, first_packet: int) -> list[bytes]:
    query = "SELECT opus FROM packets WHERE number >= ? ORDER BY number LIMIT ?"
    return [row[0] for row in db.execute(query, (first_packet, READ_BATCH_PACKETS))]


def recover_track(path: Path, track: AudioTrack) -> AudioTrack:
    """Return `track` with the frame count and digest of the audio that a killed recorder had saved."""
    with open_connection(path, track.key) as db:
        (packet_count,) = db.execute("SELECT count(*) FROM packets").fetchone()
        db.execute(f"PRAGMA user_version = {VAULT_FORMAT_VERSION}")  # any write removes a partial journal
    return replace(
        track,
        frames=max(0, packet_count * PACKET_FRAMES - ENCODER_DELAY_FRAMES),
        digest=compute_file_digest(path),
    )
