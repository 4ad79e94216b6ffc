"""A German practice with data for every screen, and a walk that opens each screen and its main dialogs."""

import asyncio
import datetime
from concurrent.futures import ThreadPoolExecutor

from engine.core.session import KeySentence, Measure, Medication
from engine.services import goals
from engine.services.codes import import_codebook
from engine.services.entries import add_entry
from tests.support.app_driver import get_setting_keys
from tests.support.review_items import add_risk_mention, set_concept
from tests.support.sample_practice import write_note
from tests.support.sample_sessions import build_session, build_utterance, store_session
from tui.screens import setup
from tui.screens.passphrase import RecoveryScreen
from tui.screens.unlock import UnlockScreen

CLIENT_NAME = "Erika Muster"
GOAL_TEXT = "Dreimal pro Woche Bus fahren"
CODEBOOK_CSV = "scheme,code,unit,role,key\nTechnik,Nachfrage,utterance,therapist,e\n"
RECOVERY_KEY = "-".join(["2345"] * 8)

# (name, keys to press after the previous step). The walk begins on Home, and "" names no screen.
WALK_STEPS = [
    ("home", []),
    ("home-due", ["down"]),
    ("home-queue", ["down"]),
    ("home-client", ["down"]),
    ("client-menu", ["m"]),
    ("keys", ["escape", "question_mark"]),
    ("palette", ["escape", "ctrl+p"]),
    ("withdraw-consent", ["escape", "C"]),
    ("erase-client", ["escape", "X"]),
    ("entry", ["escape", "w"]),
    ("entry-date", ["enter"]),
    ("briefing", ["escape", "p"]),
    ("history", ["escape", "h"]),
    ("goals", ["escape", "g"]),
    ("search", ["escape", "slash"]),
    ("file-picker", ["escape", "i"]),
    ("audit-log", ["escape", "l"]),
    ("settings", ["escape", "s"]),
    ("passphrase", get_setting_keys("passphrase")),
    ("", ["escape"]),
    ("home-session", ["escape", "right"]),
    ("session-menu", ["m"]),
    ("insight", ["escape", "t"]),
    ("export", ["escape", "e"]),
    ("export-purpose", ["enter"]),
    ("", ["escape"]),
    ("review", ["escape", "R"]),
    ("review-medication", ["space"]),
    ("correct-medication", ["m"]),
    ("full-review", ["escape", "F"]),
    ("filter", ["f"]),
    ("correction", ["escape", "e"]),
    ("speaker", ["escape", "V"]),
    ("rater", ["escape", "C"]),
    ("coding", ["3"]),
    ("note", ["escape", "n"]),
    ("note-source", ["space"]),
    ("templates", ["ctrl+d"]),
    ("versions", ["escape", "ctrl+g"]),
    ("private-note", ["escape", "ctrl+t"]),
]


def build_german_session(score):
    homework = "Notieren Sie bitte jeden Abend, wann Sie ins Bett gehen."
    return build_session(
        build_utterance("T", "Wie war Ihre Woche?", 1, behaviour="question"),
        set_concept(
            build_utterance("P", "Ich {schlafe schlecht|Symptom} und grüble viel.", 7, signal="Anxiety"),
            "insomnia",
        ),
        build_utterance("P", "Meine {Mutter|Person} hat {Angst|Emotion|other}.", 11, role_confidence=0.6),
        build_utterance(
            "P",
            "Ich nehme Sertralien, 50 mg.",
            14,
            medications=(Medication(10, 20, "Sertralien", "50 mg", "Sertralin", uncertain=True),),
        ),
        build_utterance("T", f"Ihr PHQ-9 ist {score}.", 17, measures=(Measure(14, 16, "PHQ-9", score),)),
        add_risk_mention(
            build_utterance("P", "Manchmal möchte ich nicht mehr aufwachen.", 20, signal="Suicidal"),
            0,
            "suicide",
            "disclosed",
        ),
        build_utterance("T", homework, 24, key_sentences=(KeySentence(0, len(homework), "agreement", 0.9),)),
        language="de",
        duration=3000,
        marks=(21.0,),
        models={"salience": "test"},
    )


def populate_practice(vault, directory):
    """Return the ids of the sessions, oldest first."""
    (directory / "codebook.csv").write_text(CODEBOOK_CSV)
    import_codebook(vault, directory / "codebook.csv")
    session_ids = [
        store_session(vault, build_german_session(score), datetime.date(2026, 3, day), CLIENT_NAME)
        for day, score in ((2, 17), (9, 12))
    ]
    for session_id in session_ids:
        write_note(vault, session_id, assessment="Leichte Besserung.")
    client_id = vault.clients.find(CLIENT_NAME).id
    goals.add_goal(vault, client_id, GOAL_TEXT)
    add_entry(vault, client_id, "no_show", datetime.date(2026, 3, 5), default_language="de")
    return session_ids


class TrackingExecutor(ThreadPoolExecutor):
    """Tells whether a thread is loading data. Textual's workers cannot: some wait for a dialog."""

    def __init__(self):
        super().__init__()
        self.futures = []

    def submit(self, function, /, *arguments):
        self.futures.append(future := super().submit(function, *arguments))
        return future

    async def wait_until_idle(self, pilot):
        await pilot.pause(0)
        while self.futures:
            await asyncio.wrap_future(self.futures.pop())
            await pilot.pause(0)


async def walk_screens(pilot):
    """Yield the name of each screen while it is shown."""
    executor = TrackingExecutor()
    asyncio.get_running_loop().set_default_executor(executor)
    for name, keys in WALK_STEPS:
        for key in keys:
            await pilot.press(key)
            await executor.wait_until_idle(pilot)
        if name:
            yield name
    startup_screens = {
        "welcome": setup.WelcomeScreen(),
        "recovery-key": setup.create_recovery_key_screen(RECOVERY_KEY),
        "key-check": setup.KeyCheckScreen(RECOVERY_KEY),
        "signals": setup.create_signals_screen(),
        "sample": setup.create_demo_screen(),
        "unlock": UnlockScreen(pilot.app.vault.directory, None, None, on_typing=lambda: None),
        "recovery": RecoveryScreen(lambda _key, _passphrase: pilot.app.vault),
    }
    for name, screen in startup_screens.items():
        await pilot.app.push_screen(screen)
        await pilot.pause()
        yield name
    await pilot.press("ctrl+l")
    await executor.wait_until_idle(pilot)
    yield "lock"
