"""Times whole processes: the full analysis against stock faster-whisper's transcription alone."""

import json
import tempfile
import wave
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.processes import THERAPY_TUI, Measurement, measure_process
from benchmarks.results import Figure, Result
from benchmarks.speech.scoring import Reference, align_words
from engine.audio import SAMPLE_RATE
from engine.audio.decode import AudioFile
from models import whisper

STOCK_MODES = {"fastest": "batched, greedy", "default": "sequential, beam 5"}
TARGET_SPEEDUPS = {"fastest": 2, "default": 4}


def compare_speed(
    paths: list[Path], asr: str, modes: list[str], max_seconds: float | None
) -> Iterator[Result]:
    """Time the concatenated recordings. With `max_seconds`, word error is not computed."""
    references = [Reference.load_for_recording(path) for path in paths]
    reference = Reference(references[0].language, [turn for r in references for turn in r.turns], False)

    def list_figures(measurement: Measurement) -> list[Figure]:
        figures = list(measurement.build_figures())
        if not max_seconds:
            utterances = json.loads(measurement.output)["utterances"]
            error_count, word_count, _ = align_words(reference, [(u["text"], None) for u in utterances])
            figures.append(Figure(100 * error_count / word_count, "% word error"))
        return figures

    with tempfile.TemporaryDirectory() as directory:
        joined_path = Path(directory, "joined.wav")
        audio_seconds = _concatenate_recordings(paths, joined_path, max_seconds)
        analysis = measure_process(
            *THERAPY_TUI, "analyze", "--json", "--asr", asr, "--device=cpu", joined_path
        )
        yield f"`analyze`, {audio_seconds:,.0f} s with {asr}", *list_figures(analysis)
        for mode in modes:
            model_directory = whisper.get_model_directory(asr)
            stock = measure_process("-m", "benchmarks.speech.stock", model_directory, joined_path, mode)
            speedup = Figure(stock.seconds / analysis.seconds, "× our time", minimum=TARGET_SPEEDUPS[mode])
            yield f"Stock, {STOCK_MODES[mode]}", *list_figures(stock), speedup


def _concatenate_recordings(paths: list[Path], output_path: Path, max_seconds: float | None) -> float:
    audio = np.concatenate([block[0] for path in paths for block in AudioFile(path).iter_blocks()])
    audio = audio[: round(max_seconds * SAMPLE_RATE)] if max_seconds else audio
    with wave.open(str(output_path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(audio.tobytes())
    return len(audio) / SAMPLE_RATE
