"""Opens the microphone and the system audio, each through a `capture_process` child."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.audio.capture_process import BLOCK_HEADER, READY_BYTE
from engine.core.errors import UserError
from engine.core.messages import UserMessage

CHILD_COMMAND = (sys.executable, "-P", "-m", "engine.audio.capture_process")
OPEN_TIMEOUT_SECONDS = 15
MIN_REOPEN_INTERVAL_SECONDS = 1.0


class TimedBlock(NamedTuple):
    """Mono samples. An empty block means that the device is idle or closed."""

    delivery_time: float  # `time.monotonic()`, which all processes share
    samples: NDArray[np.int16]


IDLE_BLOCK = TimedBlock(0.0, np.zeros(0, np.int16))


class MicrophoneUnavailableError(UserError):
    def __init__(self) -> None:
        super().__init__(
            UserMessage(
                "The microphone could not be opened. Check that it is plugged in, "
                "and that the terminal is allowed to use it."
            )
        )


def list_microphones() -> list[str]:
    listing = subprocess.run(
        [*CHILD_COMMAND, "list"], capture_output=True, stdin=subprocess.DEVNULL, timeout=20
    )
    return list(json.loads(listing.stdout)) if listing.returncode == 0 else []


class InputDevice:
    def __init__(self, task: str, name: str | None = None) -> None:
        """Start a child process for `task`. Raise OSError if it cannot open its device."""
        self.name = name
        self._process = subprocess.Popen(
            [*CHILD_COMMAND, task], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert self._process.stdin and self._process.stdout
        self._control_pipe, self._sample_pipe = self._process.stdin, self._process.stdout
        self._control_pipe.write(json.dumps(name).encode() + b"\n")
        self._control_pipe.flush()
        timeout_timer = threading.Timer(OPEN_TIMEOUT_SECONDS, self._process.kill)
        timeout_timer.start()
        is_open = self._sample_pipe.read(1) == READY_BYTE
        timeout_timer.cancel()
        if not is_open:
            self.close()
            self._sample_pipe.close()
            raise OSError(f"the capture process for task {task!r} could not open its device")

    def iter_blocks(self) -> Iterator[TimedBlock]:
        """Yield blocks until the device fails, or until the pipe is drained after `close`."""
        with self._sample_pipe:
            while len(header := self._sample_pipe.read(BLOCK_HEADER.size)) == BLOCK_HEADER.size:
                delivery_time, byte_count = BLOCK_HEADER.unpack(header)
                data = self._sample_pipe.read(byte_count)
                yield TimedBlock(delivery_time, np.frombuffer(data, np.int16, len(data) // 2))

    def close(self) -> None:
        self._control_pipe.close()
        try:
            self._process.wait(2)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


class Microphone(InputDevice):
    """The microphone called `name`, or the system's default."""

    def __init__(self, name: str | None) -> None:
        try:
            super().__init__("microphone", name)
        except OSError:
            raise MicrophoneUnavailableError from None


class SystemAudio(InputDevice):
    """What the computer plays on its default output."""

    def __init__(self) -> None:
        super().__init__("system-audio")


class DeviceReader:
    """Passes a device's blocks to `on_block` in a thread, and reopens the device whenever it closes."""

    def __init__(
        self,
        open_device: Callable[[], InputDevice],
        on_block: Callable[[TimedBlock], None],
        on_close: Callable[[], None],
        device: InputDevice | None = None,
    ) -> None:
        self._open_device, self._on_block, self._on_close = open_device, on_block, on_close
        self._device = device
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._read_until_stopped, daemon=True)
        self._thread.start()

    def close_device(self) -> None:
        if device := self._device:
            device.close()

    def stop(self) -> None:
        """Return once the remaining blocks have been passed on."""
        self._stop_event.set()
        self.close_device()
        self._thread.join()

    def _read_until_stopped(self) -> None:
        while True:
            next_open_time = time.monotonic() + MIN_REOPEN_INTERVAL_SECONDS
            with suppress(MicrophoneUnavailableError, OSError):
                self._device = device = self._device or self._open_device()
                if self._stop_event.is_set():  # `stop` was called while the device was opening
                    device.close()
                for block in device.iter_blocks():
                    self._on_block(block)
            self._on_close()
            self.close_device()
            self._device = None
            if self._stop_event.wait(next_open_time - time.monotonic()):
                return
