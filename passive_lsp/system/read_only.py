"""Runs a program so that it cannot write to certain files and folders, by any name, even as root.

Usage: python -I -S read_only.py LIST_FILE [PROGRAM [ARGUMENT...]]

The program gets a mount namespace of its own, in which they are read-only. That needs Linux 5.12, and either root or
leave to make a user namespace. It guards against accidents: a program that means to can undo it.
"""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_CANNOT_START = 127


def launcher(paths: Iterable[Path], list_file: Path) -> tuple[str, ...]:
    """Return the words to put before a command. *list_file* is written, and must last as long as they are used."""
    list_file.write_bytes(b"\0".join(map(os.fsencode, paths)))
    return sys.executable, "-I", "-S", __file__, str(list_file)


@cache
def is_available() -> bool:
    """Containers and some distributions forbid namespaces, which only a trial shows. The first call blocks."""
    trial = [sys.executable, "-I", "-S", __file__, os.devnull]
    return sys.platform == "linux" and not subprocess.run(trial, input=b"", capture_output=True).returncode


if sys.platform == "linux":
    _NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
    _BIND, _RECURSIVE, _SLAVE = 0x1000, 0x4000, 0x80000
    _MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1

    def _protect(paths: Iterable[bytes]) -> None:
        libc, user, group = ctypes.CDLL(None, use_errno=True), os.geteuid(), os.getegid()
        if libc.unshare(_NEW_MOUNTS):
            _check(libc.unshare(_NEW_USERS | _NEW_MOUNTS))
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
            Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
        # Without this, the new mounts would appear to every other process too.
        _check(libc.mount(None, b"/", None, ctypes.c_ulong(_RECURSIVE | _SLAVE), None))
        change = (ctypes.c_uint64 * 4)(_READ_ONLY, 0, 0, 0)  # struct mount_attr
        call, start, flags, size = map(ctypes.c_long, (_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, ctypes.sizeof(change)))
        for path in paths:
            _check(libc.mount(path, path, None, ctypes.c_ulong(_BIND | _RECURSIVE), None))
            _check(libc.syscall(call, start, path, flags, change, size))

    def _check(result: int) -> None:
        if result:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    def _run(list_file: str, command: list[str]) -> None:
        if not command:  # This is the trial.
            _protect([os.fsencode(__file__)])
            return
        _protect(filter(os.path.exists, Path(list_file).read_bytes().split(b"\0")))
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execv(command[0], command)

    if __name__ == "__main__":
        try:
            _run(sys.argv[1], sys.argv[2:])
        except OSError as error:
            print(f"error: it could not be started: {error}", file=sys.stderr)
            sys.exit(_CANNOT_START)
