"""Plays a recording at variable speed and constant pitch, and tracks the playback position.

As for the microphone, miniaudio runs in a child process, which receives samples through a pipe.
"""

import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from typing import IO

import numpy as np

from engine.audio import SAMPLE_RATE, AudioBlock
from engine.audio.capture_process import get_backends
from engine.core.errors import UserError
from engine.core.messages import UserMessage

PERIOD_MS = 50
PERIOD_COUNT = 3
FRAME_BYTES = 4  # two channels of 16 bits
STALL_TIMEOUT_SECONDS = 5.0  # without progress; the device then counts as disconnected
NO_OUTPUT_MESSAGE = UserMessage(
    "Sound could not be played. Connect headphones or a speaker, and check the sound settings."
)


class Player:
    """Starts immediately and never blocks. `read_blocks(start)` yields audio from `start` seconds on."""

    def __init__(
        self, read_blocks: Callable[[float], Iterable[AudioBlock]], start: float, speed: float = 1.0
    ) -> None:
        self.start, self.speed = start, speed
        self.error: BaseException | None = None
        self.finished = False
        self._played_frames = 0
        self._deadline = time.monotonic() + 3 * STALL_TIMEOUT_SECONDS
        self._is_stopped = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        threading.Thread(
            target=self._write_samples, args=(read_blocks, self._process.stdin), daemon=True
        ).start()
        threading.Thread(target=self._read_progress, args=(self._process.stdout,), daemon=True).start()

    def get_position(self) -> float:
        """Return the position in seconds of the recording. Raises if playback has failed."""
        if not self.finished and time.monotonic() > self._deadline:
            self._process.kill()  # an unplugged device stops requesting samples, without an error
        if self.error:
            raise self.error
        buffered = 0.0 if self.finished else PERIOD_MS * PERIOD_COUNT / 1000
        return self.start + max(0.0, self._played_frames / SAMPLE_RATE - buffered) * self.speed

    def stop(self) -> None:
        self._is_stopped = True
        self._process.kill()

    def _write_samples(self, read_blocks: Callable[[float], Iterable[AudioBlock]], pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:  # the child exited; `_read_progress` checks its exit code
            for samples in self._iter_samples(read_blocks):
                pipe.write(samples)

    def _iter_samples(self, read_blocks: Callable[[float], Iterable[AudioBlock]]) -> Iterator[bytes]:
        try:
            yield from change_tempo(read_blocks(self.start), self.speed)
        except Exception as error:
            self.error = error

    def _read_progress(self, progress: IO[bytes]) -> None:
        with progress:
            for line in progress:
                self._played_frames, self._deadline = int(line), time.monotonic() + STALL_TIMEOUT_SECONDS
        if self._process.wait() and not self._is_stopped:
            self.error = self.error or UserError(NO_OUTPUT_MESSAGE)
        self.finished = True


def change_tempo(blocks: Iterable[AudioBlock], speed: float) -> Iterator[bytes]:
    """Yield `blocks` time-stretched by `speed`, as interleaved stereo samples."""
    import av
    import av.filter

    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=SAMPLE_RATE, format="s16", layout="stereo")
    graph.link_nodes(source, graph.add("atempo", str(speed)), graph.add("abuffersink")).configure()

    def drain_graph() -> Iterator[bytes]:
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.pull().to_ndarray().tobytes()

    for block in blocks:
        if block.size:
            stereo = np.broadcast_to(block, (2, block.shape[1])).T.flatten().reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(stereo, format="s16", layout="stereo")
            frame.sample_rate = SAMPLE_RATE
            graph.push(frame)
            yield from drain_graph()
    graph.push(None)
    yield from drain_graph()


def _play_stdin() -> None:
    """Play standard input, and print the number of frames played so far."""
    import miniaudio

    sample_queue: queue.Queue[bytes] = queue.Queue(maxsize=20)
    progress_queue: queue.SimpleQueue[int | None] = queue.SimpleQueue()

    def read_ahead() -> None:
        while samples := sys.stdin.buffer.read(FRAME_BYTES * SAMPLE_RATE // 10):
            sample_queue.put(samples)
        sample_queue.put(b"")

    def supply_samples() -> Generator[bytes, int, None]:
        buffer, played_frames = b"", 0
        requested_frames = yield b""
        for samples in iter(sample_queue.get, b""):
            buffer += samples
            while len(buffer) >= (byte_count := requested_frames * FRAME_BYTES):
                played_frames += requested_frames
                progress_queue.put(played_frames)
                requested_frames = yield buffer[:byte_count]
                buffer = buffer[byte_count:]
        progress_queue.put(played_frames + len(buffer) // FRAME_BYTES)
        progress_queue.put(None)
        yield buffer

    threading.Thread(target=read_ahead, daemon=True).start()
    device = miniaudio.PlaybackDevice(
        sample_rate=SAMPLE_RATE,
        buffersize_msec=PERIOD_MS,
        callback_periods=PERIOD_COUNT,
        backends=get_backends(),
        app_name="therapy-tui",
    )
    supplier = supply_samples()
    next(supplier)
    device.start(supplier)
    for played_frames in iter(progress_queue.get, None):
        print(played_frames, flush=True)
    time.sleep(PERIOD_MS * (PERIOD_COUNT + 1) / 1000)


if __name__ == "__main__":
    exit_code = 1
    try:
        _play_stdin()
        exit_code = 0
    finally:
        os._exit(exit_code)  # closing an unplugged device may never return
