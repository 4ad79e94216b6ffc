"""The whole analysis against stock faster-whisper's transcription, on the CPU with Whisper small."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import Result
from benchmarks.speech.scoring import list_recordings
from benchmarks.speech.speed import STOCK_MODES, compare_speed
from benchmarks.workloads import Workload

RECORDING_COUNT = 3


def run_suite(workload: Workload, directory: Path) -> Iterator[Result]:
    if not workload.recordings_directory:
        yield ("Skipped: it needs `--recordings`",)
        return
    paths = list_recordings(workload.recordings_directory)[:RECORDING_COUNT]
    yield from compare_speed(paths, "small", list(STOCK_MODES), workload.comparison_seconds)
