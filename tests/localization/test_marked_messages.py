"""Every sentence that the product can show must reach a catalog."""

import ast
import re

import pytest

from scripts.translations import EXCLUDED_PATHS, KEYWORDS, PACKAGES_BY_DOMAIN, REPOSITORY_ROOT

SENTENCE_PATTERN = re.compile(r"[a-z]{2},? [a-zA-Z{].*[a-z`)}”]\.(\s|$)")
LABEL_PATTERN = re.compile(r"(?<![\w#.])[A-Z][a-z]+,? [a-z{]")  # the app also has phrases without a period
PATTERNS_BY_DOMAIN = {"engine": SENTENCE_PATTERN, "tui": LABEL_PATTERN}
# The text in these calls is for developers, or describes a table's column.
EXEMPT_CALLS = {"Column", "NotImplementedError", "RuntimeError", "TypeError", "ValueError"}
EXEMPT_PATHS = (
    *EXCLUDED_PATHS,
    "engine/core/remedies.py",  # the command line's wording
    "models/errors.py",
    "engine/export/table_schema.py",  # the tables' codebook
    "engine/notes/localization.py",  # in the session's language
    "engine/prose/",  # model input, from here on
    "engine/speech/recognizer.py",
    "models/loading.py",
    "models/published/qlora_prompt.py",
    "models/text/compiler.py",
)


def iter_unmarked_sentences(node, pattern=SENTENCE_PATTERN):
    match node:
        case ast.Expr(value=ast.Constant()):  # a docstring
            return
        case ast.Assign(targets=[ast.Name(id="DEFAULT_CSS")]):
            return
        case ast.Call(func=ast.Name(id="Binding"), keywords=keywords) if "id" not in {
            k.arg for k in keywords
        }:
            return  # only a binding with an id is listed
        case ast.Call(func=ast.Name(id=name)) if name in EXEMPT_CALLS:
            return
        case ast.Call(func=ast.Name(id=name), args=arguments) if name in KEYWORDS:
            marked = [item for item in arguments[: len(KEYWORDS[name])] if isinstance(item, ast.Constant)]
            children = [child for child in ast.iter_child_nodes(node) if child not in marked]
        case ast.JoinedStr(values=values):
            text = "".join(value.value if isinstance(value, ast.Constant) else "{}" for value in values)
            yield from [(node.lineno, text)] if pattern.search(text) else []
            return
        case ast.Constant(value=str(text)):
            yield from [(node.lineno, text)] if pattern.search(text) else []
            return
        case _:
            children = ast.iter_child_nodes(node)
    for child in children:
        yield from iter_unmarked_sentences(child, pattern)


@pytest.mark.parametrize("domain", PATTERNS_BY_DOMAIN)
def test_every_sentence_is_marked(domain):
    unmarked = [
        f"{name}:{line}: {text}"
        for package in PACKAGES_BY_DOMAIN[domain]
        for path in (REPOSITORY_ROOT / package).rglob("*.py")
        if not (name := path.relative_to(REPOSITORY_ROOT).as_posix()).startswith(EXEMPT_PATHS)
        for line, text in iter_unmarked_sentences(
            ast.parse(path.read_text("utf-8")), PATTERNS_BY_DOMAIN[domain]
        )
    ]
    assert not unmarked, "\n".join(unmarked)


@pytest.mark.parametrize(
    ("source", "is_reported"),
    [
        ('raise UserError("The file {name} is empty.", name=name)', False),
        ('raise UserError(f"The file {name} is empty.")', True),
        ('raise ModelError("The model is " + state + ". Train it again.")', True),
        ('raise NewUserError("The file is empty.")', True),
        ('MESSAGE = "The file is empty."\nraise UserError(MESSAGE)', True),
        ('warnings.append("The file is empty.")', True),
        ('UserMessage("{cause}", cause="The file is empty.")', True),
    ],
)
def test_unmarked_sentence_detection(source, is_reported):
    assert any(iter_unmarked_sentences(ast.parse(source))) == is_reported
