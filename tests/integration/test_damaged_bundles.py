import random
import struct
import time
import tracemalloc

from engine.core.errors import UserError
from engine.export import ExportOptions, export_bundle
from engine.transcripts import read_sessions
from tests.support.sample_vault import SESSION_DATE, generate_session


def test_corrupt_bundle_is_rejected_or_read_intact(vault, client, tmp_path):
    session_id = vault.sessions.create(client, SESSION_DATE, content=generate_session(6), state="ready")
    path = tmp_path / "bundle.zip"
    passphrase = export_bundle(vault, [session_id], path, ExportOptions(formats=("json",)))
    data, expected = path.read_bytes(), read_sessions(path, passphrase)
    rng, rejected_count, start = random.Random(4), 0, time.process_time()
    tracemalloc.start()
    for _ in range(400):
        offset = rng.choice(
            [rng.randrange(4, 90), len(data) - rng.randrange(1, 300), rng.randrange(4, len(data))]
        )
        corrupt_bytes = rng.choice([b"\xff" * 4, struct.pack("<I", 2**31 - 1), rng.randbytes(1), bytes(8)])
        path.write_bytes(
            data[:offset]
            if rng.random() < 0.1
            else data[:offset] + corrupt_bytes + data[offset + len(corrupt_bytes) :]
        )
        try:
            assert read_sessions(path, passphrase) == expected
        except UserError as error:
            rejected_count += 1
            assert "bundle.zip" in str(error)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rejected_count > 100 and peak_bytes < 100 * 2**20 and time.process_time() - start < 20
