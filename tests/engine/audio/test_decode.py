import random
import socket

import av
import numpy as np
import pytest

from engine.audio import SAMPLE_RATE, decode
from engine.audio.decode import AudioFile
from engine.core.errors import UserError
from tests.support.sample_audio import decode_audio, load_audio, make_silence, write_audio

CODECS_BY_FILENAME = {
    "a.mp3": ("libmp3lame", 44100),
    "Müller #3 [neu] %d.m4a": ("aac", 48000),
    "a.aac": ("aac", 16000),
    "a.opus": ("libopus", 48000),
    "a.flac": ("flac", 16000),
    "a.wma": ("wmav2", 44100),
    "a.webm": ("libopus", 48000),
}


@pytest.fixture
def speech():
    return load_audio()[:, : 14 * SAMPLE_RATE]


def encode_file(directory, name, audio):
    codec, rate = CODECS_BY_FILENAME[name]
    return write_audio(directory / name, audio, codec, rate, **({} if codec == "flac" else {"b": "48k"}))


def measure_lag(audio, original, second):
    """Return the delay in seconds of `original`'s given second within `audio`."""
    excerpt = original[0, second * SAMPLE_RATE : (second + 1) * SAMPLE_RATE].astype(float)
    spectrum = np.fft.rfft(audio[0], 1 << 19) * np.conj(np.fft.rfft(excerpt, 1 << 19))
    return np.fft.irfft(spectrum).argmax() / SAMPLE_RATE - second


@pytest.mark.parametrize("name", CODECS_BY_FILENAME)
def test_clean_file_keeps_timestamps_without_warnings(tmp_path, speech, name):
    recording = AudioFile(encode_file(tmp_path, name, speech))
    assert abs(measure_lag(decode_audio(recording), speech, 12)) < 0.1
    assert recording.warnings == []


@pytest.mark.parametrize(
    "filler_bytes", [random.Random(0).randbytes(5000), bytes(5000)], ids=["noise", "zeros"]
)
@pytest.mark.parametrize("name", CODECS_BY_FILENAME)
def test_corruption_is_located_and_later_timestamps_are_kept(tmp_path, speech, name, filler_bytes):
    path = encode_file(tmp_path, name, speech)
    data = bytearray(path.read_bytes())
    data[len(data) // 4 : len(data) // 4 + len(filler_bytes)] = filler_bytes
    path.write_bytes(data)
    recording = AudioFile(path)
    # Raw AAC has neither timestamps nor a steady bit rate, so its two lost seconds are an estimate.
    assert abs(measure_lag(decode_audio(recording), speech, 12)) < (0.6 if name == "a.aac" else 0.3)
    [warning] = recording.warnings
    assert any(f"damaged at 00:0{second}" in warning for second in (2, 3, 4))


@pytest.mark.parametrize("declared_size", [0, 3 * SAMPLE_RATE * 2])
def test_unfinalized_wav_is_decoded_completely(tmp_path, speech, declared_size):
    path = write_audio(tmp_path / "a.wav", speech, "pcm_s16le")
    data = bytearray(path.read_bytes())
    size_offset = data.index(b"data") + 4
    data[size_offset : size_offset + 4] = declared_size.to_bytes(4, "little")
    path.write_bytes(data)
    recording = AudioFile(path)
    assert np.array_equal(decode_audio(recording), speech)
    assert "not closed properly" in recording.warnings[0]


def test_trailing_wav_tag_is_ignored(tmp_path, speech):
    path = write_audio(tmp_path / "a.wav", speech, "pcm_s16le")
    path.write_bytes(path.read_bytes() + b"id3 " + (900).to_bytes(4, "little") + b"x" * 900)
    recording = AudioFile(path)
    assert np.array_equal(decode_audio(recording), speech)
    assert recording.warnings == []


@pytest.mark.parametrize("id3_tag", [b"", b"ID3\4\0\0\0\x08\0\0" + bytes(1 << 17)], ids=["bare", "large tag"])
def test_truncated_file_gives_warning(tmp_path, speech, id3_tag):
    path = encode_file(tmp_path, "a.mp3", speech)
    path.write_bytes(id3_tag + path.read_bytes()[: path.stat().st_size // 2])
    recording = AudioFile(path)
    assert decode_audio(recording).shape[1] > 6 * SAMPLE_RATE
    assert "should last 00:14" in recording.warnings[-1]


def test_sample_rate_and_channel_count_may_change_in_stream(tmp_path, speech):
    first = write_audio(tmp_path / "1.aac", speech, "aac", 16000)
    second = write_audio(tmp_path / "2.aac", np.vstack([speech, speech]), "aac", 44100)
    first.write_bytes(first.read_bytes() + second.read_bytes())
    audio = decode_audio(AudioFile(first))
    assert audio.shape == (1, pytest.approx(28 * SAMPLE_RATE, abs=SAMPLE_RATE / 4))


def test_downmix_keeps_every_channel(tmp_path, speech):
    audio = decode_audio(
        AudioFile(write_audio(tmp_path / "a.wav", np.vstack([make_silence(14, 3), speech]), "pcm_s16le"))
    )
    assert len(audio) == 2
    assert np.corrcoef(audio[1], speech[0])[0, 1] > 0.99


def test_float_audio_above_full_scale_is_not_clipped(tmp_path, speech):
    loud = (speech / 32768 * 20).astype(np.float32)
    audio = decode_audio(AudioFile(write_audio(tmp_path / "a.wav", loud, "pcm_f32le")))
    assert (np.abs(audio.astype(int)) >= 32767).mean() < 0.001


def test_cp1252_metadata_is_tolerated(tmp_path, speech):
    path = write_audio(tmp_path / "a.wav", speech, "pcm_s16le")
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Müde".encode("cp1252"), 1))
    assert np.array_equal(decode_audio(AudioFile(path)), speech)


def test_embedded_recording_is_decoded_from_memory(tmp_path, speech):
    content = encode_file(tmp_path, "a.flac", speech).read_bytes()
    (bundle := tmp_path / "bundle.zip").write_bytes(b"PK")
    assert np.array_equal(decode_audio(AudioFile(bundle, content)), speech)
    with pytest.raises(UserError, match=r"bundle\.zip: .*zeros"):
        AudioFile(bundle, bytes(9000))


def test_format_is_detected_from_content(tmp_path, speech):
    path = write_audio(tmp_path / "really-flac.mp3", speech, "flac", container="flac")
    assert np.array_equal(decode_audio(AudioFile(path)), speech)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.mp3", b"", "empty"),
        ("list.wav", b"ffconcat version 1.0\nfile neighbour.wav\n", "playlist"),
        ("dictation.ds2", b"\x03ds2" + bytes(3000), "convert it to WAV"),
        ("letter.mp3", b"Dear colleague,\n" * 500, "WAV"),
        ("noise.mp3", random.Random(1).randbytes(300_000), "WAV"),
        ("cut.m4a", b"\0\0\0\x14ftypM4A \0\0\0\0M4A \0\0\0\0mdat" + bytes(5000), "index is missing"),
        ("blank.wav", bytes(9000), "zeros"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_error_names_file_and_cause(tmp_path, speech, name, content, cause):
    write_audio(tmp_path / "neighbour.wav", speech, "pcm_s16le")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=f"{name}: .*{cause}"):
        AudioFile(tmp_path / name)


def test_playlist_opens_no_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"
        (tmp_path / "a.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"
        )
        with pytest.raises(UserError, match="playlist"):
            AudioFile(tmp_path / "a.m3u8")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_video_without_audio_is_rejected(tmp_path):
    with av.open(tmp_path / "film.mp4", "w") as file:
        stream = file.add_stream("mpeg4", rate=1, width=16, height=16)
        file.mux([*stream.encode(av.VideoFrame(16, 16, "yuv420p")), *stream.encode(None)])
    with pytest.raises(UserError, match="no sound track"):
        AudioFile(tmp_path / "film.mp4")


def test_overlong_recording_is_rejected_on_open(tmp_path, speech, monkeypatch):
    monkeypatch.setattr(decode, "MAX_DURATION_HOURS", 10 / 3600)
    with pytest.raises(UserError, match="longer than"):
        AudioFile(encode_file(tmp_path, "a.flac", speech))


@pytest.mark.parametrize("name", CODECS_BY_FILENAME)
def test_random_corruption_gives_audio_or_user_error(tmp_path, speech, name):
    path = encode_file(tmp_path, name, speech[:, : 2 * SAMPLE_RATE])
    original, rng = path.read_bytes(), random.Random(name)
    for _ in range(25):
        data = bytearray(original[: rng.randint(len(original) // 2, len(original) * 2)])
        for _ in range(rng.randint(1, 8)):
            data[int(rng.random() ** 3 * len(data))] = rng.randrange(256)
        path.write_bytes(data)
        try:
            assert sum(block.shape[1] for block in AudioFile(path).iter_blocks()) < 60 * SAMPLE_RATE
        except UserError as error:
            assert name in str(error)


def test_tracks_become_the_left_and_right_channel(tmp_path, speech):
    tracks = speech[:1, : 3 * SAMPLE_RATE], speech[:1, SAMPLE_RATE : 5 * SAMPLE_RATE // 2]
    with av.open(tmp_path / "call.mkv", "w") as file:
        streams = [file.add_stream("flac", rate=SAMPLE_RATE, layout="mono") for _ in tracks]
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "s16", "mono")
            frame.rate, frame.pts = SAMPLE_RATE, 0
            file.mux([*stream.encode(frame), *stream.encode(None)])
    recording = AudioFile(tmp_path / "call.mkv")
    left, right = decode_audio(recording)
    assert np.array_equal(left, tracks[0][0]) and not recording.warnings
    assert np.array_equal(right, np.pad(tracks[1][0], (0, len(left) - tracks[1].size)))
