"""Encodes audio blocks and appends the packets to a track file."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from engine.core.atomic_files import compute_file_digest
from engine.vault.sqlcipher import open_connection
from engine.vault.track import SCHEMA, AudioTrack

if TYPE_CHECKING:
    from engine.audio import AudioBlock
    from engine.vault.opus import OpusEncoder


class TrackWriter:
    def __init__(self, path: Path, key: bytes) -> None:
        self.path = path
        self._key = key
        self._encoder: OpusEncoder | None = None
        self._pending_packets: list[bytes] = []
        self._saved_count = 0
        self._flushed = False
        self._is_stereo_forced = False
        with open_connection(path, key, create=True) as db:
            db.executescript(SCHEMA)

    def add_block(self, block: "AudioBlock") -> None:
        from engine.vault.opus import OpusEncoder

        if block.size:
            if self._is_stereo_forced:
                block = block.repeat(2 // len(block), axis=0)
            self._encoder = self._encoder or OpusEncoder(len(block))
            self._pending_packets += self._encoder.encode(block)

    def force_stereo(self) -> None:
        """Accept stereo blocks after mono ones. From now on, a mono block goes to both channels."""
        if self._encoder and not self._is_stereo_forced:
            self._pending_packets += self._encoder.switch_to_stereo()
        self._is_stereo_forced = True

    def save_packets(self, min_packets: int = 1) -> None:
        """Save if at least `min_packets` are pending. On failure, such as a full disk, they stay pending."""
        if len(self._pending_packets) < min_packets:
            return
        with open_connection(self.path, self._key) as db:
            db.execute("BEGIN IMMEDIATE")
            db.executemany(
                "INSERT OR REPLACE INTO packets VALUES (?, ?)",
                enumerate(self._pending_packets, self._saved_count),
            )
            db.commit()
        self._saved_count += len(self._pending_packets)
        self._pending_packets.clear()

    def finish(self, track: AudioTrack) -> AudioTrack:
        """Flush and return `track` with its frame count and digest. Can be retried after a failure."""
        if self._encoder and not self._flushed:
            self._pending_packets += self._encoder.flush()
            self._flushed = True
        self.save_packets()
        return replace(
            track,
            frames=self._encoder.frame_count if self._encoder else 0,
            digest=compute_file_digest(self.path),
        )
