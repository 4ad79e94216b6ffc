"""Runs unmodified faster-whisper in its own process, as the baseline."""

import json
import os
import sys
import wave

import numpy as np
from faster_whisper import BatchedInferencePipeline, WhisperModel


def transcribe(model_directory: str, wav_path: str, mode: str) -> str:
    with wave.open(wav_path) as file:
        audio = np.frombuffer(file.readframes(file.getnframes()), np.int16).astype(np.float32) / 32768
    model = WhisperModel(model_directory, device="cpu", compute_type="int8", cpu_threads=os.cpu_count())
    if mode == "default":
        segments, _ = model.transcribe(audio, vad_filter=True, word_timestamps=True)
    else:
        segments, _ = BatchedInferencePipeline(model).transcribe(
            audio, batch_size=8, beam_size=1, word_timestamps=True
        )
    return json.dumps({"utterances": [{"text": segment.text} for segment in segments]})


if __name__ == "__main__":
    print(transcribe(*sys.argv[1:]))
