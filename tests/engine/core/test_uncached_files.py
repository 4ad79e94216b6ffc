import io
import random
import sys
from types import SimpleNamespace

import pytest

from engine.core import uncached_files
from engine.core.atomic_files import write_atomically
from engine.core.uncached_files import BLOCK_BYTES, AlignedReader, open_uncached

DATA = random.Random(1).randbytes(2 * BLOCK_BYTES + 777)


@pytest.fixture
def path(tmp_path):
    write_atomically(tmp_path / "file", DATA)
    return tmp_path / "file"


def test_aligned_reader_serves_any_range_from_aligned_reads(path):
    class AlignedFile(io.FileIO):
        def readinto(self, buffer):
            assert self.tell() % 4096 == len(buffer) % 4096 == 0
            return super().readinto(buffer)

    rng = random.Random(2)
    with io.BufferedReader(AlignedReader(AlignedFile(path))) as file:
        for _ in range(40):
            start = max(0, rng.choice([0, BLOCK_BYTES, len(DATA)]) + rng.randint(-900, 900))
            size = rng.choice([1, 2000, BLOCK_BYTES + 1])
            file.seek(*rng.choice([(start,), (start - len(DATA), io.SEEK_END)]))
            assert file.read(size) == DATA[start : start + size]


def test_uncached_file_has_the_written_content(path):
    with path.open("r+b"), open_uncached(path) as file:
        assert file.read() == DATA


@pytest.mark.skipif(sys.platform != "linux", reason="calls the macOS code with Linux's msync")
def test_msync_eviction_preserves_the_content(path, monkeypatch):
    monkeypatch.setattr(uncached_files, "sys", SimpleNamespace(platform="darwin"))
    with open_uncached(path) as file:
        assert file.read() == DATA
