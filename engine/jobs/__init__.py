"""Analyzes the vault's queued sessions. The queue is their stored state, so it survives a restart."""

from engine.jobs.job import JobUpdate, create_worker, run_job
from engine.jobs.prose import ProseUpdate
from engine.jobs.queue import JobQueue

__all__ = ["JobQueue", "JobUpdate", "ProseUpdate", "create_worker", "run_job"]
