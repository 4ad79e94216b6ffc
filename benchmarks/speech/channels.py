"""python -m benchmarks.speech.channels RECORDING: each side's word error in simulated two-channel setups.

RECORDING has two speakers, and its JSON file gives the times of their turns.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.speech.channel_simulation import SETUPS, simulate_channels
from benchmarks.speech.room_simulation import Waveform
from benchmarks.speech.scoring import Reference, count_errors
from engine.audio import SAMPLE_RATE
from engine.audio.decode import AudioFile
from engine.core.options import AnalysisOptions
from engine.pipeline.stages import Pipeline


def load_voices(path: Path, turn_count: int, *, overlap: bool) -> list[tuple[Waveform, Reference]]:
    """Return each speaker's track and text. With `overlap`, both talk at once throughout."""
    audio = np.concatenate(list(AudioFile(path).iter_blocks()), axis=1).mean(0)
    description = json.loads(path.with_suffix(".json").read_text("utf-8"))
    turns = description["turns"][:turn_count]
    voices = []
    for speaker in sorted({turn["speaker"] for turn in turns}):
        own_turns = [turn for turn in turns if turn["speaker"] == speaker]
        track, position = np.zeros(round(turns[-1]["end"] * SAMPLE_RATE) + SAMPLE_RATE), 0
        for turn in own_turns:
            start, end = round(turn["start"] * SAMPLE_RATE), round(turn["end"] * SAMPLE_RATE)
            position = position if overlap else start
            track[position : position + end - start] = audio[start:end]
            position += end - start + SAMPLE_RATE // 4
        texts = [(turn["text"], speaker) for turn in own_turns]
        voices.append((track, Reference(description["lang"], texts, has_roles=False)))
    return voices


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--turns", type=int, default=8)
    parser.add_argument("--asr", default="small")
    arguments = parser.parse_args()
    pipeline, options = Pipeline("auto"), AnalysisOptions(asr=arguments.asr)
    print("| Setup | Speech | Word error of each side |\n|---|---|---|")
    for overlap in (False, True):
        (near, near_reference), (far, far_reference) = load_voices(
            arguments.recording, arguments.turns, overlap=overlap
        )
        for setup in SETUPS:
            session, _ = pipeline.analyze_audio(
                [simulate_channels(setup, near, far)], options, (), lambda _: None, None
            )
            sides = [
                [u for u in session.utterances if u.speaker == speaker]
                for speaker in {u.speaker for u in session.utterances}
            ]
            counts = [
                min((count_errors(reference, side) for side in sides), key=lambda count: count["errors"])
                for reference in (near_reference, far_reference)
            ]
            rates = ", ".join(f"{count['errors'] / count['words']:.0%}" for count in counts)
            print(f"| {setup} | {'at once' if overlap else 'in turns'} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
