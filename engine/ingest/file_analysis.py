"""Analyzes a file without storing anything."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from engine.core.options import AnalysisOptions
from engine.core.session import Session
from engine.ingest.files import is_transcript_file
from engine.jobs.progress import ProgressEstimator
from engine.worker import Worker

# Arguments: completed fraction, remaining seconds, newly transcribed text.
AnalysisProgressCallback = Callable[[float, float | None, str], None]


def analyze_file(
    worker: Worker,
    path: Path,
    options: AnalysisOptions,
    on_progress: AnalysisProgressCallback = lambda *_: None,
) -> list[Session]:
    """Return the analyzed sessions of `path`. Only a table can contain more than one."""
    if is_transcript_file(path):
        from engine.transcripts import read_sessions

        return [worker.analyze_text(session, options) for session in read_sessions(path)]

    from engine.audio.decode import AudioFile

    recording = AudioFile(path)
    estimator = ProgressEstimator(recording.duration)
    session, _ = worker.analyze_audio(
        recording.iter_blocks(),
        options,
        lambda segment: on_progress(*estimator.estimate_progress(segment.end), segment.text),
    )
    return [replace(session, warnings=(*recording.warnings, *session.warnings))]
