import io
import random
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from engine.audio import SAMPLE_RATE
from engine.core.errors import UserError
from engine.maintenance.erasure import erase_session
from engine.vault import track
from engine.vault.verification import verify_vault
from tests.support.sample_vault import SESSION_DATE, generate_tone
from tests.support.vault_probes import unlock_vault


def concatenate_blocks(generate_blocks):
    return np.concatenate(list(generate_blocks), axis=1)


def compute_relative_error(decoded, original):
    return np.linalg.norm(decoded - original.astype(float)) / np.linalg.norm(original)


def test_track_sample_rate_equals_engine_sample_rate():
    assert track.SAMPLE_RATE == SAMPLE_RATE


@pytest.mark.parametrize("frame_count", [1, 1559, 1560, 1561, 1600, 16000, 33333])
def test_round_trip_preserves_frame_count(vault, client, frame_count):
    session_id = vault.sessions.create(
        client, SESSION_DATE, audio=np.array_split(generate_tone(3)[:, :frame_count], 3, axis=1)
    )
    assert concatenate_blocks(vault.audio.read_blocks(session_id)).shape == (1, frame_count)
    ogg = io.BytesIO()
    vault.audio.write_ogg(session_id, ogg)
    with av.open(io.BytesIO(ogg.getvalue())) as container:
        assert sum(frame.samples for frame in container.decode(audio=0)) == 3 * frame_count


def test_seek_is_sample_accurate(vault, client):
    original = generate_tone(45, 900)  # at 900 Hz, a one-sample offset gives a relative error above 1/3
    session_id = vault.sessions.create(client, SESSION_DATE, audio=[original])
    for first in [0, 1, *random.Random(0).sample(range(44 * SAMPLE_RATE), 6)]:
        decoded = concatenate_blocks(vault.audio.read_blocks(session_id, first / SAMPLE_RATE))
        assert decoded.shape[1] == original.shape[1] - first
        assert compute_relative_error(decoded[:, :3200], original[:, first : first + 3200]) < 0.1
    assert not list(vault.audio.read_blocks(session_id, 46))


@pytest.mark.parametrize(
    "right", [generate_tone(2, 700), -generate_tone(2), generate_tone(2), 0 * generate_tone(2)]
)
def test_stereo_channels_are_preserved(vault, client, right):
    original = np.vstack([generate_tone(2), right])
    original[:, :8000] = 0
    decoded = concatenate_blocks(
        vault.audio.read_blocks(vault.sessions.create(client, SESSION_DATE, audio=[original]))
    )
    assert decoded.shape == original.shape
    assert compute_relative_error(decoded, original) < 0.1


def test_failed_import_leaves_no_session_or_file(vault, client):
    def generate_blocks():
        yield generate_tone(1)
        raise UserError("Stopped.")

    with pytest.raises(UserError, match="Stopped"):
        vault.sessions.create(client, SESSION_DATE, audio=generate_blocks())
    assert (vault.sessions.all(), [*vault.directory.glob("audio/*")]) == ([], [])


def test_existing_audio_is_not_overwritten(vault, client):
    session_id = vault.sessions.create(client, SESSION_DATE, audio=[generate_tone(1)])
    with pytest.raises(UserError, match="already has a recording"):
        vault.audio.store(session_id, [generate_tone(2)])


def test_active_recording_is_streamable_and_not_modified_by_other_instances(vault, client):
    session_id = vault.sessions.create(client, SESSION_DATE, state="recording")
    recorder, live = vault.audio.start_recorder(session_id), vault.audio.follow_blocks(session_id)
    recorder.write(generate_tone(1.5))
    first = next(live)
    with ThreadPoolExecutor() as pool:
        remaining_blocks = pool.submit(list, live)
        with unlock_vault(vault.directory) as other:
            assert (other.audio.recover_recordings(), verify_vault(other)) == ([], [])
            with pytest.raises(UserError, match="still running"):
                erase_session(other, session_id)
        assert not remaining_blocks.done()
        recorder.write(generate_tone(0.77))
        recorder.close()
        assert np.array_equal(
            concatenate_blocks([first, *remaining_blocks.result(10)]),
            concatenate_blocks(vault.audio.read_blocks(session_id)),
        )
    info = vault.sessions.get_info(session_id)
    assert (info.state, info.duration) == ("queued", 2.27)


def test_failed_write_is_retried_with_the_next_block(vault, client):
    session_id = vault.sessions.create(client, SESSION_DATE, state="recording")
    recorder = vault.audio.start_recorder(session_id)
    (file,) = vault.directory.glob("audio/*")
    moved_path = file.rename(vault.directory / "moved")
    with pytest.raises(UserError):
        recorder.write(generate_tone(2))
    moved_path.rename(file)
    recorder.write(generate_tone(1))
    vault.close()  # also ends the recording
    with unlock_vault(vault.directory) as reopened:
        assert concatenate_blocks(reopened.audio.read_blocks(session_id)).shape == (1, 3 * SAMPLE_RATE)
        assert reopened.sessions.get_info(session_id).state == "queued"


def test_failed_close_can_be_retried(vault, client):
    session_id = vault.sessions.create(client, SESSION_DATE, state="recording")
    recorder = vault.audio.start_recorder(session_id)
    recorder.write(generate_tone(1.5))
    (file,) = vault.directory.glob("audio/*")
    moved_path = file.rename(vault.directory / "moved")
    with pytest.raises(UserError):
        recorder.close()
    moved_path.rename(file)
    recorder.close()
    info = vault.sessions.get_info(session_id)
    assert (info.state, info.duration) == ("queued", 1.5)
    assert concatenate_blocks(vault.audio.read_blocks(session_id)).shape == (
        1,
        1.5 * SAMPLE_RATE,
    ) and not verify_vault(vault)


@pytest.mark.parametrize("is_killed", [False, True])
def test_recording_converted_to_a_call_is_stereo_from_its_start(vault, client, is_killed):
    session_id = vault.sessions.create(client, SESSION_DATE, state="recording")
    recorder = vault.audio.start_recorder(session_id)
    mono, stereo = generate_tone(2), np.vstack([generate_tone(2), generate_tone(2, 700)])
    recorder.write(mono[:, :-100])
    recorder.convert_to_call()
    recorder.write(stereo)
    recorder.write(mono)
    if is_killed:
        vault.audio._recorders.pop(recorder).close()  # releases the lock, as the end of the process would
        assert vault.audio.recover_recordings() == [session_id]
    else:
        recorder.close()
    assert vault.audio.is_call(session_id) and not verify_vault(vault)
    decoded = concatenate_blocks(vault.audio.read_blocks(session_id))
    expected = np.hstack([mono.repeat(2, 0), stereo, mono.repeat(2, 0)])
    assert decoded.shape[1] >= expected.shape[1] - track.ENCODER_DELAY_FRAMES
    for start in (1600, 33600, 65600):  # the packet after each transition is left out
        section = np.s_[:, start : start + 30000]
        assert compute_relative_error(decoded[section], expected[section]) < 0.1
    assert len(next(vault.audio.read_blocks(session_id, 0.5))) == 2
    ogg = io.BytesIO()
    vault.audio.write_ogg(session_id, ogg)
    with av.open(io.BytesIO(ogg.getvalue())) as container:
        exported = np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)])
    assert compute_relative_error(exported[:, ::3] * 2**15, decoded) < 0.1
