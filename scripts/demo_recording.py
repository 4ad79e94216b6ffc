"""Synthesizes the demo's fictional dialogue with Piper. Needs `pip install piper-tts`.

Writes the recording, and the times of its turns for the tests.
"""

import json
from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

ROOT = Path(__file__).parent.parent
REVISION = "787e2bde51f316fdd6727dbe37b765f37c766413"
VOICES = {
    "therapist": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "patient": "en/en_US/john/medium/en_US-john-medium.onnx",
}
SAMPLE_RATE_HZ = 22050
DIALOGUE = [
    ("therapist", "Good to see you again. How has your week been?"),
    (
        "patient",
        "Not great. I had a panic attack on the train on Monday. My heart was racing and I felt dizzy.",
    ),
    ("therapist", "That sounds frightening. What was going through your mind?"),
    (
        "patient",
        "I keep worrying that it will happen again, and I feel anxious all day. "
        "Since my divorce I hardly sleep. "
        "And my boss keeps adding deadlines, so I am completely stressed at work.",
    ),
    ("therapist", "So you are tired, and the pressure never stops. Have you had any headaches?"),
    (
        "patient",
        "No, I don't have headaches. But I have started avoiding the train, and I feel ashamed of that.",
    ),
    ("therapist", "What has helped you, even a little?"),
    (
        "patient",
        "The breathing exercises help. I also went for a walk with my sister Anna, and I felt calmer.",
    ),
    ("therapist", "You found two things that work for you. Shall we plan one short train ride together?"),
    ("patient", "Yes. I am nervous, but I want to try."),
]


def load_voice(path: str) -> PiperVoice:
    model, config = (
        hf_hub_download("rhasspy/piper-voices", path + suffix, revision=REVISION) for suffix in ("", ".json")
    )
    return PiperVoice.load(model, config)


def create_silence(seconds: float) -> np.ndarray:
    return np.zeros(round(seconds * SAMPLE_RATE_HZ), np.float32)


def main() -> None:
    voices = {role: load_voice(path) for role, path in VOICES.items()}
    samples, turns = create_silence(0.5), []
    for role, text in DIALOGUE:
        start = len(samples) / SAMPLE_RATE_HZ
        for sentence in voices[role].synthesize(text, SynthesisConfig(length_scale=1.05, volume=0.6)):
            samples = np.concatenate([samples, sentence.audio_float_array, create_silence(0.25)])
        turns.append(
            {
                "role": role,
                "start": round(start, 2),
                "end": round(len(samples) / SAMPLE_RATE_HZ - 0.25, 2),
                "text": text,
            }
        )
        samples = np.concatenate([samples, create_silence(0.5)])
    with av.open(ROOT / "engine/demo/sample.opus", "w") as container:
        container.metadata["comment"] = "Synthetic voices and an invented dialogue"
        stream = container.add_stream("libopus", rate=48000, layout="mono", options={"b": "32k"})
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.rate = SAMPLE_RATE_HZ
        container.mux([*stream.encode(frame), *stream.encode(None)])
    (ROOT / "tests/support/sample.json").write_text(json.dumps(turns, indent=1) + "\n")


if __name__ == "__main__":
    main()
