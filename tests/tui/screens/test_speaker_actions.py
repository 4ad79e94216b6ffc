import numpy as np

from engine.core.options import AnalysisOptions
from engine.core.session import Utterance
from engine.diarization.assignment import assign_speakers
from engine.jobs.job import resolve_options
from engine.vault.kinds import DocumentKind
from engine.vault.verification import verify_vault
from tests.support.app_driver import get_screen_text, run_app, submit_inputs, wait_until
from tests.support.sample_sessions import build_session, store_session
from tests.support.sample_voices import VOICES, build_embedded_segment, predict_first_as_therapist
from tui.screens.review.screen import ReviewScreen


async def test_speaker_is_named_and_given_a_role_in_every_turn(vault, monkeypatch):
    monkeypatch.setattr("tui.screens.review.background.BackgroundAnalysis.start_reanalysis", lambda _: None)
    utterances = [
        Utterance(f"Turn {index}", 5 * index, 5 * index + 4, speaker, role, 0.9)
        for index, (role, speaker) in enumerate([("therapist", "A"), ("patient", "B"), ("patient", "C")] * 2)
    ]
    session_id = store_session(vault, build_session(*utterances))

    def list_saved_speakers():
        return [(u.role, u.speaker) for u in vault.sessions.load(session_id).utterances]

    async with run_app(vault, ReviewScreen(session_id, 2), size=(80, 30)) as pilot:
        assert get_screen_text(pilot).count("Client C") == 2
        await pilot.press("V")
        await wait_until(pilot, "Has a name")
        await pilot.press("4")
        await wait_until(pilot, "joins the two")
        await submit_inputs(pilot, " [b]Tom ")
        await wait_until(pilot, lambda: get_screen_text(pilot).count("[b]Tom") == 2)
        assert "Client B" in get_screen_text(pilot)
        await pilot.press("V")
        await wait_until(pilot, "Has a name")
        await pilot.press("3")
        await wait_until(pilot, lambda: "Client B" not in get_screen_text(pilot))
        assert list_saved_speakers() == [("therapist", "A"), ("patient", "B"), ("other", "[b]Tom")] * 2
        await pilot.press("u", "u")
        assert list_saved_speakers() == [(u.role, u.speaker) for u in utterances]
        assert get_screen_text(pilot).count("Client C") == 2


async def test_therapist_voice_is_remembered_on_confirmation_and_forgotten(vault):
    utterances, voice_features, _ = assign_speakers(
        [build_embedded_segment([0, 1] * 8)], predict_first_as_therapist, None
    )
    session_id = store_session(
        vault, build_session(*utterances), documents={DocumentKind.VOICES: voice_features}
    )

    def get_job_voiceprint():
        return resolve_options(vault, vault.sessions.get_info(session_id), AnalysisOptions()).therapist_voice

    async with run_app(vault, ReviewScreen(session_id, 0)) as pilot:
        await pilot.press("V")
        await wait_until(pilot, "remember my voice")
        await pilot.press("5")
        await wait_until(pilot, "“Person 0.”")
        assert get_job_voiceprint() is None
        await pilot.press("y")
        await wait_until(pilot, "Your voice is remembered")
        assert np.corrcoef(get_job_voiceprint().embedding, VOICES[0])[0, 1] > 0.9
        await pilot.press("V")
        await wait_until(pilot, "Forget my")
        await pilot.press("6")
        await wait_until(pilot, "Your voice is forgotten")
    assert get_job_voiceprint() is None
    assert not verify_vault(vault)
