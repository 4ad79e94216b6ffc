"""Creates ONNX Runtime sessions."""

from pathlib import Path
from typing import Any

ERROR_LOG_SEVERITY = 3


def create_cpu_session(
    path: Path,
    *,
    thread_count: int = 0,
    memory_pattern: bool = False,
    stop_spinning: bool = False,
    log_errors_only: bool = False,
) -> Any:
    """Return an `InferenceSession` on the CPU. A `thread_count` of 0 uses one thread per physical core.

    `memory_pattern` preallocates one block for a whole run, which raises peak memory.
    `stop_spinning` puts the threads to sleep as soon as a run ends.
    """
    import onnxruntime  # slow to import, and unused on a GPU

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    options.enable_mem_pattern = memory_pattern
    if stop_spinning:
        options.add_session_config_entry("session.force_spinning_stop", "1")
    if log_errors_only:
        options.log_severity_level = ERROR_LOG_SEVERITY
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
