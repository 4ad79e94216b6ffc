"""Keys, member names and columns of the command line's output and of exports."""

import csv
import io
import json

import numpy
import openpyxl
from typer.testing import CliRunner

from engine.core.session import Change, Splice, Utterance
from engine.export import FORMATS, ExportOptions, export_bundle
from engine.finetuning.coordinator import FinetuningResult
from engine.notes import finalize_note
from tests.support.app_driver import PASSPHRASE
from tests.support.sample_caseload import FIRST_SESSION, read_zip_members
from tui.cli import app

DATA_KEYED_OBJECTS = ("sha256", "missing")


def list_key_paths(value, prefix):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{prefix}.{key}"
            if key not in DATA_KEYED_OBJECTS:
                yield from list_key_paths(item, f"{prefix}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from list_key_paths(item, prefix)


def test_command_output_keys(assert_pinned, sessions, monkeypatch):
    # Enabling the guard would be irreversible in this process.

    def run_command(*arguments):
        return CliRunner().invoke(app, arguments, input=PASSPHRASE, catch_exceptions=False).stdout

    names = [f"models train --from-vault.{name}" for name in FinetuningResult._fields]
    names.append("audit --csv " + run_command("audit", "--csv").splitlines()[0])
    commands = {"list": [], "show": sessions[:1], "search": ["dizzy"], "audit": [], "models list": []}
    for command, arguments in commands.items():
        names += list_key_paths(json.loads(run_command(*command.split(), *arguments, "--json")), command)
    assert_pinned("command_output", names)


def test_export_members_columns_and_keys(assert_pinned, vault, sessions, tmp_path):
    session_id = sessions[0]
    vault.audio.store(session_id, [numpy.zeros((1, 3200), "int16")])
    vault.sessions.apply_change(
        session_id,
        Change("correct-text", (Splice(0, FIRST_SESSION.utterances[:1], (Utterance("Hi.", 1, 2),)),)),
    )
    finalize_note(vault, session_id)
    options = ExportOptions(formats=tuple(FORMATS), private_notes=True)
    members = read_zip_members(
        tmp_path / "out.zip", export_bundle(vault, [session_id], tmp_path / "out.zip", options)
    )
    names = list(members)
    for name, data in members.items():
        if name.endswith(".json"):
            names += list_key_paths(json.loads(data), f"{name} ")
        elif name.endswith(".jsonl"):
            names += list_key_paths([json.loads(line) for line in data.splitlines()], f"{name} ")
        elif name.endswith(".csv"):
            names += [
                f"{name} {column}" for column in next(csv.reader(io.StringIO(data.decode("utf-8-sig"))))
            ]
        elif name.endswith(".xlsx"):
            workbook = openpyxl.load_workbook(io.BytesIO(data))
            names += [f"{name} {sheet.title}!{cell.value}" for sheet in workbook for cell in sheet[1]]
    assert_pinned("exports", names)
