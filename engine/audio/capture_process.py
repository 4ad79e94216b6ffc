"""The child process that captures one device. It holds no key, and writes timestamped samples to a pipe.

In the app's process the sound library's callback would wait for the GIL and drop frames, a disconnected
device could hang it, and ALSA would print over the screen.
"""

import json
import os
import queue
import struct
import sys
import threading
import time
from collections.abc import Callable, Generator
from typing import Any

import numpy as np

from engine.audio import SAMPLE_RATE

PERIOD_MS = 100
PERIOD_FRAMES = SAMPLE_RATE * PERIOD_MS // 1000
BACKENDS = ("WASAPI", "COREAUDIO", "PULSEAUDIO", "ALSA")  # excludes the null backend, which gives silence
BLOCK_HEADER = struct.Struct("<dI")  # `time.monotonic()` at delivery, and the byte count of the samples
READY_BYTE = b"\x01"
DEVICE_TIMEOUT_SECONDS = 3.0  # an unplugged device raises no error; it only stops delivering
IDLE_TIMEOUT_SECONDS = 1.0
POLL_INTERVAL_SECONDS = 0.5


class _BlockWriter:
    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def add_samples(self, samples: bytes) -> None:
        self._queue.put(BLOCK_HEADER.pack(time.monotonic(), len(samples)) + samples)

    def stop_after(self, wait: Callable[[], object]) -> None:
        """Call `wait` in a thread, and end `write_blocks` when it returns or raises."""

        def wait_and_stop() -> None:
            try:
                wait()
            finally:
                self._queue.put(None)

        threading.Thread(target=wait_and_stop, daemon=True).start()

    def write_blocks(self, *, allow_idle: bool = False) -> None:
        """Write blocks until stopped, then exit the process.

        With `allow_idle`, a device that delivers nothing gives empty blocks instead of timing out.
        """
        self.stop_after(sys.stdin.read)  # EOF when the parent closes the pipe or exits
        timeout = IDLE_TIMEOUT_SECONDS if allow_idle else DEVICE_TIMEOUT_SECONDS
        data: bytes | None = READY_BYTE
        try:
            while data:
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
                try:
                    data = self._queue.get(timeout=timeout)
                except queue.Empty:
                    data = BLOCK_HEADER.pack(time.monotonic(), 0) if allow_idle else None
        finally:
            os._exit(0)  # closing an unplugged device may never return


def get_backends() -> list[Any]:
    import miniaudio

    return [miniaudio.Backend[name] for name in BACKENDS]


def _open_device_catalog() -> Any:
    import miniaudio

    catalog = miniaudio.Devices(get_backends())
    # The original method opens each device, and a busy one would fail the whole list.
    catalog._get_info = lambda _, info: {
        "is_default": bool(info.isDefault),
        "raw_id": miniaudio.ffi.string(miniaudio.ffi.cast("char *", miniaudio.ffi.addressof(info.id))),
    }
    return catalog


def _get_microphone_ids() -> dict[str | None, Any]:
    """Return device ids by name. The key None maps to the default microphone, if there is one.

    Excludes ALSA's null device, which gives only zeros, and PulseAudio's monitors of its outputs.
    """
    catalog = _open_device_catalog()
    captures = [
        device
        for device in catalog.get_captures()
        if device["raw_id"] != b"null" and not device["raw_id"].endswith(b".monitor")
    ]
    ids = {device["name"]: device["id"] for device in captures}
    if catalog.backend != "PulseAudio":
        return ids | {None: None}
    # PulseAudio makes a monitor its default source when the microphone is unplugged, and moves the default
    # source's streams to it. miniaudio opens an explicit id with PA_STREAM_DONT_MOVE.
    if captures:
        ids[None] = max(captures, key=lambda device: device["is_default"])["id"]
    return ids


def _start_device(writer: _BlockWriter, device_id: Any, *, loopback: bool = False) -> Any:
    """Return the running miniaudio device, which stops when it is garbage-collected."""
    import miniaudio

    class LoopbackDevice(miniaudio.CaptureDevice):  # type: ignore[misc]
        def _make_context(self, *arguments: object) -> Any:
            """CaptureDevice hard-codes its type, and calls this method just before `ma_device_init`."""
            self._devconfig.deviceType = miniaudio.lib.ma_device_type_loopback
            return super()._make_context(*arguments)

    def receive_samples() -> Generator[None, Any, None]:
        while True:
            writer.add_samples(bytes((yield)))

    device = (LoopbackDevice if loopback else miniaudio.CaptureDevice)(
        nchannels=1,
        sample_rate=SAMPLE_RATE,
        buffersize_msec=PERIOD_MS,
        callback_periods=10,
        device_id=device_id,
        backends=get_backends(),
        app_name="therapy-tui",
    )
    receiver = receive_samples()
    next(receiver)
    device.start(receiver)
    return device


def _wait_while(condition: Callable[[], bool]) -> None:
    while condition():
        time.sleep(POLL_INTERVAL_SECONDS)


def _record_microphone(writer: _BlockWriter, name: str | None) -> None:
    with _start_device(writer, _get_microphone_ids()[name or None]):
        writer.write_blocks()


def _record_pulseaudio_monitor(writer: _BlockWriter) -> None:
    """Record the default output. Exit when another becomes the default, so that the parent opens that."""
    catalog = _open_device_catalog()

    def get_monitor_name() -> bytes:
        default_output = next(device for device in catalog.get_playbacks() if device["is_default"])
        return bytes(default_output["raw_id"]) + b".monitor"

    monitor_name = get_monitor_name()
    monitor = next(device for device in catalog.get_captures() if device["raw_id"] == monitor_name)
    with _start_device(writer, monitor["id"]):
        writer.stop_after(lambda: _wait_while(lambda: get_monitor_name() == monitor_name))
        writer.write_blocks()


def _record_wasapi_loopback(writer: _BlockWriter) -> None:
    """Record the default output, which miniaudio follows. No frames arrive while nothing plays."""
    with _start_device(writer, None, loopback=True) as device:
        writer.stop_after(lambda: _wait_while(lambda: device.running))
        writer.write_blocks(allow_idle=True)


def _record_core_audio_tap(writer: _BlockWriter) -> None:
    """Record the output of all processes. catap fails the capture after a sleep or a change of format."""
    import av
    import catap

    resampler = av.AudioResampler("s16", "mono", SAMPLE_RATE, frame_size=PERIOD_FRAMES)

    def resample_buffer(buffer: Any) -> None:
        if not buffer.format.is_float:
            raise ValueError(f"the tap's sample_type is {buffer.format.sample_type!r}, expected 'float'")
        samples = np.frombuffer(buffer.data, np.float32).reshape(1, -1, buffer.format.num_channels).mean(2)
        frame = av.AudioFrame.from_ndarray(samples, format="flt", layout="mono")
        frame.sample_rate = round(buffer.format.sample_rate)
        for resampled in resampler.resample(frame):
            writer.add_samples(resampled.to_ndarray().tobytes())

    with catap.record_system_audio(mono=True, on_buffer=resample_buffer) as session:
        writer.stop_after(session.wait_for_capture_failure)
        writer.write_blocks(allow_idle=True)


def _main(task: str) -> None:
    if task == "list":
        print(json.dumps([name for name in _get_microphone_ids() if name is not None]))
        return
    name = json.loads(sys.stdin.readline())
    if task == "microphone":
        _record_microphone(_BlockWriter(), name)
    else:
        recorders = {"win32": _record_wasapi_loopback, "darwin": _record_core_audio_tap}
        recorders.get(sys.platform, _record_pulseaudio_monitor)(_BlockWriter())


if __name__ == "__main__":
    _main(sys.argv[1])
