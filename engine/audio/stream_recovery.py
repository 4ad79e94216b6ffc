"""Decodes a stream past corrupt packets, and estimates the duration lost at each."""

from collections.abc import Iterator
from dataclasses import dataclass

import av
from av.audio.stream import AudioStream
from av.container import InputContainer

FORMATS_WITHOUT_TIMESTAMPS = ("aac", "ac3", "amr", "eac3", "mp3")  # FFmpeg only counts their frames
MAX_MP3_FRAME_BYTES = 1729  # in any MPEG audio layer
MIN_GAP_SECONDS = 0.1  # timestamp jitter is smaller
MAX_GAP_SECONDS = 3600.0
MAX_CONSECUTIVE_DEMUX_ERRORS = 200


@dataclass(frozen=True)
class StreamGap:
    seconds: float
    is_damaged: bool = True


def iter_frames_and_gaps(
    container: InputContainer, stream: AudioStream
) -> Iterator[av.AudioFrame | StreamGap]:
    packets = _decode_packets(container, stream)
    if container.format.name in FORMATS_WITHOUT_TIMESTAMPS:
        return _infer_gaps_from_bytes(packets, container.format.name == "mp3")
    return _infer_gaps_from_timestamps(packets, (container.start_time or 0) / av.time_base)


DecodedPackets = Iterator[tuple["av.Packet[AudioStream] | None", list[av.AudioFrame] | None]]


def _decode_packets(container: InputContainer, stream: AudioStream) -> DecodedPackets:
    """Yield each packet with its frames. None marks a packet or frames that could not be read."""
    error_count = 0
    while error_count < MAX_CONSECUTIVE_DEMUX_ERRORS:
        try:
            for packet in container.demux(stream):
                error_count = 0
                try:
                    frames: list[av.AudioFrame] | None = stream.decode(packet)
                except av.FFmpegError:
                    frames = None if packet.size else []
                yield packet, frames
            return
        except av.FFmpegError:
            error_count += 1
            yield None, None


def _infer_gaps_from_bytes(packets: DecodedPackets, is_mp3: bool) -> Iterator[av.AudioFrame | StreamGap]:
    """Yield frames and gaps, converting lost bytes to seconds at the mean bit rate so far."""
    valid_bytes, valid_seconds, lost_bytes, expected_offset = 0, 0.0, 0, None
    for packet, frames in packets:
        if packet is None:
            continue
        if packet.pos is not None:
            lost_bytes += max(0, packet.pos - expected_offset) if expected_offset else 0
            expected_offset = packet.pos + packet.size
        if frames is None or (is_mp3 and packet.size > MAX_MP3_FRAME_BYTES):
            is_tag = bytes(packet).startswith((b"ID3", b"TAG", b"APETAGEX", b"LYRICS"))
            lost_bytes += 0 if is_tag else packet.size
            continue
        if lost_bytes and frames and valid_bytes:
            yield StreamGap(lost_bytes * valid_seconds / valid_bytes)
            lost_bytes = 0
        valid_bytes += packet.size
        valid_seconds += sum(frame.samples / frame.rate for frame in frames)
        yield from frames
    if lost_bytes > MAX_MP3_FRAME_BYTES:
        yield StreamGap(0)


def _infer_gaps_from_timestamps(
    packets: DecodedPackets, start_time: float
) -> Iterator[av.AudioFrame | StreamGap]:
    position, has_error, previous_skew, has_started = start_time, False, 0.0, False
    for _, frames in packets:
        has_error |= frames is None
        for frame in frames or ():
            skew = previous_skew if frame.time is None else frame.time - position
            if abs(skew) > MAX_GAP_SECONDS or skew < -1:  # the file's clock restarted
                position, skew = position + skew, 0.0
            if has_error or skew > MIN_GAP_SECONDS:
                # A late start or slow drift against the video is no damage; a sudden jump is.
                yield StreamGap(
                    max(skew, 0),
                    is_damaged=has_error or (has_started and skew - previous_skew > MIN_GAP_SECONDS),
                )
                position, skew = position + max(skew, 0), min(skew, 0)
            position += frame.samples / frame.rate
            has_error, previous_skew, has_started = False, skew, True
            yield frame
    if has_error:
        yield StreamGap(0)
