"""python -m benchmarks.speech {accuracy,room,speed} DIRECTORY..."""

import argparse
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from audit.hardening import harden_process
from benchmarks.results import TABLE_HEADER, print_results
from benchmarks.speech.scoring import Reference, count_errors, list_recordings
from benchmarks.speech.speed import STOCK_MODES, compare_speed
from engine.audio import AudioBlock
from engine.audio.decode import AudioFile
from engine.core.options import AnalysisOptions
from engine.core.session import Session
from engine.pipeline.stages import Pipeline
from engine.speech.segment import TranscribedSegment


def analyze_audio(
    pipeline: Pipeline, blocks: Iterable[AudioBlock], options: AnalysisOptions
) -> tuple[Session, list[TranscribedSegment]]:
    segments: list[TranscribedSegment] = []
    return pipeline.analyze_audio(blocks, options, (), segments.append, None)[0], segments


def measure_accuracy(
    pipeline: Pipeline, paths: list[Path], options: AnalysisOptions, add_reverberation: bool
) -> str:
    from benchmarks.speech.room_simulation import simulate_room

    counts: Counter[str] = Counter()
    elapsed_seconds = audio_seconds = 0.0
    for index, path in enumerate(paths):
        reference, audio = (
            Reference.load_for_recording(path),
            np.concatenate(list(AudioFile(path).iter_blocks()), axis=1),
        )
        if add_reverberation:
            far_speaker = sorted({speaker for _, speaker in reference.turns})[index % 2]
            audio = simulate_room(
                audio, analyze_audio(pipeline, [audio], options)[1], reference, far_speaker, seed=index
            )
        start_time = time.perf_counter()
        session, _ = analyze_audio(pipeline, [audio], options)
        elapsed_seconds, audio_seconds = (
            elapsed_seconds + time.perf_counter() - start_time,
            audio_seconds + (session.duration or 0),
        )
        counts += count_errors(reference, session.utterances)
    word_error_rate, speaker_error_rate = (
        counts["errors"] / counts["words"],
        counts["speaker_errors"] / counts["aligned"],
    )
    real_time_factor = elapsed_seconds / audio_seconds
    return f"{counts['words']} | {word_error_rate:.1%} | {speaker_error_rate:.1%} | {real_time_factor:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["accuracy", "room", "speed"])
    parser.add_argument("directories", type=Path, nargs="+", help="recordings, each with a JSON of its turns")
    parser.add_argument("--files", type=int, help="maximum file count per directory")
    parser.add_argument("--asr", help="a Whisper size; the default for speed is small")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--speakers", type=int)
    parser.add_argument(
        "--stock", nargs="*", choices=STOCK_MODES, default=list(STOCK_MODES), help="modes to time"
    )
    parser.add_argument("--seconds", type=float, help="time only the first SECONDS of audio")
    arguments = parser.parse_args()
    harden_process()
    datasets = {
        directory.name: list_recordings(directory)[: arguments.files] for directory in arguments.directories
    }
    if arguments.benchmark == "speed":
        results = compare_speed(
            [path for paths in datasets.values() for path in paths],
            arguments.asr or "small",
            arguments.stock,
            arguments.seconds,
        )
        print(TABLE_HEADER)
        print_results("speech", "custom", results)
        return
    pipeline, options = (
        Pipeline(arguments.device),
        AnalysisOptions(asr=arguments.asr, speakers=arguments.speakers),
    )
    print("| Set | Words | Word error | Wrong speaker | Time over length |\n|---|---|---|---|---|")
    for name, paths in datasets.items():
        print(
            f"| {name} | {measure_accuracy(pipeline, paths, options, arguments.benchmark == 'room')} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
