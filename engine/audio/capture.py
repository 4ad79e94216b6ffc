"""Writes the microphone's audio to storage, and in a call the system audio as a second channel.

Each device has a reader thread and another thread writes, so a slow or full disk buffers audio in memory
and drops none.
"""

import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from wakepy import keep

from engine.audio import SAMPLE_RATE, AudioBlock
from engine.audio.gaps import RecordingGap
from engine.audio.input_devices import IDLE_BLOCK, DeviceReader, Microphone, SystemAudio, TimedBlock
from engine.audio.monitoring import MicrophoneMonitor, SourceMonitor, SystemAudioMonitor
from engine.audio.synchronization import ChannelSynchronizer
from engine.core.errors import describe_error
from localization import _

MICROPHONE_CHANNEL, SYSTEM_AUDIO_CHANNEL = 0, 1


class _SystemAudioInput(NamedTuple):
    reader: DeviceReader
    monitor: SystemAudioMonitor


class Capture:
    """When `write` raises, it must keep the block and save it with a later one."""

    def __init__(self, microphone: Microphone, write: Callable[[AudioBlock], None]) -> None:
        self.microphone_name = microphone.name
        self.paused = False
        self._write = write
        self._microphone_monitor = MicrophoneMonitor()
        self._monitors: list[SourceMonitor] = [self._microphone_monitor]  # includes finished ones
        self._system_audio: _SystemAudioInput | None = None
        self._synchronizer: ChannelSynchronizer | None = None
        self._synchronizer_lock = threading.Lock()  # also keeps the blocks in order
        self._frame_count = 0
        self._write_error: Exception | None = None
        self._write_queue: queue.SimpleQueue[AudioBlock | None] = queue.SimpleQueue()
        self._stop_event = threading.Event()
        self._microphone_reader = DeviceReader(
            lambda: Microphone(self.microphone_name),
            partial(self._process_block, MICROPHONE_CHANNEL, self._microphone_monitor),
            partial(self._queue_block, MICROPHONE_CHANNEL, IDLE_BLOCK),
            microphone,
        )
        self._writer_thread = threading.Thread(target=self._write_blocks, daemon=True)
        self._writer_thread.start()
        threading.Thread(target=self._inhibit_sleep, daemon=True).start()

    @property
    def seconds(self) -> float:
        return self._frame_count / SAMPLE_RATE

    @property
    def stopped(self) -> bool:
        return self._stop_event.is_set()

    @property
    def has_system_audio(self) -> bool:
        return self._system_audio is not None

    @property
    def microphone_level(self) -> float:
        return self._microphone_monitor.level

    @property
    def system_audio_level(self) -> float:
        system_audio = self._system_audio
        return system_audio.monitor.level if system_audio else 0.0

    @property
    def gaps(self) -> list[RecordingGap]:
        return sorted((gap for monitor in self._monitors for gap in monitor.gaps), key=lambda gap: gap.start)

    @property
    def current_error(self) -> str | None:
        if error := self._write_error:
            return _("Audio is waiting in memory, so do not quit. {cause}", cause=describe_error(error))
        system_audio = self._system_audio
        return self._microphone_monitor.warning or (system_audio.monitor.warning if system_audio else None)

    @property
    def warning(self) -> str:
        """The current error, or else the most recent gap."""
        return self.current_error or (_(gaps[-1].warning) if (gaps := self.gaps) else "")

    def wait_until_stopped(self, timeout_seconds: float) -> bool:
        return self._stop_event.wait(timeout_seconds)

    def switch_microphone(self, name: str | None) -> None:
        self.microphone_name = name
        self._microphone_reader.close_device()

    def start_system_audio(self) -> None:
        """Write two channels from now on. A device that cannot be opened gives a warning and is retried."""
        device = None
        with suppress(OSError):
            device = SystemAudio()
        with self._synchronizer_lock:
            self._synchronizer = ChannelSynchronizer(channel_count=2)
        monitor = SystemAudioMonitor(self.seconds)
        reader = DeviceReader(
            SystemAudio,
            partial(self._process_block, SYSTEM_AUDIO_CHANNEL, monitor),
            partial(self._queue_block, SYSTEM_AUDIO_CHANNEL, IDLE_BLOCK),
            device,
        )
        self._monitors.append(monitor)
        self._system_audio = _SystemAudioInput(reader, monitor)

    def stop_system_audio(self) -> None:
        """Write one channel from now on."""
        if not (system_audio := self._system_audio):
            return
        self._system_audio = None
        self._stop_reader(*system_audio)
        with self._synchronizer_lock:
            assert self._synchronizer
            self._queue_audio(self._synchronizer.add_block(MICROPHONE_CHANNEL, IDLE_BLOCK))
            self._synchronizer = None

    def stop(self) -> None:
        """Write the remaining audio. If that raises, the audio is kept and `stop` can be called again."""
        if not self.stopped:
            self._stop_event.set()
            self._stop_reader(self._microphone_reader, self._microphone_monitor)
            self.stop_system_audio()
            self._write_queue.put(None)
        self._writer_thread.join()
        if self._write_error:
            self._write(np.zeros((1, 0), np.int16))

    def _stop_reader(self, reader: DeviceReader, monitor: SourceMonitor) -> None:
        stop_time = time.time()
        reader.stop()
        if not self.paused:
            monitor.finish(stop_time)

    def _inhibit_sleep(self) -> None:
        # Windows' Modern Standby suspends programs once the screen is off. Elsewhere the screen may lock.
        inhibit = keep.presenting if sys.platform == "win32" else keep.running
        with inhibit(on_fail="pass"):  # a closed lid overrides this, so gaps are detected too
            self._stop_event.wait()

    def _process_block(self, channel: int, monitor: SourceMonitor, block: TimedBlock) -> None:
        paused = self.paused
        self._queue_block(channel, IDLE_BLOCK if paused else block)
        monitor.add_block(block.samples, self.seconds, paused=paused)

    def _queue_block(self, channel: int, block: TimedBlock) -> None:
        with self._synchronizer_lock:
            if self._synchronizer:
                self._queue_audio(self._synchronizer.add_block(channel, block))
            elif block.samples.size:
                self._queue_audio([block.samples.reshape(1, -1)])

    def _queue_audio(self, blocks: list[AudioBlock]) -> None:
        for block in blocks:
            self._frame_count += block.shape[1]
            self._write_queue.put(block)

    def _write_blocks(self) -> None:
        while (block := self._write_queue.get()) is not None:
            try:
                self._write(block)
                self._write_error = None
            except Exception as error:
                self._write_error = error
