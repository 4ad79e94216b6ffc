import msgspec
import numpy as np

from engine.core.session import Utterance
from engine.diarization.features import PhraseFeatures, StoredFeatures
from engine.vault.kinds import DocumentKind
from tests.support.app_driver import get_screen_text, run_app, wait_until
from tests.support.sample_sessions import build_session, store_session
from tui.screens.review.screen import ReviewScreen


async def test_speaker_correction_suggests_reassignments_and_applies_them_on_confirmation(vault):
    rng = np.random.default_rng(0)
    centroids, expected_speakers = rng.normal(size=(2, 64)), [0, 1] * 10
    predicted_speakers = [
        0 if index in (1, 5, 9) else speaker for index, speaker in enumerate(expected_speakers)
    ]
    roles = ["therapist", "patient"]
    phrase_features = []
    for index, speaker in enumerate(expected_speakers):
        embedding = centroids[speaker] + rng.normal(size=64) / 2
        features = (embedding / np.linalg.norm(embedding)).astype(np.float16).tobytes()
        phrase_features.append(PhraseFeatures(5 * index, 5 * index + 4, features, "tiny", 0, 0, 1, 0.5))
    utterances = [
        Utterance(f"Turn {index}", 5 * index, 5 * index + 4, "AB"[speaker], roles[speaker], 0.9)
        for index, speaker in enumerate(predicted_speakers)
    ]
    session_id = store_session(
        vault,
        build_session(*utterances),
        documents={DocumentKind.VOICES: msgspec.msgpack.encode(StoredFeatures(phrase_features))},
    )

    def get_misassigned_indices():
        saved = vault.sessions.load(session_id).utterances
        return [
            index
            for index, speaker in enumerate(expected_speakers)
            if (saved[index].role, saved[index].speaker) != (roles[speaker], "AB"[speaker])
        ]

    async with run_app(vault, ReviewScreen(session_id, 1)) as pilot:
        await pilot.press("r")
        await wait_until(pilot, "2 more turns may be")
        assert get_misassigned_indices() == [5, 9]
        await pilot.press("g")
        assert "Therapist, 00:25 → Client  Turn 5" in get_screen_text(pilot)
        await pilot.press("enter")
        await wait_until(pilot, lambda: not get_misassigned_indices())
        await pilot.press("u")
        assert get_misassigned_indices() == [5, 9]
