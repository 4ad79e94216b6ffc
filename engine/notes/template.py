"""Note templates: TOML files that assign statement kinds to sections."""

import tomllib
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.core.sanitization import sanitize_text
from engine.core.session import Language
from engine.core.settings import get_settings_path
from engine.notes.statements import StatementKind
from localization import N_

BUILT_IN_NAMES = ("soap", "dap", "birp", "intake", "verlauf")  # in display order
BUILT_IN_DIRECTORY = Path(__file__).with_name("templates")
ASSESSMENT_SECTION_ID = "assessment"

SingleLine = Annotated[str, Meta(pattern=r"\A\S[^\x00-\x1f\x7f-\x9f]*\Z", max_length=100)]
LocalizedText = SingleLine | Annotated[dict[Language, SingleLine], Meta(min_length=1)]


class TemplateSection(Struct, frozen=True, forbid_unknown_fields=True):
    id: SingleLine
    heading: LocalizedText
    kinds: tuple[StatementKind, ...] = ()

    def get_heading(self, language: str | None) -> str:
        """Return the heading in `language`, or the first one if it has no such translation."""
        if isinstance(self.heading, str):
            return self.heading
        return next(
            (text for key, text in self.heading.items() if key == language), next(iter(self.heading.values()))
        )


class Template(Struct, frozen=True, forbid_unknown_fields=True):
    title: SingleLine
    sections: Annotated[tuple[TemplateSection, ...], Meta(min_length=1)]
    language: Language | None = None  # of headings and lead-ins; None uses the session's language
    name: str = ""  # the file's stem

    def __post_init__(self) -> None:
        if self.sections[0].kinds[:1] != ("risk",):
            raise ValueError('`kinds` of the first section must begin with "risk"')
        if len({section.id for section in self.sections}) < len(self.sections):
            raise ValueError("each section `id` must be unique")
        if len(set(self.kinds)) < len(self.kinds):
            raise ValueError("each value in `kinds` may occur only once in a template")
        if any(section.kinds for section in self.sections if section.id == ASSESSMENT_SECTION_ID):
            raise ValueError(f'`kinds` of the section "{ASSESSMENT_SECTION_ID}" must be empty')

    @property
    def kinds(self) -> list[StatementKind]:
        return [kind for section in self.sections for kind in section.kinds]


def get_user_template_directory() -> Path:
    return get_settings_path().with_name("templates")


def list_templates() -> list[str]:
    """Return the built-in template names, then the user's. Invalid files are listed too."""
    return list(dict.fromkeys([*BUILT_IN_NAMES, *sorted(_find_template_paths())]))


def load_template(name: str) -> Template:
    """Raise UserError if the template `name` is unknown or invalid. Names are case-insensitive."""
    if (path := _find_template_paths().get(name.lower())) is None:
        raise UserError(
            UserMessage(
                'There is no note template "{name}". Choose one of: {names}.',
                name=name,
                names=", ".join(list_templates()),
            ).sanitize()
        )
    return read_template(path)


def describe_template(name: str) -> str:
    """Return the title of the template `name`, or a label that marks it as invalid."""
    try:
        return N_(load_template(name).title)  # the catalog has the titles of the built-in templates
    except UserError:
        return N_("{name} (not valid)", name=sanitize_text(name))


def read_template(path: Path) -> Template:
    try:
        return msgspec.convert(
            tomllib.loads(path.read_text("utf-8-sig")) | {"name": path.stem.lower()}, Template
        )
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, UnicodeError, OSError) as error:
        raise UserError(
            UserMessage(
                "The note template {path} is not valid: {error}. Correct it, or delete it.",
                path=path,
                error=error,
            ).sanitize()
        ) from None


def _find_template_paths() -> dict[str, Path]:
    """A user's template overrides the built-in one of the same name."""
    directories = BUILT_IN_DIRECTORY, get_user_template_directory()
    return {path.stem.lower(): path for directory in directories for path in directory.glob("[!.]*.toml")}
