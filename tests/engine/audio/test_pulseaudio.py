"""Recording from a private PulseAudio server."""

import time
from contextlib import ExitStack, closing

import numpy as np
import pytest

from engine.audio.capture import Capture
from engine.audio.input_devices import Microphone, MicrophoneUnavailableError, list_microphones
from engine.audio.monitoring import NO_SOUND_WARNING
from tests.support.fake_microphone import measure_amplitudes, wait_for_condition
from tests.support.pulseaudio import (
    MICROPHONE_HZ,
    SPEAKER_HZ,
    plug_microphone,
    pulseaudio_server,  # noqa: F401
    run_pactl,
)

pytestmark = pytest.mark.usefixtures("pulseaudio_server")


@pytest.mark.parametrize("name", [None, "lapel"])
def test_unplugged_microphone_gives_a_warning_and_no_monitor_audio(name):
    module_index, blocks = plug_microphone(), []
    with ExitStack() as stack:
        capture = Capture(Microphone(name), blocks.append)
        stack.callback(capture.stop)
        wait_for_condition(lambda: capture.seconds > 1 and capture.microphone_level > 0.5)
        run_pactl("unload-module", module_index)
        assert run_pactl("get-default-source") == "speaker.monitor"
        wait_for_condition(lambda: capture.current_error == NO_SOUND_WARNING, timeout_seconds=8)
        unplugged_position = capture.seconds
        time.sleep(3)  # covers an attempt to reopen the microphone
        assert (capture.seconds, capture.current_error) == (unplugged_position, NO_SOUND_WARNING)
        plug_microphone()
        wait_for_condition(lambda: capture.gaps and capture.current_error is None)
    assert capture.gaps[0].start == pytest.approx(unplugged_position, abs=0.5)
    assert measure_amplitudes(np.hstack(blocks)[0], MICROPHONE_HZ).max() > 0.3
    assert measure_amplitudes(np.hstack(blocks)[0], SPEAKER_HZ).max() < 0.1


def test_monitors_are_neither_listed_nor_opened():
    assert list_microphones() == []
    with pytest.raises(MicrophoneUnavailableError):
        Microphone(None)
    plug_microphone()
    assert list_microphones() == ["lapel"]


@pytest.mark.parametrize(
    ("default_source", "expected"), [("speaker.monitor", "lapel"), ("headset", "headset")]
)
def test_default_source_is_used_unless_it_is_a_monitor(default_source, expected):
    plug_microphone("lapel")
    plug_microphone("headset")
    run_pactl("set-default-source", default_source)
    with closing(Microphone(None)):
        sources = dict(line.split("\t")[:2] for line in run_pactl("list", "short", "sources").splitlines())
        newest_stream = run_pactl("list", "short", "source-outputs").splitlines()[-1]
        assert sources[newest_stream.split("\t")[1]] == expected


def test_system_audio_follows_the_default_output_and_a_pause_is_not_stored():
    plug_microphone()
    blocks = []
    with ExitStack() as stack:
        capture = Capture(Microphone(None), blocks.append)
        stack.callback(capture.stop)
        capture.start_system_audio()
        wait_for_condition(lambda: capture.system_audio_level > 0.5)
        run_pactl("load-module", "module-null-sink", "sink_name=headphones", "norewinds=1")
        run_pactl("load-module", "module-sine", "sink=headphones", "frequency=2000")
        run_pactl("set-default-sink", "headphones")
        wait_for_condition(
            lambda: blocks and (measure_amplitudes(np.hstack([b[-1] for b in blocks[-5:]]), 2000) > 0.3).any()
        )
        capture.paused = True
        time.sleep(0.3)
        pause_position = capture.seconds
        time.sleep(1)
    assert capture.seconds == pause_position
