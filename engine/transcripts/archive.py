"""Reads zip archives and their XML members within size and compression limits."""

import errno
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipInfo

import pyzipper

from engine.core.errors import UserError
from engine.core.messages import UserMessage

MAX_FILE_BYTES = 128 << 20
MAX_UNPACKED_BYTES = 256 << 20
MAX_COMPRESSION_RATIO = 100
RATIO_EXEMPT_BYTES = 8 << 20  # up to this size, MAX_COMPRESSION_RATIO does not apply
MAX_MEMBER_COUNT = 50_000
DAMAGED_ARCHIVE_MESSAGE = UserMessage("the archive is damaged or incomplete. Copy or save it again.")

Archive: TypeAlias = pyzipper.AESZipFile  # noqa: UP040 - a `type` alias is not callable


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    try:
        with Archive(path) as archive:
            if len(archive.infolist()) > MAX_MEMBER_COUNT:
                raise UserError(
                    "the archive has more than {max_member_count:,} members. Split it.",
                    max_member_count=MAX_MEMBER_COUNT,
                )
            yield archive
    except (pyzipper.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError, struct.error):
        raise UserError(DAMAGED_ARCHIVE_MESSAGE) from None
    except OSError as error:
        if error.errno != errno.EINVAL:  # EINVAL results from a seek to a corrupt offset
            raise
        raise UserError(DAMAGED_ARCHIVE_MESSAGE) from None


def read_members(
    archive: Archive, members: Sequence[ZipInfo], max_bytes: int = MAX_UNPACKED_BYTES
) -> Iterator[bytes]:
    """Yield the content of each member. Nothing is unpacked unless the total is within the limits."""
    unpacked_bytes = sum(member.file_size for member in members)
    packed_bytes = sum(member.compress_size for member in members)
    if unpacked_bytes > max_bytes or unpacked_bytes > max(
        RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * packed_bytes
    ):
        raise UserError(
            "it would unpack to {unpacked_megabytes} MB; the limits are {max_megabytes} MB and "
            "{max_compression_ratio} times the packed size. Split it, or save it as plain text.",
            unpacked_megabytes=unpacked_bytes >> 20,
            max_megabytes=max_bytes >> 20,
            max_compression_ratio=MAX_COMPRESSION_RATIO,
        )
    for member in members:
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise UserError(
                "the archive uses a compression method other than store or deflate. Save it again."
            )
        try:
            stream = archive.open(member)
        except KeyError:  # pyzipper raises it for an unknown AES key length
            raise UserError(DAMAGED_ARCHIVE_MESSAGE) from None
        with stream:
            yield stream.read(member.file_size + 1)  # bounded, because `file_size` is untrusted


def read_xml_members(archive: Archive) -> dict[str, bytes]:
    members = [member for member in archive.infolist() if member.filename.endswith((".xml", ".rels"))]
    if any(is_encrypted(member) for member in members):
        raise UserError("the archive is encrypted, and is not an export bundle. Unpack it first.")
    contents = dict(zip((m.filename for m in members), read_members(archive, members), strict=True))
    # Office never writes a DTD, and only a DTD can expand entities or reference another file.
    if any(b"<!DOCTYPE" in content.replace(b"\0", b"") for content in contents.values()):
        raise UserError("its XML declares a DTD, which is unsafe to read. Save it again from Word or Excel.")
    return contents


def is_encrypted(member: ZipInfo) -> bool:
    return bool(member.flag_bits & 1)
