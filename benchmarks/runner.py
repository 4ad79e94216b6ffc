"""Runs a suite in a new process, with a temporary vault, state and settings."""

import importlib
import multiprocessing
import os
import tempfile
from pathlib import Path

from benchmarks.results import print_results
from benchmarks.workloads import Workload
from tests.support.sample_vault import PASSPHRASE


def run_isolated_suite(name: str, size: str, workload: Workload) -> bool:
    """Print the results of the suite `name`. Return False if it failed."""
    with tempfile.TemporaryDirectory() as directory:
        process = multiprocessing.get_context("spawn").Process(
            target=_print_suite_results, args=(name, size, workload, Path(directory))
        )
        process.start()
        process.join()
    return process.exitcode == 0


def _print_suite_results(name: str, size: str, workload: Workload, directory: Path) -> None:
    for suffix in ("VAULT", "STATE", "CONFIG", "PASSPHRASE_FILE"):
        os.environ[f"THERAPY_TUI_{suffix}"] = str(directory / suffix)
    (directory / "PASSPHRASE_FILE").write_text(PASSPHRASE)
    os.environ["LANGUAGE"] = "en"  # the suites wait for English screen texts
    print_results(
        name, size, importlib.import_module(f"benchmarks.suites.{name}").run_suite(workload, directory)
    )
