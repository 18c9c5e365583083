"""A client's side of the transport on Windows: our folders, the daemon's start, and a connection to its pipe."""

import ctypes
import os
import sys

assert sys.platform == "win32"

import _winapi  # noqa: E402
import msvcrt  # noqa: E402

from passive_lsp.system.windows import security  # noqa: E402

PIPE_PREFIX = r"\\.\pipe\passive-lsp-"
BASE_PYTHON: str = sys._base_executable  # type: ignore[attr-defined]
"""In a virtual environment, `sys.executable` is a launcher that runs this program as its child."""

_ANONYMOUS = 0x100000  # SECURITY_SQOS_PRESENT with no level: the pipe's server cannot act as us.
_APPEND_DATA, _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_ALWAYS = 0x4, 0x80, 0x7, 4
_PIPE_NOT_CONNECTED = 233


class Connection:
    """The methods of a socket that a client uses. It owns the pipe's handle, and at most one unfinished transfer.

    A transfer that times out is not cancelled, since some of its bytes may have moved. The same call must be repeated,
    which then waits for that transfer.
    """

    def __init__(self, handle: int) -> None:
        self._handle: int | None = handle
        self._milliseconds = 0
        self._transfer: _winapi.Overlapped | None = None

    def settimeout(self, seconds: float) -> None:
        self._milliseconds = int(seconds * 1000) + 1

    def send(self, data: bytes) -> int:
        transfer = self._transfer or _winapi.WriteFile(self._open_handle(), data, overlapped=True)[0]
        return self._finish(transfer)

    def recv(self, size: int) -> bytes:
        try:
            transfer = self._transfer or _winapi.ReadFile(self._open_handle(), size, overlapped=True)[0]
            self._finish(transfer)
        except OSError as error:
            if isinstance(error, BrokenPipeError) or error.winerror == _PIPE_NOT_CONNECTED:
                return b""
            raise
        return transfer.getbuffer() or b""

    def close(self) -> None:
        if (transfer := self._transfer) is not None:
            transfer.cancel()
            _winapi.WaitForSingleObject(transfer.event, _winapi.INFINITE)  # The system uses its buffer until then.
            self._transfer = None
        if self._handle is not None:
            _winapi.CloseHandle(self._handle)
            self._handle = None

    def _open_handle(self) -> int:
        if self._handle is None:
            raise ConnectionAbortedError("The connection is closed.")
        return self._handle

    def _finish(self, transfer: "_winapi.Overlapped") -> int:
        self._transfer = transfer
        if _winapi.WaitForMultipleObjects([transfer.event], False, self._milliseconds) == _winapi.WAIT_TIMEOUT:
            raise TimeoutError
        self._transfer = None
        return transfer.GetOverlappedResult(True)[0]


def connect(address: str) -> Connection:
    """Open the pipe that the file *address* names.

    Any user can make a pipe with the name of a daemon that has died. Such a pipe counts as no daemon, and is sent
    nothing. The next daemon chooses another name.
    """
    access, flags = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE, _winapi.FILE_FLAG_OVERLAPPED | _ANONYMOUS
    try:
        with open(address, "rb") as file:
            name = PIPE_PREFIX + file.read(16).hex()
        handle = _winapi.CreateFile(name, access, 0, _winapi.NULL, _winapi.OPEN_EXISTING, flags, _winapi.NULL)
    except PermissionError as error:
        raise ConnectionRefusedError(*error.args) from None
    except OSError as error:
        if error.winerror == _winapi.ERROR_PIPE_BUSY:
            raise BlockingIOError from None
        raise
    try:
        if security.owner_of(handle) != security.own_user():
            raise ConnectionRefusedError(f"The pipe {name} belongs to another user.")
    except OSError:
        _winapi.CloseHandle(handle)
        raise
    return Connection(handle)


def ask_nothing(connection: Connection) -> None:
    """A pipe cannot be closed in one direction, so an empty line stands for that."""
    connection.send(b"\n")


def run_detached(command: list[str], timeout: float) -> tuple[int, bytes]:
    """Return the exit code and the error output, once the daemon listens or has failed."""
    from subprocess import DETACHED_PROCESS, DEVNULL, PIPE, run

    done = run(
        [BASE_PYTHON, "-I", "-S", os.path.join(os.path.dirname(__file__), "detach.py"), *command],
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=PIPE,
        cwd=sys.base_prefix,  # A process's working folder cannot be removed, and is searched for programs.
        creationflags=DETACHED_PROCESS,
        timeout=timeout,
    )
    return done.returncode, done.stderr


def state_home() -> str:
    local = os.environ.get("LOCALAPPDATA") or os.path.expanduser(r"~\AppData\Local")
    return os.path.join(local, "passive-lsp")


def runtime_folder() -> str:
    folder = os.path.join(state_home(), "passive-lsp", "run")
    os.makedirs(folder, mode=0o700, exist_ok=True)
    return folder


def open_to_append(file: "str | os.PathLike[str]") -> int:
    """`O_APPEND` seeks and then writes, so that two processes can overwrite each other. This access right cannot."""
    create = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW  # Python 3.11's own garbles all but ASCII.
    create.restype = ctypes.c_ssize_t
    access = _APPEND_DATA | _READ_ATTRIBUTES | _winapi.SYNCHRONIZE
    if (handle := create(os.fspath(file), access, _SHARE_ALL, None, _OPEN_ALWAYS, 0, None)) == -1:
        raise ctypes.WinError(ctypes.get_last_error())
    return msvcrt.open_osfhandle(handle, os.O_WRONLY | os.O_NOINHERIT)
