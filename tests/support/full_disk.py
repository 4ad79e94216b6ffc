"""Runs vault workloads until a small tmpfs in a private mount namespace is full. Linux only."""

import contextlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

from engine.core.errors import UserError, describe_error
from tests.support.paths import REPOSITORY_ROOT
from tests.support.vault_workloads import WORKLOADS, create_workload_vault, find_faults, unlock_workload_vault

UNSHARE_COMMAND = ["unshare", "--user", "--map-root-user", "--mount"]
MAX_STEPS = 60  # some workloads reach a steady size and never fill the disk


def is_available() -> bool:
    return bool(shutil.which("unshare")) and subprocess.run([*UNSHARE_COMMAND, "true"]).returncode == 0


def run_full_disk_trials(mount_point: Path, free_kilobytes: list[int]) -> list[tuple[str, bool, list[str]]]:
    """Return (name, whether the disk filled up, faults) for each workload and value of `free_kilobytes`."""
    command = [*UNSHARE_COMMAND, sys.executable, "-m", __name__, str(mount_point), *map(str, free_kilobytes)]
    result = subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=REPOSITORY_ROOT)
    return [tuple(json.loads(line)) for line in result.stdout.splitlines()]


def _run_trial(mount_point: Path, name: str, free_kilobytes: int) -> tuple[str, bool, list[str]]:
    root, filler_path = mount_point / "trial", mount_point / "filler"
    create_workload_vault(root)
    acknowledged, message = [], ""
    try:
        with unlock_workload_vault(root) as vault:
            filler_path.write_bytes(bytes(shutil.disk_usage(mount_point).free - free_kilobytes * 1024))
            for _, step in zip(range(MAX_STEPS), WORKLOADS[name].run(vault), strict=False):
                acknowledged.append(step)
    except (UserError, OSError) as error:
        message = describe_error(error)
    with contextlib.suppress(UserError, OSError):  # a retry on the full disk must not corrupt the vault
        unlock_workload_vault(root).close()
    filler_path.unlink()
    problems = find_faults(root, name, acknowledged)
    shutil.rmtree(root)
    return name, bool(message), problems if not message or "full" in message else [*problems, message]


if __name__ == "__main__":
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", sys.argv[1]], check=True)
    for workload_name in WORKLOADS:
        for free_kilobytes_argument in sys.argv[2:]:
            print(
                json.dumps(_run_trial(Path(sys.argv[1]), workload_name, int(free_kilobytes_argument))),
                flush=True,
            )
