"""The macOS capture path, with a fake that has the interface of catap 0.6."""

import sys

import numpy as np
import pytest

from engine.audio import SAMPLE_RATE, input_devices
from tests.support.fake_microphone import measure_amplitudes

CHILD_PROGRAM = """
import contextlib, sys, types
import av, numpy as np
from engine.audio import capture_process

@contextlib.contextmanager
def record_system_audio(*, mono, on_buffer):
    stream_format = types.SimpleNamespace(sample_rate=48000.0, num_channels=1, is_float=True)
    for samples in (0.5 * np.sin(np.arange(512 * 100) * 2 * np.pi / 48, dtype=np.float32)).reshape(-1, 512):
        on_buffer(types.SimpleNamespace(data=samples.tobytes(), format=stream_format))
    yield types.SimpleNamespace(wait_for_capture_failure=lambda: True)

sys.modules["catap"], sys.platform = types.SimpleNamespace(record_system_audio=record_system_audio), "darwin"
capture_process._main(sys.argv[1])
"""


def test_tap_is_resampled_and_ends_when_the_capture_fails(monkeypatch):
    monkeypatch.setattr(input_devices, "CHILD_COMMAND", (sys.executable, "-c", CHILD_PROGRAM))
    device = input_devices.SystemAudio()
    samples = np.concatenate([block.samples for block in device.iter_blocks()])
    device.close()
    assert len(samples) == SAMPLE_RATE
    assert measure_amplitudes(samples, 1000) == pytest.approx(0.5, abs=0.02)
