"""Each vault command and its Python call, as whole processes."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.processes import Measurement, measure_process
from benchmarks.results import Result
from benchmarks.workloads import Workload, find_most_frequent_word, iter_turns, populate_vault
from tests.support.sample_codes import CODEBOOK_CSV

# Only the worker may load a model library.
NO_TORCH_TEMPLATE = """import sys
try:
    {}
finally:
    assert "torch" not in sys.modules, "It imported torch."
"""


def measure_command(*arguments: object) -> Measurement:
    return measure_process("-c", NO_TORCH_TEMPLATE.format("from tui.cli import main; main()"), *arguments)


def measure_feature(name: str, arguments: list[object] | None, code: str = "") -> Iterator[Result]:
    """Time the command with `arguments`, then the Python `code`, which can use `api` and `vault`."""
    if arguments:
        yield f"{name}: command", *measure_command(*arguments).build_figures()
    if code:
        program = f"from engine import api; vault = api.unlock(); {code}; vault.close()"
        yield f"{name}: Python", *measure_process("-c", NO_TORCH_TEMPLATE.format(program)).build_figures()


def format_session_ids(client_name: str) -> str:
    """Return a Python expression for the ids of a client's sessions."""
    return f"[s.id for s in vault.sessions.all(vault.clients.find({client_name!r}).id)]"


def measure_queries(session_id: str) -> Iterator[Result]:
    word = find_most_frequent_word()
    yield "`--help`", *measure_command("--help").build_figures(0.3)
    yield from measure_feature("List", ["list", "--json"], "vault.sessions.all()")
    yield from measure_feature("Show", ["show", session_id, "--json"], f"api.read(vault, {session_id!r})")
    yield from measure_feature(
        "Search", ["search", word, "--json", "--limit=200"], f"vault.sessions.search({word!r}, 200)"
    )
    yield from measure_feature("Audit log", ["audit", "--json"], "vault.list_audit_entries()")
    yield from measure_feature("All sessions as DataFrames", None, "api.read_tables(vault)")


def measure_transcript(directory: Path, utterance_count: int) -> Iterator[Result]:
    """The command imports for client A and the API for client B, so that neither reuses a stored result."""
    transcript_path, ids = directory / "transcript.txt", format_session_ids("B")
    turns = islice(iter_turns(), utterance_count)
    transcript_path.write_text("".join(f"{speaker}: {text}\n" for speaker, text in turns), "utf-8")
    imported = measure_command("import", transcript_path, "--client=A", "--consent")
    yield "Import and analyse: command", *imported.build_figures()
    copy_path = transcript_path.copy(directory / "copy.txt")
    yield from measure_feature(
        "Import and analyse",
        None,
        f"assert not api.import_files(vault, {str(copy_path)!r}, client='B', consent=True)[0].error",
    )
    yield from measure_feature(
        "Draft its note",
        ["note", imported.output.decode().strip()],
        f"api.draft_note(*api.read(vault, {ids}))",
    )
    for purpose in ("record", "supervision"):
        yield from measure_feature(
            f"Export it for {purpose}",
            ["export", "--client=A", f"--for={purpose}", "--out", directory / f"{purpose}-a.zip"],
            f"api.export(vault, {ids}, {str(directory / f'{purpose}-b.zip')!r}, purpose={purpose!r})",
        )
    yield from measure_feature("Preview those pseudonyms", None, f"api.preview_pseudonyms(vault, {ids})")


def measure_coding(directory: Path, session_id: str, utterance_count: int) -> Iterator[Result]:
    codebook_path, copy_path = directory / "codebook.csv", directory / "coded.json"
    codebook_path.write_text(CODEBOOK_CSV)
    yield from measure_feature(
        "Load a codebook",
        ["codes", "load", codebook_path],
        f"api.load_codebook(vault, {str(codebook_path)!r})",
    )
    for rater, period in ((1, 3), (2, 9)):  # the therapist speaks the odd utterances
        codes = (
            f"{{n: 'Advice' if n % {period} < 2 else 'Exploration' for n in range(1, {utterance_count}, 2)}}"
        )
        yield from measure_feature(
            f"Store the codes of rater {rater}",
            None,
            f"api.set_codes(vault, {session_id!r}, {codes}, scheme='Technique', rater={rater})",
        )
    yield from measure_feature("Agreement", ["codes", "agreement"], "api.compute_agreement(vault)")
    copy_path.write_bytes(measure_command("show", session_id, "--json").output)
    yield from measure_feature(
        "Merge a rater's codes",
        ["codes", "merge", copy_path, session_id, "--rater=2", "--overwrite"],
        f"api.merge_codes(vault, {str(copy_path)!r}, {session_id!r}, rater=2, overwrite=True)",
    )
    ids = format_session_ids("Client 0")
    yield from measure_feature("Propose codes", None, f"assert len(api.propose_codes(vault, {ids}[:1]))")


def run_suite(workload: Workload, directory: Path) -> Iterator[Result]:
    session_id = populate_vault(workload)
    yield from measure_queries(session_id)
    yield from measure_feature(
        "Export all as JSON and CSV",
        ["export", "--all", "--format=json,csv", "--out", directory / "all-a.zip"],
        f"api.export(vault, [s.id for s in vault.sessions.all()], {str(directory / 'all-b.zip')!r}, "
        "formats=('json', 'csv'))",
    )
    yield from measure_coding(directory, session_id, workload.utterance_count)
    yield from measure_transcript(directory, workload.utterance_count)
    for name, *arguments in (
        ("Verify", "verify"),
        ("Back up", "backup", directory / "backup"),
        ("Restore", "restore", directory / "backup", "--vault", directory / "restored"),
        ("Erase a session", "erase", session_id, "--yes"),
        ("Change the passphrase", "passphrase", "--new-passphrase-file", directory / "PASSPHRASE_FILE"),
        ("Create a vault, with the real key derivation", "init", "--vault", directory / "new"),
    ):
        yield from measure_feature(name, arguments)
