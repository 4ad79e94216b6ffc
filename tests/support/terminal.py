"""Runs a program in a pseudo-terminal (POSIX) and measures the latency from key press to output."""

import os
import select
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

CLI_PROGRAM = "from tui.cli import main; main()"


class PseudoTerminal:
    def __init__(self, descriptor: int, process: psutil.Process) -> None:
        self.descriptor, self.process = descriptor, process

    def press(self, key: bytes, expected_text: str) -> float:
        """Send `key` and return the milliseconds until the output contains `expected_text`."""
        output, start_time = b"", time.perf_counter()
        os.write(self.descriptor, key)
        while expected_text.encode() not in output:
            if not select.select([self.descriptor], [], [], 60)[0]:
                raise TimeoutError(f"Timed out waiting for {expected_text!r}. Last output: {output[-500:]!r}")
            output += os.read(self.descriptor, 1 << 16)
        return 1000 * (time.perf_counter() - start_time)

    def drain_output(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (remaining_seconds := deadline - time.monotonic()) > 0:
            if select.select([self.descriptor], [], [], remaining_seconds)[0]:
                os.read(self.descriptor, 1 << 16)


@contextmanager
def run_in_terminal(program: str, *arguments: str) -> Iterator[PseudoTerminal]:
    """Run the Python source `program` in a 120x36 terminal, and kill it on exit."""
    import termios

    master_descriptor, slave_descriptor = os.openpty()
    termios.tcsetwinsize(slave_descriptor, (36, 120))
    terminal_variables = {"COLUMNS": "120", "LINES": "36", "TERM": "xterm-256color", "COLORTERM": "truecolor"}
    environment = os.environ | terminal_variables
    command = [sys.executable, "-c", program, *arguments]
    with subprocess.Popen(
        command, stdin=slave_descriptor, stdout=slave_descriptor, stderr=slave_descriptor, env=environment
    ) as process:
        try:
            yield PseudoTerminal(master_descriptor, psutil.Process(process.pid))
        finally:
            process.kill()
            os.close(master_descriptor)
            os.close(slave_descriptor)
