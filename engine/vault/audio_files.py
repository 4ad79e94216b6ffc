"""Keeps the audio directory consistent with the track records, across crashes and processes."""

from pathlib import Path

from engine.core.atomic_files import TEMPORARY_SUFFIX, get_temporary_path, rename_durably
from engine.vault.database import Database
from engine.vault.kinds import RecordKind
from engine.vault.paths import remove_database
from engine.vault.process_locks import is_lock_held
from engine.vault.track import AudioTrack


def finalize_track_file(database: Database, track: AudioTrack) -> Path:
    """Return the path of a committed `track`, first renaming its file if it still has the temporary name."""
    path = database.paths.get_audio_path(track.name)
    with database.hold_write_lock():
        if get_temporary_path(path).exists():
            rename_durably(get_temporary_path(path), path)
    return path


def recover_temporary_files(database: Database) -> None:
    """Finalize each abandoned temporary file that a track record references, and delete the others."""
    paths = database.paths
    with database.hold_write_lock():
        abandoned_paths = [
            p
            for p in paths.audio.glob(f"*.db{TEMPORARY_SUFFIX}")
            if not is_lock_held(paths, get_track_name(p))
        ]
        if not abandoned_paths:
            return
        tracks = load_tracks_by_name(database)
        for path in abandoned_paths:
            if get_track_name(path) in tracks:
                finalize_track_file(database, tracks[get_track_name(path)])
            else:
                remove_database(path.with_suffix(""))
                remove_database(path)


def find_orphaned_files(database: Database) -> list[Path]:
    """Return the audio files that have no track record, and therefore no key."""
    with database.hold_write_lock():
        tracks = load_tracks_by_name(database)
        return [path for path in database.paths.audio.glob("*.db") if get_track_name(path) not in tracks]


def load_tracks_by_name(database: Database) -> dict[str, AudioTrack]:
    with database.read_transaction() as reader:
        return {track.name: track for track in reader.iter_all(RecordKind.TRACK, AudioTrack)}


def get_track_name(path: Path) -> str:
    return path.name.partition(".")[0]
