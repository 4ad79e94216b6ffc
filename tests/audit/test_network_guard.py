"""Every connection attempt targets a loopback listener that the test itself starts."""

import os
import socket
import subprocess
import sys

import pytest

linux_only = pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux enforces the guard on the whole app"
)

CONNECT_FROM_PYTHON = "socket.socket().connect(('127.0.0.1', PORT))"
CONNECT_FROM_C = """
libc = ctypes.CDLL(None, use_errno=True)
address = struct.pack('=H', socket.AF_INET) + struct.pack('!H', PORT) + bytes([127, 0, 0, 1, *bytes(8)])
descriptor = libc.socket(socket.AF_INET, socket.SOCK_STREAM, 0)
if descriptor < 0 or libc.connect(descriptor, address, 16):
    raise OSError(ctypes.get_errno(), 'failed')
"""
CONNECT_FROM_CHILD = f"""
script = "import socket; PORT = %d; {CONNECT_FROM_PYTHON}" % PORT
command = [*get_sandbox_prefix(), sys.executable, '-c', script]
if b'PermissionError' in subprocess.run(command, stderr=-1).stderr:
    raise PermissionError
"""
CONNECT_FROM_WORKER = f"""
script = '''
import ctypes, socket, struct, engine.worker.__main__ as worker
PORT = %d
worker.handle_request = lambda *pipes: exec(%r) or exit()
worker.main()
''' % (PORT, {CONNECT_FROM_C!r})
if b'not permitted' in subprocess.run([sys.executable, '-c', script], stdout=-1).stdout:
    raise PermissionError
"""
PRELUDE = """
import asyncio, concurrent.futures, ctypes, os, socket, struct, subprocess, sys
from audit.network_guard import *
"""
ATTEMPT_TEMPLATE = """
pool = concurrent.futures.ThreadPoolExecutor(1)
pool.submit(int).result()  # starts the thread before the guard is installed
{guard}
try:
    pool.submit(exec, {attempt!r}, {{**globals(), 'PORT': {port}}}).result()
except PermissionError:
    print('refused')
"""


def run_python(script, **environment):
    command = [sys.executable, "-c", PRELUDE + script]
    result = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment})
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def can_connect(guard, attempt):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        output = run_python(
            ATTEMPT_TEMPLATE.format(guard=guard, attempt=attempt, port=listener.getsockname()[1])
        )
        listener.setblocking(False)
        try:
            listener.accept()[0].close()
        except BlockingIOError:
            assert output == "refused"
            return False
        return True


@pytest.mark.parametrize(
    "attempt",
    [
        CONNECT_FROM_PYTHON,
        pytest.param(CONNECT_FROM_C, marks=linux_only),
        pytest.param(CONNECT_FROM_CHILD, marks=linux_only),
    ],
    ids=["python", "native code", "child process"],
)
def test_guard_blocks_an_otherwise_working_connection(attempt):
    assert can_connect("", attempt)
    assert not can_connect("enable_network_guard()", attempt)


@linux_only
def test_worker_installs_its_own_guard():
    assert not can_connect("", CONNECT_FROM_WORKER)


def test_audit_hook_blocks_connections_but_allows_loopback_socketpair():
    hook = "sys.addaudithook(deny_network_event)"
    assert not can_connect(hook, CONNECT_FROM_PYTHON)
    windows_socketpair = """
def socketpair():
    with socket() as listener:
        listener.bind(('127.0.0.1', 0))
        listener.listen()
        client = socket()
        client.connect(listener.getsockname())
        return listener.accept()[0], client
"""
    assert (
        run_python(
            f"{hook}; exec({windows_socketpair!r}, vars(socket)); print(asyncio.run(asyncio.sleep(0, 1)))"
        )
        == "1"
    )


@linux_only
def test_guard_allows_only_unix_sockets_and_blocks_io_uring():
    script = """
status = enable_network_guard()
print(status.enforced, enable_network_guard() is status, asyncio.run(asyncio.sleep(0, 'loop')))
libc = ctypes.CDLL(None, use_errno=True)
print([family for family in range(46) if libc.socket(family, 2, 0) >= 0 or ctypes.get_errno() != 1])
print(libc.syscall(425, 1, ctypes.create_string_buffer(120)), ctypes.get_errno())
"""
    assert run_python(script).splitlines() == ["True True loop", "[1]", "-1 1"]


@linux_only
def test_failed_self_test_reports_guard_as_not_enforced():
    script = "import platform; platform.machine = lambda: 'unknown'; print(*enable_network_guard())"
    assert run_python(script) == "False Network access is switched off, but not enforced by the system"


def test_privacy_variables_override_environment_and_hub_stays_online_until_guard():
    script = """
from audit.hardening import harden_process
names = 'ORT_DISABLE_TELEMETRY', 'USE_HUB_KERNELS', 'TEXTUAL_DEBUG', 'TEXTUAL_LOG', 'HF_HUB_OFFLINE'
harden_process(); print(*map(os.environ.get, names))
enable_network_guard()
from huggingface_hub import constants as hub
print(hub.HF_HUB_OFFLINE, hub.HF_HUB_DISABLE_TELEMETRY, hub.HF_HUB_DISABLE_IMPLICIT_TOKEN)
"""
    output = run_python(
        script, ORT_DISABLE_TELEMETRY="0", TEXTUAL_DEBUG="1", TEXTUAL_LOG="keys", HF_HUB_OFFLINE="0"
    )
    assert output.splitlines() == ["1 NO None None 0", "True True True"]


@linux_only
def test_crash_writes_no_core_dump(tmp_path):
    script = f"""
import resource
os.chdir({str(tmp_path)!r})
resource.setrlimit(resource.RLIMIT_CORE, [resource.getrlimit(resource.RLIMIT_CORE)[1]] * 2)
enable_network_guard()
print(os.WCOREDUMP(os.waitpid(os.fork() or os.abort(), 0)[1]))
"""
    assert (run_python(script), [*tmp_path.iterdir()]) == ("False", [])
