"""A Linux seccomp filter that denies io_uring and every socket family except AF_UNIX."""

import ctypes
import errno
import os
import platform
import struct

# machine -> AUDIT_ARCH_*, and the syscall numbers of socket, socketpair and seccomp
ARCHITECTURES = {"x86_64": (0xC000003E, 41, 53, 317), "aarch64": (0xC00000B7, 198, 199, 277)}
IO_URING_SETUP = 425  # a ring could open sockets without the socket syscall
X32_SYSCALL_BIT = 0x40000000
AF_UNIX = 1

BPF_LOAD, BPF_JEQ, BPF_JGE, BPF_RET = 0x20, 0x15, 0x35, 0x06
SYSCALL_OFFSET, ARCHITECTURE_OFFSET, FIRST_ARGUMENT_OFFSET = 0, 4, 16  # offsets in struct seccomp_data
SECCOMP_RET_ALLOW, SECCOMP_RET_EPERM = 0x7FFF0000, 0x00050000 | errno.EPERM
PR_SET_NO_NEW_PRIVS, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC = 38, 1, 1


class _BpfProgram(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def install_filter() -> None:
    """Irreversibly filter all threads of this process and its future children. Raise OSError on failure."""
    if platform.machine() not in ARCHITECTURES or struct.calcsize("P") != 8:
        raise OSError(errno.ENOSYS, f"No seccomp filter for architecture {platform.machine()!r}")
    architecture, socket, socketpair, seccomp = ARCHITECTURES[platform.machine()]
    instructions = [  # opcode, jump offset if true, jump offset if false, operand
        (BPF_LOAD, 0, 0, ARCHITECTURE_OFFSET),
        (BPF_JEQ, 0, 8, architecture),
        (BPF_LOAD, 0, 0, SYSCALL_OFFSET),
        (BPF_JGE, 6, 0, X32_SYSCALL_BIT),
        (BPF_JEQ, 5, 0, IO_URING_SETUP),
        (BPF_JEQ, 1, 0, socket),
        (BPF_JEQ, 0, 2, socketpair),
        (BPF_LOAD, 0, 0, FIRST_ARGUMENT_OFFSET),
        (BPF_JEQ, 0, 1, AF_UNIX),
        (BPF_RET, 0, 0, SECCOMP_RET_ALLOW),
        (BPF_RET, 0, 0, SECCOMP_RET_EPERM),
    ]
    program = _BpfProgram(
        len(instructions), b"".join(struct.pack("HBBI", *instruction) for instruction in instructions)
    )
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.prctl(*map(ctypes.c_ulong, (PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))) or libc.syscall(
        *map(ctypes.c_long, (seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC)),
        ctypes.byref(program),
    ):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
