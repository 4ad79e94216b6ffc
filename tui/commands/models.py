"""`models download`, `list`, `add`, `use` and `remove`."""

import json
from typing import Annotated

import typer

from tui.commands import training
from tui.commands.common import DeviceOption, JsonOption, format_examples, print_stderr
from tui.commands.device import report_device_fallback
from tui.commands.model_setup import download_models, get_requested_device


def register_commands(app: typer.Typer) -> None:
    group = typer.Typer(help="Download, add, choose, train and score models.", no_args_is_help=True)
    group.command("download", epilog=format_examples("models download", "models download --asr tiny"))(
        download_required_models
    )
    group.command("list")(list_models)
    group.command("add", epilog=format_examples("models add dzur658/TherapyBERT-NER-001"))(add_model)
    group.command("use", epilog=format_examples("models use entities built-in"))(use_model)
    group.command("remove")(remove_model)
    training.register_commands(group)
    app.add_typer(group, name="models")


def download_required_models(
    asr: Annotated[
        str | None, typer.Option(metavar="NAME", help="This Whisper size, in place of the usual ones.")
    ] = None,
    prose: Annotated[bool, typer.Option("--prose", help="Also the language model for prose drafts.")] = False,
) -> None:
    """Fetch the models that the settings need, for both languages."""
    from msgspec.structs import replace

    from engine.core.settings import load_settings
    from engine.model_management import downloads, text_models

    settings = load_settings()
    report_device_fallback(settings.device)
    items = (
        downloads.list_missing(replace(settings, asr=asr or settings.asr))
        + text_models.list_downloads_for_added_models()
        + downloads.list_missing_optional()
        + (downloads.list_missing_language_model(settings) if prose else [])
    )
    download_models(dict.fromkeys(items))
    print_stderr(
        "All required models are installed."
        if downloads.list_missing_optional()
        else "All models are installed."
    )


def list_models(as_json: JsonOption = False) -> None:
    """Show the text models, with * at those in use, and the downloads."""
    from engine.core.settings import load_settings
    from engine.model_management import downloads, text_models

    models, missing = text_models.list_models(), downloads.list_missing(load_settings())
    missing += downloads.list_missing_optional()
    entries = [(item, item not in missing) for item in downloads.list_installed() + missing]
    if as_json:
        download_rows = [item._asdict() | {"installed": is_installed} for item, is_installed in entries]
        print(json.dumps({"models": [model._asdict() for model in models], "downloads": download_rows}))
        return
    task_width = max(len(model.task) for model in models)
    name_width = max(len(model.name) for model in models)
    for task, name, version, in_use, source in models:
        marker = "*" if in_use else " "
        print(f"{marker} {task:<{task_width}}  {name:<{name_width}}  {version}  {source}".rstrip())
    print()
    for item, is_installed in entries:
        print(f"  {item.name:<24}{item.megabytes:>6,} MB  {'installed' if is_installed else 'missing'}")


def add_model(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A hub name, a folder, or a file from `models train`.")
    ],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="What to call it.")] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="HUB|FOLDER", help="Its base model or tokenizer, if not the one it names."),
    ] = None,
    device: DeviceOption = None,
) -> None:
    """Check a text model and copy it into the store. Prints its name."""
    from audit.network_guard import enable_network_guard
    from engine.model_management import text_models

    while items := text_models.list_downloads_to_add(source, base):
        download_models(items)
    enable_network_guard()
    model = text_models.add_model(source, name, base, get_requested_device(device))
    print_stderr(
        f"Added a model for {model.task}. `therapy-tui models use {model.name}` puts it in the pipeline."
    )
    print(model.name)


def use_model(
    task_or_name: Annotated[str, typer.Argument(metavar="TASK|NAME", help="A task, or just the model.")],
    model_name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="An added model, or built-in.")
    ] = None,
) -> None:
    """Put a model in the pipeline. `models use built-in` goes back to ours for every task."""
    from engine.model_management import text_models

    if task_or_name == "prose" and model_name:
        return use_language_model(None if model_name == text_models.BUILT_IN else model_name)
    changed = (
        text_models.select_model(task_or_name, model_name)
        if model_name
        else text_models.select_model(None, task_or_name)
    )
    for task, name in changed.items():
        print(f"{task}: {name}")
    print_stderr("An app that is open changes over at its next start. Stored sessions stay as they are.")
    if "entities" in changed:
        print_stderr(
            "A vault that learnt from review keeps its own tagger until `therapy-tui models forget`."
        )


def use_language_model(name: str | None) -> None:
    """`name` is a hub name or a directory; None selects the default model."""
    from msgspec.structs import replace

    from engine.core.settings import load_settings, save_settings
    from engine.model_management import downloads

    settings = replace(load_settings(), prose_model=name and downloads.resolve_language_model(name))
    save_settings(settings)
    print(f"prose: {settings.prose_model or 'built-in'}")
    if downloads.list_missing_language_model(settings):
        print_stderr("Run `therapy-tui models download --prose` to fetch it.")


def remove_model(name: Annotated[str, typer.Argument(metavar="NAME", help="An added model.")]) -> None:
    """Delete an added model. If it was in use, the built-in one takes over."""
    from engine.model_management import text_models

    print_stderr(f"Removed {text_models.remove_model(name).name}.")
