"""Decodes audio and video files to blocks, preserving timestamps across damaged regions."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer

from engine.audio import SAMPLE_RATE, AudioBlock
from engine.audio.blocks import mix_tracks
from engine.audio.containers import (
    ALLOWED_DEMUXERS,
    diagnose_unreadable_file,
    has_declared_duration,
    is_unfinalized_wav,
    read_header,
)
from engine.audio.grundig import GRUNDIG_SIGNATURE, convert_to_wav
from engine.audio.stream_recovery import StreamGap, iter_frames_and_gaps
from engine.core.errors import UserError, prefix_file_name
from engine.core.formatting import format_timestamp
from engine.core.messages import UserMessage, join_messages
from localization import N_

MAX_DURATION_HOURS = 48
MAX_TRACK_COUNT = 16
MAX_LISTED_DAMAGE_SPANS = 10  # in one warning


class AudioFile:
    def __init__(self, path: Path, content: bytes | None = None) -> None:
        """`content` is audio embedded in the file at `path`; it is never written to disk."""
        self.path, self._content = Path(path), content
        self.warnings: list[UserMessage] = []
        if not self.path.is_file():
            raise self._create_error(UserMessage("there is no such file. Check the path."))
        with self._open_file() as file:
            self._is_unfinalized = is_unfinalized_wav(file)
            if read_header(file).startswith(GRUNDIG_SIGNATURE):
                self._content = self._convert_grundig_file(file)
        self._container_options = {"format_whitelist": ALLOWED_DEMUXERS, "protocol_whitelist": "none"}
        if self._is_unfinalized:
            self._container_options["ignore_length"] = "1"
        with self._open_stream() as (container, stream), self._open_file() as file:
            if container.format.name == "aac":
                self._container_options["fflags"] = "+noparse"  # the parser hides how many bytes were skipped
            self._track_count = len(_list_tracks(container))
            self.duration = container.duration / av.time_base if container.duration else None
            has_duration = has_declared_duration(file, container.format.name)
            self._declared_seconds = _get_declared_seconds(container, stream) if has_duration else 0
            first_events = list(islice(iter_frames_and_gaps(container, stream), 50))
        frames = [event for event in first_events if not isinstance(event, StreamGap)]
        if len(frames) <= 0.7 * len(first_events) and (not frames or len(first_events) > 3):
            raise self._create_error(
                UserMessage(
                    "it holds no sound that can be read. Export it as WAV from the program that made it."
                )
            )
        self._validate_duration(self._declared_seconds)
        if self._track_count > MAX_TRACK_COUNT:
            raise self._create_error(
                UserMessage(
                    "it has more than {max_track_count} sound tracks. Export it as WAV from the program "
                    "that made it.",
                    max_track_count=MAX_TRACK_COUNT,
                )
            )
        self._channel_count = min(frames[-1].layout.nb_channels, 2) if self._track_count == 1 else 1

    def iter_blocks(self) -> Iterator[AudioBlock]:
        """Yield blocks of about one second. Lost audio is replaced by silence of the same duration.

        Of several tracks, the odd ones are mixed to the left channel and the even ones to the right.
        """
        damaged_spans: list[tuple[float, float]] = []
        tracks = [self._iter_track_blocks(index, damaged_spans) for index in range(self._track_count)]
        sample_count = 0
        for block in tracks[0] if len(tracks) == 1 else mix_tracks(tracks):
            sample_count += block.shape[1]
            yield block
        self.warnings[:] = self._format_warnings(damaged_spans, sample_count / SAMPLE_RATE)

    def _iter_track_blocks(
        self, track_index: int, damaged_spans: list[tuple[float, float]]
    ) -> Iterator[AudioBlock]:
        converter = _FrameConverter(self._channel_count)
        with self._open_stream(track_index) as (container, stream):
            for event in iter_frames_and_gaps(container, stream):
                if not isinstance(event, StreamGap):
                    blocks = converter.convert_frame(event)
                else:
                    blocks = converter.insert_silence(event.seconds)
                    if event.is_damaged:
                        _append_span(damaged_spans, converter.seconds - event.seconds, converter.seconds)
                self._validate_duration(converter.seconds)
                yield from blocks
            yield from converter.flush()

    def _convert_grundig_file(self, file: BinaryIO) -> bytes:
        try:
            return convert_to_wav(file)
        except ImportError:
            raise self._create_error(
                UserMessage(
                    "Grundig's DSS codec cannot be read on this processor. Convert it to WAV in DigtaSoft."
                )
            ) from None

    def _open_file(self) -> BinaryIO:
        return self.path.open("rb") if self._content is None else io.BytesIO(self._content)

    @contextmanager
    def _open_stream(self, track_index: int = 0) -> Iterator[tuple[InputContainer, AudioStream]]:
        with self._open_file() as file:
            try:
                container = av.open(file, "r", container_options=self._container_options)
            except (av.FFmpegError, OSError):
                raise self._create_error(diagnose_unreadable_file(file)) from None
            with container:
                streams = _list_tracks(container)
                if not streams:
                    raise self._create_error(
                        UserMessage(
                            "it has no sound track that can be read. Export it as WAV from the program that "
                            "made it."
                        )
                    )
                yield container, streams[track_index]

    def _format_warnings(
        self, damaged_spans: list[tuple[float, float]], seconds: float
    ) -> Iterator[UserMessage]:
        if damaged_spans:
            spans = [_format_span(*span) for span in damaged_spans]
            listed = join_messages(spans[:MAX_LISTED_DAMAGE_SPANS], ", ")
            if (count := len(spans) - MAX_LISTED_DAMAGE_SPANS) > 0:
                listed = N_("{spans} and {count} more places", spans=listed, count=count)
            yield UserMessage("The file is damaged at {listed}. Words may be missing there.", listed=listed)
        end = format_timestamp(seconds)
        if self._is_unfinalized:
            yield UserMessage(
                "The file was not closed properly. All that it holds was read, up to {end}.", end=end
            )
        elif seconds < self._declared_seconds - 2:
            declared_end = format_timestamp(self._declared_seconds)
            yield UserMessage(
                "The sound ends at {end}, though the file should last {declared_end}.",
                end=end,
                declared_end=declared_end,
            )

    def _validate_duration(self, seconds: float) -> None:
        if seconds > MAX_DURATION_HOURS * 3600:
            raise self._create_error(
                UserMessage(
                    "it is longer than {max_duration_hours} hours. Cut it into parts.",
                    max_duration_hours=MAX_DURATION_HOURS,
                )
            )

    def _create_error(self, cause: str) -> UserError:
        return UserError(prefix_file_name(self.path, cause))


def _format_span(start_seconds: float, end_seconds: float) -> str:
    start, end = format_timestamp(start_seconds), format_timestamp(end_seconds)
    return start if start == end else N_("{start} to {end}", start=start, end=end)


def _list_tracks(container: InputContainer) -> list[AudioStream]:
    return [stream for stream in container.streams.audio if stream.codec_context]


def _get_declared_seconds(container: InputContainer, stream: AudioStream) -> float:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0


def _append_span(spans: list[tuple[float, float]], start: float, end: float) -> None:
    if spans and start - spans[-1][1] < 2:
        start, end = min(start, spans[-1][0]), max(end, spans.pop()[1])
    spans.append((start, end))


class _FrameConverter:
    """Converts frames to blocks. Their rate, layout and level may change within the stream."""

    def __init__(self, channel_count: int) -> None:
        self.seconds = 0.0
        self._channel_count = channel_count
        self._input_format: tuple[str, str, int] | None = None
        self._resampler: av.AudioResampler | None = None
        self._gain = 1.0

    def convert_frame(self, frame: av.AudioFrame) -> Iterable[AudioBlock]:
        self.seconds += frame.samples / frame.rate
        input_format = (frame.format.name, frame.layout.name, frame.rate)
        blocks = self.flush() if input_format != self._input_format else []
        if self._resampler is None:
            self._input_format, self._resampler = (
                input_format,
                av.AudioResampler("fltp", rate=SAMPLE_RATE, frame_size=SAMPLE_RATE),
            )
        frame.pts = None
        return blocks + [self._to_block(resampled) for resampled in self._resampler.resample(frame)]

    def insert_silence(self, seconds: float) -> Iterator[AudioBlock]:
        self.seconds += seconds
        frame_count = round(seconds * SAMPLE_RATE)
        sizes = (min(SAMPLE_RATE, frame_count - offset) for offset in range(0, frame_count, SAMPLE_RATE))
        return chain(self.flush(), (np.zeros((self._channel_count, size), np.int16) for size in sizes))

    def flush(self) -> list[AudioBlock]:
        resampler, self._resampler = self._resampler, None
        return [self._to_block(resampled) for resampled in resampler.resample(None)] if resampler else []

    def _to_block(self, frame: av.AudioFrame) -> AudioBlock:
        samples = np.nan_to_num(np.asarray(frame.to_ndarray(), np.float32), posinf=0, neginf=0)
        if len(samples) != self._channel_count:
            groups = [
                samples[channel :: self._channel_count] if channel < len(samples) else samples
                for channel in range(self._channel_count)
            ]
            samples = np.stack([group.mean(0) for group in groups])
        # Floating-point recorders go past full scale without clipping.
        peak = float(np.abs(samples).max())
        self._gain = min(1.0, self._gain * 1.2, 1 / peak if peak > 1.5 else 1.0)
        block: AudioBlock = np.clip(np.rint(samples * (32768 * self._gain)), -32768, 32767).astype(np.int16)
        return block
