"""A client's side of the transport on Windows: our folders, the daemon's start, and a connection to its pipe."""

import os
import sys

assert sys.platform == "win32"

import msvcrt  # noqa: E402

from passive_lsp.system.windows import calls, security  # noqa: E402
from passive_lsp.system.windows.pipe import Connection as Connection  # noqa: E402

PIPE_PREFIX = r"\\.\pipe\passive-lsp-"

_ANONYMOUS = 0x100000  # SECURITY_SQOS_PRESENT with no level: the pipe's server cannot act as us.
_APPEND_DATA, _READ_ATTRIBUTES, _SHARE_ALL = 0x4, 0x80, 0x7
_PIPE_BUSY = 231


def base_python() -> str:
    """In a virtual environment, `sys.executable` is a launcher that runs this program as its child."""
    if sys.prefix == sys.base_prefix:
        return sys.executable
    with open(os.path.join(sys.prefix, "pyvenv.cfg"), encoding="utf-8") as lines:
        settings = {key.strip().lower(): value.strip() for key, _, value in (line.partition("=") for line in lines)}
    return os.path.join(settings["home"], "python.exe")


def connect(address: str) -> Connection:
    """Open the pipe that the file *address* names.

    Any user can make a pipe with the name of a daemon that has died. Such a pipe counts as no daemon, and is sent
    nothing. The next daemon chooses another name.
    """
    access, flags = calls.GENERIC_READ | calls.GENERIC_WRITE, calls.OVERLAPPED | _ANONYMOUS
    try:
        with open(address, "rb") as file:
            name = PIPE_PREFIX + file.read(16).hex()
        handle = calls.create_file(name, access, 0, None, calls.OPEN_EXISTING, flags, None)
    except PermissionError as error:
        raise ConnectionRefusedError(*error.args) from None
    except OSError as error:
        if error.winerror == _PIPE_BUSY:
            raise BlockingIOError from None
        raise
    try:
        if security.owner_of(handle) != security.own_user():
            raise ConnectionRefusedError(f"The pipe {name} belongs to another user.")
    except OSError:
        calls.close_handle(handle)
        raise
    return Connection(handle)


def ask_nothing(connection: Connection) -> None:
    """A pipe cannot be closed in one direction, so an empty line stands for that."""
    connection.send(b"\n")


def run_detached(command: list[str], timeout: float) -> tuple[int, bytes]:
    """Return the exit code and the error output, once the daemon listens or has failed."""
    from subprocess import DETACHED_PROCESS, DEVNULL, PIPE, run

    done = run(
        [base_python(), "-I", "-S", os.path.join(os.path.dirname(__file__), "detach.py"), *command],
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
    access = _APPEND_DATA | _READ_ATTRIBUTES | calls.SYNCHRONIZE
    handle = calls.create_file(os.fspath(file), access, _SHARE_ALL, None, calls.OPEN_ALWAYS, 0, None)
    return msvcrt.open_osfhandle(handle, os.O_WRONLY | os.O_NOINHERIT)
