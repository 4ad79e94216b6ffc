"""Encodes and decodes audio as 100 ms Opus packets, with sample-accurate timing."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import BinaryIO

import av
import numpy as np

from engine.audio import AudioBlock
from engine.vault.track import ENCODER_DELAY_FRAMES, PACKET_FRAMES, SAMPLE_RATE, AudioTrack

type PacketBatches = Iterable[tuple[list[bytes], AudioTrack]]

DECODER_SAMPLE_RATE = 48000
BIT_RATE_PER_CHANNEL = 32000
CHANNEL_LAYOUTS = {1: "mono", 2: "stereo"}
# The low-delay mode preserves the waveform instead of using a speech model, and needs far less CPU.
ENCODER_OPTIONS = {"application": "lowdelay", "compression_level": "3", "frame_duration": "100"}
PREROLL_PACKETS = 3  # the decoder needs these to converge after a seek
PACKETS_PER_BLOCK = 10
STEREO_FLAG = 0x04  # in the first byte of a packet


class OpusEncoder:
    def __init__(self, channel_count: int) -> None:
        self._open_codec(channel_count)
        self.frame_count = 0

    def _open_codec(self, channel_count: int) -> None:
        self._codec = _create_codec("w", channel_count)
        self._codec.sample_rate, self._codec.format = SAMPLE_RATE, "s16"
        self._codec.bit_rate = BIT_RATE_PER_CHANNEL * channel_count
        self._codec.options = dict(ENCODER_OPTIONS)
        self._channel_count = channel_count

    def switch_to_stereo(self) -> list[bytes]:
        """Complete the current packet with silence. An Opus stream may change channels between packets."""
        packets = self.encode(np.zeros((self._channel_count, -self.frame_count % PACKET_FRAMES), np.int16))
        self._open_codec(2)
        return packets

    def encode(self, block: AudioBlock) -> list[bytes]:
        if len(block) != self._channel_count:
            raise ValueError(f"block has {len(block)} channels, expected {self._channel_count}")
        if not block.size:
            return []
        interleaved = np.ascontiguousarray(block.T).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(
            interleaved, format="s16", layout=CHANNEL_LAYOUTS[self._channel_count]
        )
        frame.sample_rate, frame.pts = SAMPLE_RATE, self.frame_count
        self.frame_count += block.shape[1]
        return [bytes(packet) for packet in self._codec.encode(frame)]

    def flush(self) -> list[bytes]:
        return [bytes(packet) for packet in self._codec.encode(None)]


def decode_packets(read_batches: Callable[[int], PacketBatches], start: float) -> Iterator[AudioBlock]:
    start_frame = max(0, round(start * SAMPLE_RATE))
    first_packet = max(0, start_frame // PACKET_FRAMES - PREROLL_PACKETS)
    position = first_packet * PACKET_FRAMES - ENCODER_DELAY_FRAMES
    codec = None
    for packets, track in read_batches(first_packet):
        codec = codec or _create_codec("r", _get_channel_count(track, packets[0]))
        for offset in range(0, len(packets), PACKETS_PER_BLOCK):
            frames = [
                f.to_ndarray()
                for data in packets[offset : offset + PACKETS_PER_BLOCK]
                for f in codec.decode(av.Packet(data))
            ]
            # FFmpeg decodes at 48 kHz. The signal is band-limited to 8 kHz, so decimation is lossless.
            samples = np.concatenate(frames, axis=1).reshape(-1, codec.channels)[
                :: DECODER_SAMPLE_RATE // SAMPLE_RATE
            ]
            end = max(0, track.frames - position) if track.digest else None
            trimmed = samples[max(0, start_frame - position) : end]
            position += len(samples)
            if len(trimmed):
                yield np.ascontiguousarray(trimmed.T, dtype=np.int16)


def write_ogg(batches: PacketBatches, file: BinaryIO) -> None:
    """Mux the packets into an Ogg container without re-encoding them."""
    with av.open(file, "w", format="ogg") as container:
        stream, position = None, -ENCODER_DELAY_FRAMES
        for packets, track in batches:
            layout = CHANNEL_LAYOUTS[_get_channel_count(track, packets[0])]
            stream = stream or container.add_stream(
                "libopus", SAMPLE_RATE, dict(ENCODER_OPTIONS), layout=layout
            )
            for data in packets:
                packet = av.Packet(data)
                packet.stream, packet.time_base = stream, Fraction(1, SAMPLE_RATE)
                packet.pts = packet.dts = position
                packet.duration = (
                    min(PACKET_FRAMES, track.frames - position) if track.digest else PACKET_FRAMES
                )
                position += PACKET_FRAMES
                container.mux(packet)


def _get_channel_count(track: AudioTrack, packet: bytes) -> int:
    # At a fixed bit rate, an encoder never changes the flag.
    return 2 if track.is_call or packet[0] & STEREO_FLAG else 1


def _create_codec(mode: str, channel_count: int) -> av.AudioCodecContext:
    codec = av.CodecContext.create("libopus", "w" if mode == "w" else "r")
    assert isinstance(codec, av.AudioCodecContext)
    codec.layout = CHANNEL_LAYOUTS[channel_count]
    return codec
