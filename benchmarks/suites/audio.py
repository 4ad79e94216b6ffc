"""Recording without a device, and audio through the demo, the commands and the Python API (POSIX)."""

import time
import wave
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.clock_drift import measure_max_offset, simulate_call
from benchmarks.processes import (
    API_ANALYZE,
    THERAPY_TUI,
    Measurement,
    measure_process,
    measure_seconds,
    sample_memory,
)
from benchmarks.results import Figure, Result
from benchmarks.speech.scoring import list_recordings
from benchmarks.workloads import (
    Workload,
)
from engine.audio import SAMPLE_RATE
from engine.audio.decode import AudioFile
from engine.demo import SAMPLE_AUDIO_PATH
from engine.vault import get_default_vault_directory
from tests.support.sample_vault import SESSION_DATE, create_sample_vault, generate_tone
from tests.support.terminal import run_in_terminal

MAX_MEGABYTES = 3000
MAX_REAL_TIME_FACTOR = 0.25
MIN_TARGET_MINUTES = 10  # in a shorter recording, loading the models dominates
RECORDER_BLOCK_FRAMES = SAMPLE_RATE // 10


def write_looped_wav(sources: list[Path], minutes: float, target: Path) -> Path:
    remaining_samples = round(minutes * 60 * SAMPLE_RATE)
    blocks = (block[0] for path in cycle(sources) for block in AudioFile(path).iter_blocks())
    with wave.open(str(target), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, remaining_samples, "NONE", ""))
        while remaining_samples:
            file.writeframesraw((samples := next(blocks)[:remaining_samples]).tobytes())
            remaining_samples -= len(samples)
    return target


def measure_demo() -> Measurement:
    started = time.perf_counter()
    with run_in_terminal(THERAPY_TUI[1], "demo") as screen, sample_memory(screen.process) as memory_samples:
        screen.press(b"", "Transcript")
        return Measurement(time.perf_counter() - started, max(memory_samples), b"")


def measure_recorder(minutes: int) -> Iterator[Result]:
    """Create the default vault, and write blocks to its recorder without waiting for a device."""
    blocks = np.hsplit(generate_tone(60), 60 * SAMPLE_RATE // RECORDER_BLOCK_FRAMES)
    vault, client_id = create_sample_vault(get_default_vault_directory())
    with vault:
        recorder = vault.audio.start_recorder(
            vault.sessions.create(client_id, SESSION_DATE, state="recording")
        )
        seconds = measure_seconds(lambda: [recorder.write(block) for block in blocks * minutes])
        yield f"Record {minutes} min", Figure(60 * minutes / seconds, "× real time")
        yield "Stop that recording", Figure(1000 * measure_seconds(recorder.close), "ms")
    max_offset_seconds = measure_max_offset(simulate_call(60 * min(minutes, 60), -300, 400))
    yield "Drift of a simulated call", Figure(1000 * max_offset_seconds, "ms", 100)


def run_suite(workload: Workload, directory: Path) -> Iterator[Result]:
    yield from measure_recorder(workload.audio_minutes[0])
    yield "`demo`, to the open review", *measure_demo().build_figures()
    yield (
        "`analyze`, the sample",
        *measure_process(*THERAPY_TUI, "analyze", SAMPLE_AUDIO_PATH).build_figures(),
    )
    yield "`api.analyze`, the sample", *measure_process(*API_ANALYZE, SAMPLE_AUDIO_PATH).build_figures()
    sources = list_recordings(path) if (path := workload.recordings_directory) else [SAMPLE_AUDIO_PATH]
    peak_bytes = []
    for minutes in workload.audio_minutes:
        recording = write_looped_wav(sources, minutes, directory / "recording.wav")
        imported = measure_process(*THERAPY_TUI, "import", recording, f"--client={minutes}", "--consent")
        max_seconds = 60 * minutes * MAX_REAL_TIME_FACTOR if minutes >= MIN_TARGET_MINUTES else None
        yield f"`import`, {minutes} min", *imported.build_figures(max_seconds, MAX_MEGABYTES)
        peak_bytes.append(imported.peak_bytes)
        session_id, bundle_path = imported.output.decode().strip(), directory / f"{minutes}.zip"
        exported = measure_process(*THERAPY_TUI, "export", session_id, "--for=client", "--out", bundle_path)
        yield "`export` of that, with its audio", *exported.build_figures()
    if len(peak_bytes) > 1:
        yield "Memory of the longest import", Figure(peak_bytes[-1] / peak_bytes[0], "× the shortest", 1.2)
