"""Starts the daemon, and exits once that listens or has failed. It takes the place of `fork`.

Usage: python -I -S detach.py PROGRAM [ARGUMENT...]

Some hosts kill a hook together with all its descendants. They cannot find a process whose parent has exited.
"""

import subprocess
import sys

assert sys.platform == "win32"

LISTENING = b"\0\n"
"""The line of error output by which the daemon says that it needs us no longer."""


def main(command: list[str]) -> int:
    try:
        daemon = _start(command, subprocess.CREATE_BREAKAWAY_FROM_JOB)
    except PermissionError:  # The host's job object lets no process leave it.
        daemon = _start(command, 0)
    assert daemon.stderr
    for line in daemon.stderr:
        if line == LISTENING:
            return 0
        sys.stderr.buffer.write(line)
    return daemon.wait()


def _start(command: list[str], flags: int) -> "subprocess.Popen[bytes]":
    # It gets a hidden console. With none at all, each program that it starts would open a window.
    flags |= subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    nothing = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=subprocess.PIPE, creationflags=flags)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
