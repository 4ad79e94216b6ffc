import errno
import subprocess
import sys
from unittest.mock import Mock

import pytest

from engine.worker.messages import FindNamesRequest
from engine.worker.parent import RequestWriter


def run_writer(process, blocks=None):
    writer = RequestWriter(process, FindNamesRequest(["text"]), blocks)
    writer.run()
    return writer.error


def test_exited_process_is_no_writer_error():
    with subprocess.Popen([sys.executable, "-S", "-c", ""], stdin=subprocess.PIPE) as process:
        process.wait()
        assert run_writer(process) is None and process.stdin.closed


@pytest.mark.parametrize("source", ["pipe", "blocks"])
def test_einval_is_reported_only_from_the_audio_source(source):
    process, error = Mock(), OSError(errno.EINVAL, "Invalid argument")
    failing_call = Mock(side_effect=error)
    if source == "pipe":
        process.stdin.write = failing_call
    assert run_writer(process, iter(failing_call, None)) is (error if source == "blocks" else None)
