"""CPU time and peak memory of importing and exporting a study by its manifest. No model runs."""

import datetime
import multiprocessing
import resource
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import Figure, Result
from benchmarks.workloads import (
    Workload,
)
from engine.core.options import AnalysisOptions
from engine.export import ExportOptions, export_bundle
from engine.ingest import study
from engine.services.batch_import import create_importer
from engine.vault import Vault
from tests.support.sample_vault import PASSPHRASE, create_sample_vault

SESSIONS_PER_CLIENT = 15
UTTERANCES_PER_SESSION = 40
STAGES = ("Import", "Import again", "Export")


def write_study(directory: Path, session_count: int) -> None:
    (directory / "files").mkdir(parents=True)
    rows = ["file,client,date,session,arm,therapist"]
    for index in range(session_count):
        client, number = divmod(index, SESSIONS_PER_CLIENT)
        date = datetime.date(2025, 1, 1) + datetime.timedelta(weeks=number)
        rows.append(f"s{index}.txt,P{client},{date},{number + 1},{'AB'[client % 2]},T{client % 7}")
        turns = (
            f"{'TP'[turn % 2]}: In week {index} the nights were long, and point {turn} is still open."
            for turn in range(UTTERANCES_PER_SESSION)
        )
        (directory / "files" / f"s{index}.txt").write_text("\n".join(turns))
    (directory / "manifest.csv").write_text("\n".join(rows))


def measure_stage(stage: str, directory: Path) -> tuple[float, float]:
    """Return the CPU seconds of `stage`, and the peak memory of this process in MB (on Linux)."""
    with Vault.unlock(directory / "vault", PASSPHRASE) as vault:
        start = time.process_time()
        if stage == "Export":
            ids, options = [info.id for info in vault.sessions.all()], ExportOptions(purpose="research")
            export_bundle(vault, ids, directory / "out.zip", options, find_names=lambda t: [[] for _ in t])
        else:
            importer = create_importer(vault, AnalysisOptions(), consent=True)
            for item in study.plan_by_manifest([directory / "files"], directory / "manifest.csv"):
                importer.import_item(item)
        return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure_study(directory: Path, session_count: int) -> list[tuple[float, float]]:
    write_study(directory, session_count)
    create_sample_vault(directory / "vault")[0].close()
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        return [pool.apply(measure_stage, (stage, directory)) for stage in STAGES]


def run_suite(workload: Workload, directory: Path) -> Iterator[Result]:
    count = workload.session_count
    tenth, whole = measure_study(directory / "tenth", count // 10), measure_study(directory / "whole", count)
    for stage, (tenth_seconds, _), (seconds, megabytes) in zip(STAGES, tenth, whole, strict=True):
        growth = Figure(seconds / tenth_seconds, "× a tenth of them", 11)
        yield f"{stage}, {count:,} sessions", Figure(seconds, "CPU s"), Figure(megabytes, "MB"), growth
