"""The text models with the draft note and its prose, and a study's import with them."""

import json
import os
import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.processes import API_ANALYZE, THERAPY_TUI, measure_process
from benchmarks.results import Figure, Result
from benchmarks.workloads import (
    Workload,
    iter_turns,
)
from models import prose

TARGET_WORD_COUNT = 8000  # a session of 50 minutes


def write_session_file(path: Path, word_count: int) -> Path:
    utterances = []
    for _, text in iter_turns():
        utterances.append({"text": text})
        if (word_count := word_count - len(text.split())) <= 0:
            break
    path.write_text(json.dumps({"format": "therapy-tui/session", "version": 1, "utterances": utterances}))
    return path


def write_study_directory(directory: Path, file_count: int) -> Path:
    source, rng = iter_turns(), random.Random(0)
    for index in range(file_count):
        (client := directory / f"client {rng.randrange(file_count // 10 + 1)}").mkdir(
            parents=True, exist_ok=True
        )
        (client / f"{index}.txt").write_text(
            "".join(f"{speaker}: {text}\n" for speaker, text in islice(source, 4)), "utf-8"
        )
    return directory


def measure_analysis(path: Path, word_count: int) -> Iterator[Result]:
    command = [*THERAPY_TUI, "analyze", "--note", "soap", write_session_file(path, word_count)]
    if word_count > TARGET_WORD_COUNT:
        yield f"`analyze --note`, {word_count:,} words", *measure_process(*command).build_figures()
        return
    yield f"`analyze --note`, {word_count:,} words", *measure_process(*command).build_figures(15, 2000)
    yield "`api.analyze` of that", *measure_process(*API_ANALYZE, path).build_figures(15, 2000)
    if prose.is_installed(None):
        yield "The same with `--prose`", *measure_process(*command, "--prose").build_figures(300, 6000)
    else:
        yield ("`--prose` is skipped: its model is not installed",)


def run_suite(workload: Workload, directory: Path) -> Iterator[Result]:
    for word_count in workload.word_counts:
        yield from measure_analysis(directory / "session.json", word_count)
    durations = []
    for file_count in (workload.transcript_count // 10, workload.transcript_count):
        os.environ["THERAPY_TUI_VAULT"] = str(directory / f"vault {file_count}")
        measure_process(*THERAPY_TUI, "init")
        study_directory = write_study_directory(directory / str(file_count), file_count)
        command = [*THERAPY_TUI, "import", study_directory, "--by-folder", "--consent"]
        durations.append((measurement := measure_process(*command)).seconds)
        yield f"`import`, transcripts: {file_count:,}", *measurement.build_figures()
    yield "The larger import", Figure(durations[1] / durations[0], "× the smaller", 11)
    yield "The same again, all known", *measure_process(*command).build_figures()
