"""The models run in a child process that holds no key and communicates only over its pipes."""

from engine.worker.parent import Worker, WorkerInterruptedError

__all__ = ["Worker", "WorkerInterruptedError"]
