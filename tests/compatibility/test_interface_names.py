"""Names that users type or script against: commands, keymap ids, variables and the Python API."""

import dataclasses
import importlib
import inspect
import pkgutil

import pytest
import typer
from textual.binding import Binding

import tui
from engine import api
from engine.core.options import AnalysisOptions
from engine.core.session import Entity, Signal, Utterance, Word
from engine.core.settings import get_settings_path
from engine.export import FORMATS, PURPOSES, ExportOptions
from engine.services.batch_import import ImportOutcome
from engine.vault.paths import get_default_state_directory, get_default_vault_directory
from models import store
from models.text.weights import TASKS
from tui.cli import app


def list_command_names(command, prefix):
    yield prefix
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    yield from (f"{prefix} <argument {index}>" for index in range(len(arguments)))
    for parameter in command.params:
        if parameter not in arguments:
            yield from (f"{prefix} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))
        if parameter.envvar:
            yield f"{prefix} ${parameter.envvar}"
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from list_command_names(subcommand, f"{prefix} {name}")


def test_commands_and_flags(assert_pinned):
    names = list(list_command_names(typer.main.get_command(app), "therapy-tui"))
    for label, values in (("format", FORMATS), ("purpose", PURPOSES), ("task", TASKS)):
        names += [f"{label} {value}" for value in values]
    assert_pinned("commands", names)


def test_keymap_ids(assert_pinned):
    modules = [importlib.import_module(each.name) for each in pkgutil.walk_packages(tui.__path__, "tui.")]
    classes = {cls for module in modules for _, cls in inspect.getmembers(module, inspect.isclass)}
    bindings = [binding for cls in classes for binding in getattr(cls, "BINDINGS", ())]
    assert_pinned(
        "keymap", [binding.id for binding in bindings if isinstance(binding, Binding) and binding.id]
    )


@pytest.mark.parametrize(
    ("variable", "get_path"),
    [
        ("THERAPY_TUI_CONFIG", lambda: get_settings_path().parent),
        ("THERAPY_TUI_MODELS", store.get_root),
        ("THERAPY_TUI_STATE", get_default_state_directory),
        ("THERAPY_TUI_VAULT", get_default_vault_directory),
    ],
)
def test_directory_variables(variable, get_path, tmp_path, monkeypatch):
    """THERAPY_TUI_PASSPHRASE_FILE is pinned with the flags."""
    monkeypatch.setenv(variable, str(tmp_path))
    assert get_path() == tmp_path


def test_python_api(assert_pinned, vault, sessions):
    names = []
    for name in api.__all__:
        member = getattr(api, name)
        names.append(f"{api.__name__}.{name}")
        for index, parameter in enumerate(
            inspect.signature(member).parameters.values() if inspect.isfunction(member) else ()
        ):
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                names.append(f"{name}({index}: {parameter.name})")
            elif parameter.kind is parameter.KEYWORD_ONLY:
                names.append(f"{name}({parameter.name}=)")
    names += [f"export({field.name}=)" for field in dataclasses.fields(ExportOptions)]
    names += [f"analyze({name}=)" for name in AnalysisOptions.__struct_fields__]
    structs = {
        "session": api.Session,
        "utterance": Utterance,
        "entity": Entity,
        "signal": Signal,
        "word": Word,
    }
    names += [f"{label}.{name}" for label, struct in structs.items() for name in struct.__struct_fields__]
    names += [f"outcome.{name}" for name in ImportOutcome._fields]
    assert_pinned("python_api", names)
    # A string, so that an automatic rename leaves the expression from docs/study.md unchanged.
    assert eval("[info.id for info in vault.sessions.all()]", {"vault": vault}) == sessions
