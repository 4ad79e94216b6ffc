"""Extracts the marked messages, updates and compiles the catalogs, and lists what a translator has to do.

python -m scripts.translations [tui] [engine]
"""

import argparse
import ast
import io
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from string import Formatter

from babel.messages.catalog import Catalog, Message
from babel.messages.extract import extract_from_file
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from localization.languages import LOCALES, SOURCE_LANGUAGE
from localization.translation import CATALOG_DIRECTORY, DOMAINS

REPOSITORY_ROOT = Path(__file__).resolve().parents[1]
PACKAGES_BY_DOMAIN = {"tui": ("tui",), "engine": ("engine", "models", "audit")}
EXCLUDED_PATHS = ("tui/commands", "tui/cli.py")  # the command line stays in English
TEMPLATE_SUFFIXES = (".html", ".svg")
NOTE_TEMPLATE_DIRECTORY = REPOSITORY_ROOT / "engine/notes/templates"
TRANSLATED_LANGUAGES = [language for language in LOCALES if language != SOURCE_LANGUAGE]
HEADER_FIELDS = ("Language", "Plural-Forms", "MIME-Version", "Content-Type", "Content-Transfer-Encoding")

MESSAGE_CLASSES = (
    "InapplicableActionError",
    "ModelError",
    "NoteConflictError",
    "PassphraseRequiredError",
    "Reminder",
    "StaleSessionError",
    "UserError",
    "UserMessage",
    "WrongSecretError",
)
# The meaning of each callable's leading positional arguments.
KEYWORDS = {
    "_": ("id",),
    "N_": ("id",),
    "NP_": ("context", "id"),
    "pgettext": ("context", "id"),
    "ngettext": ("id", "plural"),
    "NN_": ("id", "plural"),
    **dict.fromkeys(MESSAGE_CLASSES, ("id",)),
}


class ReproducibleCatalog(Catalog):
    """Omits the dates and Babel's version from the header, so that a file depends only on its messages."""

    @property
    def mime_headers(self) -> list[tuple[str, str]]:
        return [(name, value) for name, value in super().mime_headers if name in HEADER_FIELDS]


def extract_python_messages(path: Path, problems: list[str]) -> Iterator[Message]:
    """Yield the messages of a module, and append each misuse of a marker to `problems`.

    Babel's own extractor reads tokens, so it would take `key` in `_(NAMES["key"])` for a message.
    """
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    imports_marker = any(isinstance(node, ast.alias) and node.name == "_" for node in nodes)
    for node in nodes:
        match node:
            case ast.Name(id="_", ctx=ast.Store()) | ast.arg(arg="_") if imports_marker:
                problems.append(f"{path}:{node.lineno}: `_` is rebound")
            case ast.Call(func=ast.Name(id=name)) if name in KEYWORDS:
                arguments = dict(zip(KEYWORDS[name], node.args, strict=False))
                literals = {
                    role: argument.value
                    for role, argument in arguments.items()
                    if isinstance(argument, ast.Constant) and isinstance(argument.value, str)
                }
                if len(literals) == len(KEYWORDS[name]):
                    message_id = (
                        (literals["id"], literals["plural"]) if "plural" in literals else literals["id"]
                    )
                    yield Message(message_id, context=literals.get("context"))
                elif any(map(_is_built_from_literals, arguments.values())):
                    problems.append(f"{path}:{node.lineno}: the message of `{name}` is not one literal")


def _is_built_from_literals(node: ast.expr) -> bool:
    if isinstance(node, ast.IfExp):
        branches = (node.body, node.orelse)
        return any(isinstance(branch, ast.Constant) or _is_built_from_literals(branch) for branch in branches)
    return isinstance(node, ast.JoinedStr | ast.BinOp)


def extract_messages(domain: str, problems: list[str]) -> Iterator[Message]:
    for package in PACKAGES_BY_DOMAIN[domain]:
        for path in sorted((REPOSITORY_ROOT / package).rglob("*")):
            if any(path.is_relative_to(REPOSITORY_ROOT / excluded) for excluded in EXCLUDED_PATHS):
                continue
            if path.suffix == ".py":
                yield from extract_python_messages(path, problems)
            elif path.is_relative_to(NOTE_TEMPLATE_DIRECTORY) and path.suffix == ".toml":
                yield Message(tomllib.loads(path.read_text("utf-8"))["title"])
            elif path.suffix in TEMPLATE_SUFFIXES:
                for _line, message_id, _comments, context in extract_from_file(
                    "jinja2.ext:babel_extract", path, options={"silent": "false"}
                ):
                    yield Message(message_id, context=context)


def get_catalog_path(domain: str, language: str) -> Path:
    return CATALOG_DIRECTORY / language / "LC_MESSAGES" / f"{domain}.po"


def read_catalog(domain: str, language: str) -> Catalog:
    path = get_catalog_path(domain, language)
    if not path.exists():
        return Catalog(language, header_comment=f"# The {domain} catalog of therapy-tui.")
    return read_po(io.BytesIO(path.read_bytes()), abort_invalid=True)


def build_catalog(domain: str, language: str, messages: list[Message]) -> Catalog:
    """Return a catalog of exactly `messages`, with the translations and comments of the stored catalog."""
    stored = read_catalog(domain, language)
    catalog = ReproducibleCatalog(
        language,
        header_comment=stored.header_comment,
        fuzzy=False,
    )
    for message in sorted(messages, key=lambda message: (_list_forms(message.id), message.context or "")):
        previous = stored.get(message.id, message.context)
        if previous is None or _list_forms(previous.id) != _list_forms(message.id):
            previous = Message(message.id, ("",) * catalog.num_plurals if message.pluralizable else "")
        added = catalog.add(
            message.id, previous.string, context=message.context, user_comments=previous.user_comments
        )
        added.flags = previous.flags & {"fuzzy"}
    return catalog


def serialize_catalog(catalog: Catalog) -> dict[str, bytes]:
    """Return the contents of the source and the compiled file, by suffix."""
    source, compiled = io.BytesIO(), io.BytesIO()
    write_po(source, catalog, width=0, no_location=True)
    write_mo(compiled, catalog)
    return {".po": source.getvalue(), ".mo": compiled.getvalue()}


def list_translation_problems(catalog: Catalog, other_catalogs: list[Catalog]) -> Iterator[str]:
    """Yield each untranslated or fuzzy message, mismatch of fields, and conflict with `other_catalogs`."""
    for message in catalog:
        if not message.id:
            continue
        translations = _list_forms(message.string)
        duplicates = (other.get(message.id, message.context) for other in other_catalogs)
        if not all(translations):
            yield f"untranslated: {message.id!r}"
        elif message.fuzzy:
            yield f"fuzzy: {message.id!r}"
        elif _collect_fields(translations) != _collect_fields(_list_forms(message.id)):
            yield f"fields differ: {message.id!r}"
        elif any(other and _list_forms(other.string) != translations for other in duplicates):
            yield f"translated differently in another catalog: {message.id!r}"


def _list_forms(text: str | tuple[str, ...] | list[str] | None) -> list[str]:
    return [text or ""] if isinstance(text, str | None) else list(text)


def _collect_fields(forms: list[str]) -> set[tuple[str, str | None]]:
    parts = (part for form in forms for part in Formatter().parse(form))
    return {(name, format_spec) for _text, name, format_spec, _conversion in parts if name is not None}


def process_domain(domain: str, *, write: bool) -> list[str]:
    """Return the problems of a domain's catalogs. Outdated files are rewritten if `write`, else reported."""
    problems: list[str] = []
    messages = list(extract_messages(domain, problems))
    for language in TRANSLATED_LANGUAGES:
        catalog = build_catalog(domain, language, messages)
        for suffix, content in serialize_catalog(catalog).items():
            path = get_catalog_path(domain, language).with_suffix(suffix)
            if write:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            elif not path.exists() or path.read_bytes() != content:
                problems.append(f"{path} is outdated: run `python -m scripts.translations`")
        other_catalogs = [read_catalog(other, language) for other in DOMAINS if other != domain]
        problems += (
            f"{language}/{domain}: {problem}"
            for problem in list_translation_problems(catalog, other_catalogs)
        )
    return problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*", choices=DOMAINS, help="default: all catalogs")
    domains = parser.parse_args().domains or DOMAINS
    problems = [problem for domain in domains for problem in process_domain(domain, write=True)]
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
