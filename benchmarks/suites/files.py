"""Reading and exporting one session in each format. No model runs."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import msgspec
import numpy
import pyrage

from benchmarks.processes import measure_seconds
from benchmarks.results import Figure, Result
from benchmarks.workloads import (
    Workload,
)
from engine.audio import SAMPLE_RATE
from engine.core.session import LABELS, Entity, Session, Signal, Utterance, Word
from engine.export import FORMATS, ExportOptions, export_bundle
from engine.export.tables import SIGNAL_LABELS
from engine.transcripts import read_sessions
from engine.vault import get_default_vault_directory
from tests.support import transcript_formats
from tests.support.sample_vault import SESSION_DATE, create_sample_vault

TARGET_UTTERANCE_COUNT = 750  # of four seconds each: 50 minutes
Turns = list[tuple[int, float, float, str]]


def _generate_turns(utterance_count: int) -> Turns:
    turns = islice(cycle(transcript_formats.TURNS), utterance_count)
    return [
        (speaker_index, 4.0 * n, 4.0 * n + 3.5, f"{text} That makes {n}.")
        for n, (speaker_index, _, _, text) in enumerate(turns)
    ]


def build_session(turns: Turns) -> Session:
    """Return a session with word timestamps, and an entity and a signal on every patient utterance."""
    signal = Signal(None, dict.fromkeys(SIGNAL_LABELS, 0.125))
    utterances = (
        Utterance(
            text, start, end, "AB"[speaker_index], "patient" if speaker_index else "therapist",
            entities=(Entity(0, 6, LABELS[n % len(LABELS)]),) * speaker_index,
            signal=signal if speaker_index else None,
            words=tuple(Word(offset, offset + 4, start, end, 0.9) for offset in range(0, len(text) - 4, 5)),
        )
        for n, (speaker_index, start, end, text) in enumerate(turns)
    )  # fmt: skip
    return Session(language="en", duration=turns[-1][2], utterances=tuple(utterances))


def _build_files(turns: Turns) -> dict[str, str | bytes]:
    format_turns = partial(transcript_formats.format_turns, turns=turns)
    rows = [
        ("Start", "Speaker", "Text"),
        *(
            (transcript_formats.format_hms(s), "TP"[speaker_index], text)
            for speaker_index, s, _, text in turns
        ),
    ]
    return {
        "typed.txt": format_turns("{speaker}: {text}\n\n"),
        "teams.docx": transcript_formats.build_docx(format_turns("{speaker}   {hms}\n{text}\n\n")),
        "f4.rtf": transcript_formats.build_rtf(format_turns("{speaker}: {text} {f4}\n\n")),
        "noscribe.html": format_turns('<p><a name="ts_{ms}_{end_ms}_{speaker}">{speaker}: {html}</a></p>'),
        "teams.vtt": format_turns("{vtt}\n<v {speaker}>{html}</v>\n\n", header="WEBVTT\n\n"),
        "whisperx.srt": format_turns("{n}\n{srt}\n[{speaker}]: {text}\n\n"),
        "table.csv": transcript_formats.build_csv(rows),
        "table.tsv": transcript_formats.build_csv(rows, "\t"),
        "table.xlsx": transcript_formats.build_xlsx(rows),
        "whisperx.json": json.dumps({"segments": transcript_formats.build_segments(turns)}),
        "session.json": msgspec.json.encode(build_session(turns)),
    }


def _measure_operation(operation: Callable[[], object], utterance_count: int) -> Figure:
    """Return the shorter time of two runs, which excludes library imports."""
    seconds = min(measure_seconds(operation) for _ in range(2))
    return Figure(seconds, "s", 1 if utterance_count == TARGET_UTTERANCE_COUNT else None)


def _measure_reading(directory: Path, turns: Turns) -> Iterator[Result]:
    def read_file(path: Path) -> None:
        assert len(read_sessions(path)[0].utterances) == len(turns)

    for name, content in _build_files(turns).items():
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
        yield f"Read {name}", _measure_operation(partial(read_file, directory / name), len(turns))


def _measure_exporting(directory: Path, turns: Turns) -> Iterator[Result]:
    recipient = str(pyrage.x25519.Identity.generate().to_public())
    create_options = partial(ExportOptions, overwrite=True)
    cases = {name: create_options(formats=(name,)) for name in FORMATS} | {
        "the default bundle": create_options(),
        "the default bundle with age": create_options(recipients=(recipient,)),
        "for supervision": create_options(purpose="supervision"),
        "for research": create_options(purpose="research"),
    }
    vault, client_id = create_sample_vault(get_default_vault_directory())
    with vault:
        session_id = vault.sessions.create(client_id, SESSION_DATE, content=build_session(turns))
        # Encoding audio takes far longer than exporting it, so only one minute is stored.
        vault.audio.store(session_id, [numpy.zeros((1, 60 * SAMPLE_RATE), "int16")])
        export = partial(
            export_bundle,
            vault,
            [session_id],
            directory / "out",
            find_names=lambda texts: [[] for _ in texts],
        )
        for name, options in cases.items():
            yield f"Export {name}", _measure_operation(partial(export, options), len(turns))


def run_suite(workload: Workload, directory: Path) -> Iterator[Result]:
    turns = _generate_turns(max(TARGET_UTTERANCE_COUNT, workload.utterance_count))
    yield from _measure_reading(directory, turns)
    yield from _measure_exporting(directory, turns)
