"""Reads a file from its drive instead of the page cache, so that reading it back tests the drive."""

import ctypes
import io
import mmap
import os
import sys
from pathlib import Path
from typing import Any

BLOCK_BYTES = 2**20  # a multiple of every sector size
FILE_SHARE_READ_WRITE, FILE_FLAG_NO_BUFFERING = 0x3, 0x20000000
MS_INVALIDATE = 0x2


class AlignedReader(io.RawIOBase):
    """Reads `file` only at aligned offsets and into aligned memory, as unbuffered I/O requires."""

    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self._size = os.fstat(file.fileno()).st_size
        self._position = 0
        self._block = mmap.mmap(-1, BLOCK_BYTES)  # page-aligned
        self._block_index, self._block_length = -1, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        if position < 0:
            raise ValueError(f"Negative seek position {position}")
        self._position = position
        return position

    def readinto(self, buffer: Any, /) -> int:
        block_index, offset = divmod(self._position, BLOCK_BYTES)
        if block_index != self._block_index:
            self._file.seek(block_index * BLOCK_BYTES)
            self._block_index, self._block_length = block_index, self._file.readinto(self._block)
        data = self._block[offset : min(offset + len(buffer), self._block_length)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()


def open_uncached(path: Path) -> io.RawIOBase:
    """Open the non-empty file `path`, which must have been synced: dirty pages cannot be evicted."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        # Windows evicts a file only while no other process, such as a virus scanner, has it open.
        handle = _winapi.CreateFile(
            str(path),
            _winapi.GENERIC_READ,
            FILE_SHARE_READ_WRITE,
            _winapi.NULL,
            _winapi.OPEN_EXISTING,
            FILE_FLAG_NO_BUFFERING,
            _winapi.NULL,
        )
        return AlignedReader(io.FileIO(msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)))
    else:
        _evict_pages(path)
        return io.FileIO(path)


def _evict_pages(path: Path) -> None:
    with path.open("r+b") as file:
        if sys.platform == "linux":
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        else:  # macOS has no posix_fadvise, and F_NOCACHE still serves the pages that are cached
            with mmap.mmap(file.fileno(), 0) as mapping:
                address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(mapping)))
                libc = ctypes.CDLL(None, use_errno=True)
                if libc.msync(address, ctypes.c_size_t(len(mapping)), MS_INVALIDATE):
                    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)
