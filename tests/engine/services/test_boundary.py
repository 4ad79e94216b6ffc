"""`tui` and `engine.api` log and change records only through `engine.services`."""

import ast

import pytest

from tests.support.paths import REPOSITORY_ROOT

VAULT_MEMBERS = {"audio", "clients", "database", "documents", "sessions", "list_audit_entries", "log"}
VAULT_VARIABLES = {"vault", "_vault", "unlocked_vault", "new_vault"}
METADATA_READS = {
    "clients.all",
    "clients.find",
    "clients.get",
    "clients.is_name_withdrawn",
    "sessions.all",
    "sessions.get_info",
}
GUARDED_IMPORTS = ("engine.maintenance.erasure", "engine.export.export_bundle", "engine.export.exporter")
EXCEPTIONS = {
    # Parts of a DetailScreen, which logs the view when it opens.
    "tui/screens/briefing/screen.py": {"sessions.load"},
    "tui/screens/history.py": {"sessions.load"},
    "tui/screens/insight.py": {"sessions.load"},
    "tui/screens/review/background.py": {"documents.get"},
    "tui/screens/review/screen.py": {"sessions.list_revisions"},
    # Key management passes the database to `engine.vault.rotation`.
    "tui/commands/keys.py": {"database"},
    "tui/screens/settings/key_rotation.py": {"database"},
}


def find_bypasses(source):
    """Return the vault members and guarded modules that `source` uses, except for metadata reads."""
    nodes = list(ast.walk(ast.parse(source)))
    method_names = {node.value: f".{node.attr}" for node in nodes if isinstance(node, ast.Attribute)}
    bypasses, dotted_names = set(), set()
    for node in nodes:
        if isinstance(node, ast.Attribute):
            dotted_names.add(ast.unparse(node))
            if node.attr in VAULT_MEMBERS and ast.unparse(node.value).rpartition(".")[2] in VAULT_VARIABLES:
                bypasses.add(node.attr + method_names.get(node, ""))
        elif isinstance(node, ast.ImportFrom):
            dotted_names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            dotted_names |= {alias.name for alias in node.names}
    return (bypasses - METADATA_READS) | dotted_names.intersection(GUARDED_IMPORTS)


def test_interfaces_do_not_bypass_the_services():
    bypasses = {}
    for path in [*(REPOSITORY_ROOT / "tui").rglob("*.py"), REPOSITORY_ROOT / "engine" / "api.py"]:
        name = path.relative_to(REPOSITORY_ROOT).as_posix()
        if found := find_bypasses(path.read_text("utf-8")) - EXCEPTIONS.get(name, set()):
            bypasses[name] = found
    assert not bypasses


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("self.vault.log(action)", "log"),
        ("to_thread(page.vault.sessions.move, a, b)", "sessions.move"),
        ("clients = unlocked_vault.clients", "clients"),
        ("from engine.maintenance import erasure", "engine.maintenance.erasure"),
        ("engine.export.export_bundle(vault)", "engine.export.export_bundle"),
    ],
)
def test_a_bypass_is_detected(source, expected):
    assert find_bypasses(source) == {expected}
