"""Short test recordings derived from the demo recording."""

import json
import re
import wave
from functools import cache
from pathlib import Path

import av
import jiwer
import numpy as np

from engine.audio import SAMPLE_RATE
from engine.audio.decode import AudioFile
from engine.demo import SAMPLE_AUDIO_PATH

DEMO_TURNS = json.loads(Path(__file__).with_name("sample.json").read_text())


@cache
def load_audio(path=SAMPLE_AUDIO_PATH):
    return decode_audio(AudioFile(path))


def decode_audio(recording):
    return np.concatenate(list(recording.iter_blocks()), axis=1)


def write_sample_clip(path, seconds):
    """Write the first `seconds` of the demo recording as a WAV file, and return the samples."""
    samples = load_audio()[0, : seconds * SAMPLE_RATE]
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return samples


def extract_turns(*indices):
    """Return the concatenated audio and text of the demo turns at `indices`."""
    selected = [DEMO_TURNS[index] for index in indices]
    parts = [
        load_audio()[:, int((turn["start"] - 0.3) * SAMPLE_RATE) : int((turn["end"] + 0.3) * SAMPLE_RATE)]
        for turn in selected
    ]
    return np.hstack(parts), " ".join(turn["text"] for turn in selected)


def make_silence(seconds, channels=1):
    return np.zeros((channels, int(seconds * SAMPLE_RATE)), np.int16)


def make_noise(seconds, level=300, seed=0):
    return np.random.default_rng(seed).normal(0, level, (1, int(seconds * SAMPLE_RATE))).astype(np.int16)


def split_into_blocks(audio):
    return (audio[:, start : start + SAMPLE_RATE] for start in range(0, audio.shape[1], SAMPLE_RATE))


def compute_word_error_rate(reference, hypothesis):
    return jiwer.wer(*(" ".join(re.findall(r"[\w']+", text.lower())) for text in (reference, hypothesis)))


def write_audio(path, audio, codec, rate=SAMPLE_RATE, container=None, **options):
    layout = {1: "mono", 2: "stereo", 4: "quad"}[len(audio)]
    with av.open(path, "w", format=container) as file:
        stream = file.add_stream(codec, rate=rate, layout=layout, options=options)
        for block in split_into_blocks(audio):
            sample_format = "s16p" if audio.dtype == np.int16 else "fltp"
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block), sample_format, layout)
            frame.rate = SAMPLE_RATE
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return path
