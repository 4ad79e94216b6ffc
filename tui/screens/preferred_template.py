"""The note template that the review and note screens share."""

from engine.core.errors import UserError
from engine.core.settings import DEFAULT_TEMPLATE
from engine.notes.template import BUILT_IN_DIRECTORY, Template, load_template, read_template
from tui.shell.base_screen import BaseScreen


def load_preferred_template(screen: BaseScreen) -> Template:
    """Report a missing or invalid template and use the built-in default, so that `screen` still opens."""
    try:
        return load_template(screen.settings.note_template)
    except UserError as error:
        screen.show_error(error)
        return read_template(BUILT_IN_DIRECTORY / f"{DEFAULT_TEMPLATE}.toml")
