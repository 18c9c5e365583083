"""Runs one server, and kills its whole process tree as soon as the server exits or the owner process is gone.

Usage: python -I -S reaper.py OWNER_PID PROGRAM [ARGUMENT...]

It is a separate process because an owner that is killed cannot clean up. It uses only the standard library.
"""

import ctypes
import os
import signal
import sys

_LOOK_EVERY = 0.25  # seconds
_CANNOT_START = 127

if sys.platform == "win32":
    import subprocess

    _EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE = 9, 0x2000
    _SYNCHRONIZE, _FOR_EVER, _OWN_PROCESS = 0x100000, -1, -1

    def guard(owner: int, command: list[str]) -> int:
        """Run the server in a job object. Our exit closes the job's last handle, which kills every process in it."""
        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, whose flags follow two 64-bit times.
        limits = (ctypes.c_uint32 * (36 if sys.maxsize > 2**32 else 28))(0, 0, 0, 0, _KILL_ON_JOB_CLOSE)
        if not (
            kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
            and kernel.AssignProcessToJobObject(job, ctypes.c_void_p(_OWN_PROCESS))
        ):
            raise ctypes.WinError(ctypes.get_last_error())
        server = subprocess.Popen(command, stdin=0, stdout=1, stderr=2, creationflags=subprocess.CREATE_NO_WINDOW)
        handles = [kernel.OpenProcess(_SYNCHRONIZE, False, pid) for pid in (owner, server.pid)]
        if not all(handles):
            raise ctypes.WinError(ctypes.get_last_error())
        kernel.WaitForMultipleObjects(2, (ctypes.c_void_p * 2)(*handles), False, _FOR_EVER)
        return ctypes.c_int32(server.poll() or 0).value  # `sys.exit` would turn the status of a crash into -1.

else:
    _SET_CHILD_SUBREAPER = 36

    def guard(owner: int, command: list[str]) -> int:
        def look_for_owner(*_: object) -> None:
            if os.getppid() != owner:
                _end_children()
                os.killpg(0, signal.SIGKILL)

        if sys.platform == "linux":  # A subreaper adopts orphaned descendants, even those that left the process group.
            ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        server = os.posix_spawn(command[0], command, os.environ, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ))
        os.closerange(0, 2)
        signal.signal(signal.SIGALRM, look_for_owner)
        # When the owner dies, the kernel sends SIGHUP to our process group if one of its members is stopped.
        signal.signal(signal.SIGHUP, look_for_owner)
        signal.setitimer(signal.ITIMER_REAL, _LOOK_EVERY, _LOOK_EVERY)
        while (ended := os.wait())[0] != server:
            pass
        # Python drops its handlers as it exits, and an alarm would then replace the exit code.
        signal.setitimer(signal.ITIMER_REAL, 0)
        _end_children()
        look_for_owner()
        code = os.waitstatus_to_exitcode(ended[1])
        return code if code >= 0 else 128 - code

    def _end_children() -> None:
        """Kill children until none is left, since we adopt the children of each one that dies.

        On systems where /proc does not list children, only the kill of the process group cleans up.
        """
        try:
            while children := _children():
                for child in children:
                    os.kill(child, signal.SIGKILL)
                for child in children:
                    os.waitpid(child, 0)
        except OSError:
            pass

    def _children() -> list[int]:
        with open(f"/proc/self/task/{os.getpid()}/children") as listing:  # noqa: PTH123 - pathlib is slow to import
            return list(map(int, listing.read().split()))


if __name__ == "__main__":
    try:
        sys.exit(guard(int(sys.argv[1]), sys.argv[2:]))
    except OSError as error:
        print(f"error: it could not be started: {error}", file=sys.stderr)
        sys.exit(_CANNOT_START)
