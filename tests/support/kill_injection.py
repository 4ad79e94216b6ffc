"""Kills a process at a random time during a vault workload."""

import contextlib
import multiprocessing
import random
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

from tests.support.vault_workloads import WORKLOADS, create_workload_vault, find_faults, unlock_workload_vault

MAX_KILL_DELAY_SECONDS = 0.15


def kill_during_workload(name: str, root: Path, seed: int) -> tuple[int, list[str]]:
    """Return the number of acknowledged steps and the faults found after the kill."""
    create_workload_vault(root)
    context = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
    context.set_forkserver_preload([__name__, "engine.vault.opus"])
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_run_child, args=(name, root, sender))  # type: ignore[attr-defined]
    child.start()
    sender.close()
    rng = random.Random(f"{name} {seed}")
    acknowledged = [receiver.recv() for _ in range(rng.choice([1, 2, 3, 4, 6]))]  # the first is "started"
    time.sleep(rng.uniform(0, MAX_KILL_DELAY_SECONDS))
    was_alive = child.is_alive()
    child.kill()
    child.join()
    with contextlib.suppress(EOFError, OSError), receiver:
        while True:
            acknowledged.append(receiver.recv())
    problems = find_faults(root, name, acknowledged[1:])
    return len(acknowledged) - 1, problems if was_alive else [
        *problems,
        "the workload failed before the kill",
    ]


def _run_child(name: str, root: Path, sender: Connection) -> None:
    sender.send("started")
    for step in WORKLOADS[name].run(unlock_workload_vault(root)):
        sender.send(step)
