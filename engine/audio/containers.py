"""Inspects the headers of audio containers."""

import io
from typing import BinaryIO

from engine.core.messages import UserMessage

# Demuxers that read one file and nothing else. Playlists would pull in other files or URLs.
ALLOWED_DEMUXERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,oma,ogg,qcp,tta,voc,"
    "w64,wav,wv"
)


def read_header(file: BinaryIO, size: int = 4096) -> bytes:
    file.seek(0)
    return file.read(size)


def diagnose_unreadable_file(file: BinaryIO) -> str:
    header = read_header(file)
    if not header:
        return UserMessage("the file is empty. Copy it from the recorder again.")
    if header[1:4] in (b"ds2", b"enc"):
        return UserMessage(
            "DSS Pro (.ds2) is a closed format. Open it in Olympus ODMS, DSS Player or Philips SpeechExec "
            "and convert it to WAV."
        )
    if header.startswith(b"MS_VOICE"):
        return UserMessage("Sony's dictation format is closed. Convert it to WAV in Sound Organizer.")
    if header[4:8] == b"ftyp":
        return UserMessage(
            "its index is missing, as when a recorder loses power or a copy is cut short. Copy it again, "
            "or open it in the app that recorded it and export it."
        )
    if header.lstrip().startswith((b"#EXTM3U", b"ffconcat", b"[playlist]")):
        return UserMessage("this is a playlist, not a recording. Give the recording itself.")
    if not header.strip(b"\0"):
        return UserMessage("the file begins with nothing but zeros. Copy it from the recorder again.")
    return UserMessage(
        "this is not a recording in a known format. Export it as WAV from the program that made it."
    )


def is_unfinalized_wav(file: BinaryIO) -> bool:
    """Return True if the header's length is stale, as after a recorder loses power."""
    size = file.seek(0, io.SEEK_END)
    if (header := read_header(file, 12))[:4] != b"RIFF" or header[8:] != b"WAVE":
        return False
    while len(chunk := file.read(8)) == 8 and chunk[:4] != b"data" and any(chunk):
        length = int.from_bytes(chunk[4:], "little")
        file.seek(length + length % 2, io.SEEK_CUR)
    length = int.from_bytes(chunk[4:], "little")
    if length >= 0x7FFFF000 and file.tell() + length > size:  # a stream's "length unknown"
        return False
    end = file.seek(length + length % 2, io.SEEK_CUR)
    next_header = file.read(8)
    if len(next_header) < 8:
        return end > size + 1
    is_chunk = next_header[:4].rstrip().isalnum() and end + int.from_bytes(next_header[4:], "little") <= size
    return not (is_chunk or next_header.startswith((b"ID3", b"TAG", b"_PMX")))


def has_declared_duration(file: BinaryIO, demuxer: str) -> bool:
    """Return False for raw streams, whose duration FFmpeg estimates from the first bit rate."""
    if demuxer == "mp3":
        file.seek(_parse_id3_size(read_header(file, 10)))
        header = file.read(1 << 16)
        return b"Xing" in header or b"Info\0\0\0" in header
    return demuxer not in ("aac", "ac3", "amr", "dss", "eac3", "mpeg", "mpegts", "qcp", "voc")


def _parse_id3_size(header: bytes) -> int:
    """Return the size of a leading ID3 tag, which may hold a large picture. It is a synchsafe integer."""
    if not header.startswith(b"ID3"):
        return 0
    return len(header) + sum(byte << 7 * index for index, byte in enumerate(reversed(header[6:])))
