"""An ALSA playback device that writes to a file and needs no sound card."""

import ctypes.util
import os
import threading
import time

import numpy as np
import pytest

from engine.audio import SAMPLE_RATE

requires_alsa = pytest.mark.skipif(not ctypes.util.find_library("asound"), reason="plays through ALSA")


def generate_tone_blocks(seconds, frequency_hz=440):
    samples = (
        8000 * np.sin(2 * np.pi * frequency_hz * np.arange(seconds * SAMPLE_RATE) / SAMPLE_RATE)
    ).astype(np.int16)
    return list(samples.reshape(seconds, 1, SAMPLE_RATE))


def configure_file_device(directory, monkeypatch, output_path):
    """Route playback to `output_path`, or configure no device if it is None."""
    config_path = directory / "alsa.conf"
    device = f'pcm.default {{ type file; file "{output_path}"; format raw; slave.pcm {{ type null }} }}'
    config_path.write_text(device if output_path else "")
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(config_path))
    monkeypatch.setenv("PULSE_SERVER", f"unix:{directory}/none")


def configure_realtime_device(directory, monkeypatch):
    """Route playback to a FIFO that is drained in real time."""
    os.mkfifo(fifo_path := directory / "speaker")
    configure_file_device(directory, monkeypatch, fifo_path)

    def drain_fifo():
        with fifo_path.open("rb", buffering=0) as fifo:
            while samples := fifo.read(3200):
                time.sleep(len(samples) / (4 * SAMPLE_RATE))

    threading.Thread(target=drain_fifo, daemon=True).start()
