import random
import shlex
import sys
import threading
import wave
from pathlib import Path

import pytest
from textual import events

from engine.core.errors import UserError
from engine.core.paths import list_directory, list_drives, parse_paths
from tests.support.app_driver import add_session, run_app, submit_inputs, wait_until
from tests.support.fake_microphone import generate_tone
from tui.dialogs.file_picker import FilePicker

pytestmark = pytest.mark.usefixtures("idle_queue")
SELECT_CLIENT_KEYS = ("down", "down", "down")


def write_transcript(path, patient_text="I sleep badly."):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"T: How are you?\nP: {patient_text}\n")
    return path


def write_recording(path):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(generate_tone(0, 32000).tobytes())
    return path


def test_dropped_paths_are_parsed_in_plain_quoted_and_uri_form(tmp_path):
    rng = random.Random(1)
    for number in range(60):
        names = [f"{number}{n}" + "".join(rng.choices("aü #%&'()[] $;", k=8)) + "x" for n in range(2)]
        paths = [write_transcript(tmp_path / name) for name in names]
        for text in (
            "\n".join(map(str, paths)),
            shlex.join(map(str, paths)),
            "\n".join(p.as_uri() for p in paths),
        ):
            assert parse_paths(text + " ") == paths
    with pytest.raises(UserError):
        parse_paths("it's not a path \0" + "x" * 5000)


async def test_import_of_marked_files_continues_after_invalid_file(vault, tmp_path):
    write_transcript(tmp_path / "a [b].txt")
    write_recording(tmp_path / "talk.wav")
    (tmp_path / "empty.txt").touch()
    async with run_app(vault) as pilot:
        await pilot.press("i")
        await wait_until(pilot, "a [b].txt")
        await pilot.press("space", "space", "space", "enter")
        await wait_until(pilot, "A name, initials")
        await submit_inputs(pilot, "Ana")
        await wait_until(pilot, "Has Ana agreed")
        await pilot.press("y")
        await wait_until(pilot, "empty.txt: the file is empty")
        await wait_until(pilot, "2 sessions imported")
    assert sorted(session.has_audio for session in vault.sessions.all()) == [False, True]


async def test_import_requires_consent(vault, tmp_path):
    vault.clients.add("Ana")
    write_transcript(tmp_path / "one.txt")
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Ana")
        await pilot.press(*SELECT_CLIENT_KEYS, "i")
        await wait_until(pilot, "one.txt")
        await pilot.press("enter")
        await wait_until(pilot, "Has Ana agreed")
        await pilot.press("n")
        await wait_until(pilot, "no consent on file")
    assert vault.sessions.all() == []


async def test_directory_dropped_on_home_screen_is_imported_without_duplicates(vault, tmp_path):
    add_session(vault, "Ana")
    for number in range(2):
        write_transcript(tmp_path / "my notes" / f"{number}.txt", f"Day {number}.")
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Ana")
        await pilot.press(*SELECT_CLIENT_KEYS)
        for expected_text in ("2 sessions imported", "2 sessions were in the vault"):
            pilot.app.post_message(events.Paste(shlex.quote(str(tmp_path / "my notes"))))
            await wait_until(pilot, "Import 2 files for Ana?")
            await pilot.press("y")
            await wait_until(pilot, expected_text)
    assert len(vault.sessions.all()) == 3


async def test_bundle_import_prompts_for_passphrase(vault, tmp_path):
    from engine.export import ExportOptions, export_bundle

    passphrase = export_bundle(vault, [add_session(vault, "Bo")], tmp_path / "bundle.zip", ExportOptions())
    ana = vault.clients.add("Ana")
    vault.clients.set_consent(ana.id, True)
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Ana")
        await pilot.press(*SELECT_CLIENT_KEYS, "i")
        await wait_until(pilot, "bundle.zip")
        await pilot.press("slash")
        await submit_inputs(pilot, str(tmp_path / "bundle.zip"))
        await wait_until(pilot, "passphrase that came with it")
        await submit_inputs(pilot, "a guess")
        await wait_until(pilot, "That passphrase is wrong")
        await submit_inputs(pilot, passphrase)
        await wait_until(pilot, "1 session imported")
    assert vault.sessions.load(vault.sessions.all(ana.id)[0].id).utterances[0].text == "I had a panic attack."


async def test_slow_directory_listing_leaves_the_focus_in_the_path_input(vault, tmp_path, monkeypatch):
    write_transcript(tmp_path / "one.txt")
    is_typing = threading.Event()
    monkeypatch.setattr(
        "tui.dialogs.file_picker.list_directory", lambda path: is_typing.wait(20) and list_directory(path)
    )
    async with run_app(vault, FilePicker("Import", "files")) as pilot:
        await pilot.press("slash", "a")
        is_typing.set()
        await wait_until(pilot, "one.txt")
        await pilot.press("f")
        assert pilot.app.focused.value == "af"


async def test_a_recording_is_joined_to_a_transcript(vault, tmp_path):
    session = add_session(vault, "Ana")
    write_recording(tmp_path / "talk.wav")
    async with run_app(vault) as pilot:
        await wait_until(pilot, "No note")
        await pilot.press("right", "j")
        await wait_until(pilot, "talk.wav")
        await pilot.press("enter")
        await wait_until(pilot, "with audio")
    assert vault.sessions.get_info(session).has_audio


async def test_table_is_filed_by_its_columns_and_a_conflict_is_offered_for_overwriting(vault, tmp_path):
    table = "client,date,speaker,text\nP01,2026-03-02,P,I sleep badly.\nP02,2026-03-05,P,I drink.\n"
    async with run_app(vault) as pilot:
        for client_name, expected_text in (
            ("P02", "2 sessions imported"),
            ("P03", "stored as 2026-03-05 P02"),
        ):
            (tmp_path / "corpus.csv").write_text(table.replace("P02", client_name))
            pilot.app.post_message(events.Paste(shlex.quote(str(tmp_path / "corpus.csv"))))
            await wait_until(pilot, f"P01, {client_name}")
            await pilot.press("y")
            await wait_until(pilot, expected_text)
        await pilot.press("y")
        await wait_until(pilot, "1 session updated")
    assert [vault.clients.get(info.client_id).name for info in vault.sessions.all()] == ["P01", "P03"]


@pytest.mark.skipif(sys.platform != "win32", reason="needs drive letters")
async def test_file_picker_lists_other_drives_at_the_root(vault, tmp_path, monkeypatch):
    root = Path(tmp_path.anchor)
    other_drives = [drive for drive in list_drives() if drive != root and drive.is_dir()]
    if not other_drives:
        pytest.skip("needs a second drive")
    monkeypatch.setitem(FilePicker.last_directories, "files", root)
    async with run_app(vault) as pilot:
        await pilot.press("i")
        await wait_until(pilot, f"Drive {other_drives[0]}")
        picker = pilot.app.screen
        index = [entry.path for entry in picker.table.items].index(other_drives[0])
        await pilot.press(*["up"] * (picker.table.cursor - index), "enter")
        await wait_until(pilot, lambda: picker.directory == other_drives[0].resolve())
