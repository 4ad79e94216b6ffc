"""python -m benchmarks.durability [kills] [full-disk]: is the vault intact after each failure?"""

import argparse
import itertools
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.support import full_disk
from tests.support.kill_injection import kill_during_workload
from tests.support.vault_workloads import WORKLOADS

PARTS = ("kills", "full-disk")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help="default: both")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument(
        "--directory", type=Path, help="on the disk to measure; default: the temporary directory"
    )
    options = parser.parse_args()
    print("| Measure | Result |\n|---|---|")
    for part in options.parts:
        with tempfile.TemporaryDirectory(dir=options.directory) as directory:
            rows = {
                "kills": _measure_kills(Path(directory), options.kills),
                "full-disk": _measure_full_disks(Path(directory)),
            }
            for metric, result in rows[part]:
                print(f"| {metric} | {result} |", flush=True)


def _measure_kills(directory: Path, kill_count: int) -> Iterator[tuple[str, str]]:
    step_count = failure_count = 0
    for seed, name in zip(range(kill_count), itertools.cycle(WORKLOADS)):
        acknowledged_count, faults = kill_during_workload(name, directory / "trial", seed)
        shutil.rmtree(directory / "trial")
        step_count, failure_count = step_count + acknowledged_count, failure_count + bool(faults)
        yield from ((f"Fault in {name}, seed {seed}", fault) for fault in faults)
    yield (
        "Kills",
        f"{kill_count - failure_count} of {kill_count} intact, with {step_count:,} acknowledged steps",
    )


def _measure_full_disks(directory: Path) -> Iterator[tuple[str, str]]:
    trials = full_disk.run_full_disk_trials(directory, list(range(0, 400, 28)))
    yield from ((f"Fault in {name}", fault) for name, _, faults in trials for fault in faults)
    full_disk_faults = [faults for _, is_full, faults in trials if is_full]
    yield "Full disks", f"{sum(not faults for faults in full_disk_faults)} of {len(full_disk_faults)} intact"


if __name__ == "__main__":
    main()
