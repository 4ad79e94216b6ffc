"""Blocks network access for this process and its children, with OS enforcement where it is available."""

import contextlib
import errno
import functools
import os
import socket
import subprocess
import sys
from typing import Any, NamedTuple

from audit.hardening import harden_process
from localization import N_

SANDBOX_COMMAND = ["/usr/bin/sandbox-exec", "-p", "(version 1) (allow default) (deny network*)"]
# The macOS sandbox lets a socket be created but not used. Binding to loopback sends nothing.
SANDBOX_PROBE_SCRIPT = """
import socket
try: socket.socket().bind(("127.0.0.1", 0))
except PermissionError: print("refused")
"""
SOCKET_ADDRESS_EVENTS = {"socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg"}
DNS_LOOKUP_EVENTS = {
    "socket.getaddrinfo",
    "socket.gethostbyname",
    "socket.gethostbyaddr",
    "socket.getnameinfo",
}


class GuardStatus(NamedTuple):
    enforced: bool
    description: str


_status: GuardStatus | None = None


def enable_network_guard() -> GuardStatus:
    """Block network access. This is irreversible for the process, so complete any download first."""
    global _status
    if _status is None:
        harden_process()
        os.environ["HF_HUB_OFFLINE"] = "1"
        _status = _enable_os_enforcement()
        sys.addaudithook(deny_network_event)
    return _status


def get_guard_status() -> GuardStatus:
    """Return the current status without enabling the guard."""
    return _status or GuardStatus(False, N_("The network guard is not enabled"))


def get_sandbox_prefix() -> list[str]:
    """Return the command prefix that runs the worker in the macOS sandbox, or [] if there is none."""
    return list(SANDBOX_COMMAND) if sys.platform == "darwin" and _is_sandbox_available() else []


def deny_network_event(event: str, arguments: tuple[Any, ...]) -> None:
    """A `sys.addaudithook` hook. Native code bypasses it, so alone it does not count as enforcement."""
    if event in DNS_LOOKUP_EVENTS or (
        event in SOCKET_ADDRESS_EVENTS and arguments[0].family in (socket.AF_INET, socket.AF_INET6)
    ):
        caller = sys._getframe(1)
        # On Windows, asyncio wakes itself through a socket pair, which Python builds on loopback.
        if not (caller.f_globals is vars(socket) and caller.f_code.co_name.endswith("socketpair")):
            raise PermissionError(errno.EPERM, "The network guard refuses network access")


def _enable_os_enforcement() -> GuardStatus:
    if sys.platform == "linux":
        from audit import seccomp

        with contextlib.suppress(OSError):  # the socket probe below determines the status
            seccomp.install_filter()
        if all(map(_is_socket_denied, (socket.AF_INET, socket.AF_INET6))):
            return GuardStatus(True, N_("The kernel refuses network sockets"))
    if get_sandbox_prefix():
        return GuardStatus(True, N_("The system sandbox keeps the analysis off the network"))
    return GuardStatus(False, N_("Network access is switched off, but not enforced by the system"))


def _is_socket_denied(family: socket.AddressFamily) -> bool:
    try:
        socket.socket(family).close()
    except PermissionError:
        return True
    except OSError:
        pass
    return False


@functools.cache
def _is_sandbox_available() -> bool:
    try:
        probe = subprocess.run(
            [*SANDBOX_COMMAND, sys.executable, "-I", "-c", SANDBOX_PROBE_SCRIPT], capture_output=True
        )
    except OSError:
        return False
    return probe.stdout.strip() == b"refused"
