"""Concurrent updates of vault documents."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine import notes
from engine.vault.vocabulary import load_vocabulary, set_vocabulary
from tests.support.sample_vault import PASSPHRASE, SESSION_DATE

WRITER_SCRIPT = """
import sys
from pathlib import Path
from engine import notes
from engine.vault import Vault

directory, passphrase, owner, writer_name = sys.argv[1:]
with Vault.unlock(Path(directory), passphrase) as vault:
    print("ready", flush=True)
    sys.stdin.read()
    for index in range({count}):
        {statement}
"""


def run_two_writers(vault, owner, statement, count):
    """Run `statement` `count` times in each of two processes that start simultaneously."""
    script = WRITER_SCRIPT.format(statement=statement, count=count)
    command = [sys.executable, "-c", script, str(vault.directory), PASSPHRASE, owner]
    processes = [
        subprocess.Popen([*command, name], stdin=subprocess.PIPE, stdout=subprocess.PIPE) for name in "ab"
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
        process.stdout.close()
    assert [process.wait(timeout=120) for process in processes] == [0, 0]


def test_update_is_atomic_across_processes(vault, client):
    statement = 'vault.documents.update(owner, "voices", lambda data: (data or b"") + writer_name.encode())'
    run_two_writers(vault, client, statement, 25)
    assert bytes(sorted(vault.documents.get(client, "voices"))) == b"a" * 25 + b"b" * 25


def test_update_is_atomic_across_threads(vault, client):
    def append_byte(value):
        vault.documents.update(client, "voices", lambda data: (data or b"") + bytes([value]))

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(append_byte, range(40)))
    assert sorted(vault.documents.get(client, "voices")) == list(range(40))


def test_update_writes_nothing_without_a_change(vault, client):
    vault.documents.put(client, "voices", b"1")
    head = vault.get_audit_head()
    assert vault.documents.update(client, "voices", lambda data: data) == b"1"
    assert vault.documents.update(client, "voices", lambda data: None) is None
    with pytest.raises(ZeroDivisionError):
        vault.documents.update(client, "voices", lambda data: 1 / 0)
    assert (vault.get_audit_head(), vault.documents.get(client, "voices")) == (head, b"1")


def test_addenda_from_two_processes_are_all_stored(vault, client):
    session_id = vault.sessions.create(client, SESSION_DATE)
    notes.save_draft(vault, session_id, "Text")
    notes.finalize_note(vault, session_id)
    run_two_writers(vault, session_id, 'notes.add_addendum(vault, owner, f"{writer_name}{index}")', 50)
    stored = sorted(addendum.text for addendum in notes.load_note(vault, session_id).addenda)
    assert stored == sorted(f"{name}{index}" for name in "ab" for index in range(50))


def test_drafts_from_two_processes_are_all_versions(vault, client):
    session_id = vault.sessions.create(client, SESSION_DATE)
    run_two_writers(vault, session_id, 'notes.save_draft(vault, owner, f"{writer_name}{index}")', 20)
    stored = sorted(version.text for version in notes.list_versions(vault, session_id))
    assert stored == sorted(f"{name}{index}" for name in "ab" for index in range(20))


def test_concurrent_vocabulary_edits_are_merged(vault, client):
    base_terms = ["unchanged", "removed first", "removed second"]
    set_vocabulary(vault, client, base_terms)
    set_vocabulary(vault, client, ["unchanged", "removed second", "first", "both"], base_terms=base_terms)
    set_vocabulary(vault, client, ["unchanged", "removed first", "second", "both"], base_terms=base_terms)
    assert load_vocabulary(vault, client) == ["unchanged", "second", "both", "first"]
