import subprocess
import sys
import time

import msgspec
import pytest

from engine.core.errors import UserError, describe_error, describe_file_error
from engine.core.messages import RecordId, Timestamp, UserMessage, decode_message, encode_message
from engine.core.remedies import COMMAND_LINE_REMEDIES, Remedy
from engine.model_management import downloads
from engine.worker import Worker
from models.errors import ModelError, ModelRemedy
from tui.core.messages import APP_REMEDIES, format_message


def test_every_remedy_has_text_in_both_interfaces():
    assert set(APP_REMEDIES) == set(COMMAND_LINE_REMEDIES) == set(Remedy)


def round_trip(message):
    data = msgspec.json.encode(message, enc_hook=encode_message)
    return msgspec.json.decode(data, type=UserMessage, dec_hook=decode_message)


@pytest.mark.parametrize("remedy", Remedy)
def test_a_stored_error_is_formatted_like_the_original(remedy):
    message = UserMessage("It failed.", remedy, model="tiny", task="roles", session_id="1")
    assert format_message(round_trip(message)) == format_message(message)


def test_a_model_error_keeps_its_remedy_when_embedded(tmp_path):
    error = ModelError("No {{model}}.", ModelRemedy.DOWNLOAD_SPEECH_MODEL, model="tiny").with_source("repo")
    message = round_trip(describe_file_error(tmp_path / "{a}.wav", error))
    assert message == "{a}.wav: repo: No {model}. Run `therapy-tui models download --asr tiny`."
    assert format_message(message) == "{a}.wav: repo: No {model}. Restart the app to download it."


def test_only_typed_arguments_are_reformatted():
    iso_time, session_id = "2026-06-15T12:00:00+00:00", "0123456789abcdef"
    plain_text = f"Run `therapy-tui verify` {iso_time} {session_id}"
    error = UserError(
        "{id} {time} {text}", id=RecordId(session_id), time=Timestamp(iso_time), text=plain_text
    )
    local_time = time.strftime("%Y-%m-%d %H:%M", time.localtime(1781524800))
    assert format_message(describe_error(error), {session_id: "Ana"}) == f"Ana {local_time} {plain_text}"


def test_remedy_is_preserved_across_worker_pipe(monkeypatch, tmp_path):
    monkeypatch.setenv("THERAPY_TUI_MODELS", str(tmp_path))
    with Worker() as worker, pytest.raises(UserError) as failure:
        worker.find_names(["Ana"])
    assert failure.value.message.remedy is Remedy.DOWNLOAD_MODELS


def test_remedy_is_preserved_across_download_process(monkeypatch, tmp_path):
    monkeypatch.setenv("THERAPY_TUI_MODELS", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(UserError, match="HF_HUB_OFFLINE") as failure:
        downloads.download_models([downloads.Download("whisper-tiny", 1)], lambda name, fraction: None)
    assert failure.value.message.remedy is Remedy.RETRY_DOWNLOAD


def test_startup_imports_neither_jobs_nor_notes():
    modules = "import sys, tui.cli, tui.app, tui.screens.unlock; print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", modules], capture_output=True, text=True, check=True)
    assert not {"engine.jobs", "engine.notes"}.intersection(output.stdout.split())
