"""Replaces the key files, the database and its snapshot as one atomic step.

The new files are written to `rotation.draft/`. Renaming that directory to `rotation/` is the commit point.
The remaining steps need no key and are idempotent, so the next process to open the vault completes them.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from engine.core.atomic_files import (
    get_temporary_path,
    remove_directory,
    remove_file,
    rename_durably,
    sync_directory,
)
from engine.vault.paths import VaultPaths, list_database_files


@contextmanager
def create_staging_directory(paths: VaultPaths) -> Iterator[VaultPaths]:
    """Requires the write lock. The directory is deleted unless the block calls `commit_staged_files`."""
    staging = VaultPaths(get_temporary_path(paths.rotation))
    try:
        staging.create_directories()
        yield staging
    finally:
        shutil.rmtree(staging.directory, ignore_errors=True)


def commit_staged_files(paths: VaultPaths) -> None:
    """Requires the write lock, and that no connection to `paths.records` is open."""
    sync_directory(get_temporary_path(paths.rotation))
    rename_durably(get_temporary_path(paths.rotation), paths.rotation)
    recover_staged_files(paths)


def recover_staged_files(paths: VaultPaths) -> None:
    """Requires the write lock. Deletes an uncommitted rotation, and completes a committed one."""
    remove_directory(get_temporary_path(paths.rotation))
    if not paths.rotation.exists():
        return
    staged = VaultPaths(paths.rotation)
    for source, target in ((staged.key_file, paths.key_file), (staged.spare_key_file, paths.spare_key_file)):
        if source.exists():
            rename_durably(source, target)
    if staged.records.exists():
        for journal in list_database_files(paths.records)[:-1]:  # encrypted with the previous key
            remove_file(journal)
        rename_durably(staged.records, paths.records)
    if new_snapshot := next(staged.snapshots.glob("*.db"), None):
        for old_snapshot in paths.snapshots.glob("*.db*"):
            remove_file(old_snapshot)
        rename_durably(new_snapshot, paths.snapshots / new_snapshot.name)
    remove_directory(paths.rotation)
    sync_directory(paths.directory)
