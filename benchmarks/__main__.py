"""Times every feature, and prints each figure beside its target. See docs/figures/README.md."""

import argparse
import pkgutil
from pathlib import Path

from benchmarks import suites
from benchmarks.results import TABLE_HEADER
from benchmarks.runner import run_isolated_suite
from benchmarks.workloads import WORKLOADS

SUITE_NAMES = [module.name for module in pkgutil.iter_modules(suites.__path__)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", choices=SUITE_NAMES, help="default: all")
    parser.add_argument("--size", choices=WORKLOADS, help="default: small, then large")
    parser.add_argument("--sessions", type=int, help="replaces the size's session count")
    parser.add_argument("--recordings", type=Path, help="a directory; default: the demo's recording")
    arguments = parser.parse_args()
    failed_runs = []
    print(TABLE_HEADER, flush=True)
    for size in [arguments.size] if arguments.size else WORKLOADS:
        workload = WORKLOADS[size]._replace(
            session_count=arguments.sessions or WORKLOADS[size].session_count,
            recordings_directory=arguments.recordings,
        )
        for name in arguments.suites or SUITE_NAMES:
            if not run_isolated_suite(name, size, workload):
                failed_runs.append(f"{name} ({size})")
    if failed_runs:
        raise SystemExit(f"These suites failed: {', '.join(failed_runs)}.")


if __name__ == "__main__":
    main()
