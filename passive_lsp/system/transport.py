"""How a workspace's daemon is started and reached: a Unix socket or a named pipe, and a lock that only one can hold.

Every hook loads this module, so whatever a hook does not need is imported where it is used. The daemon's own side is
in `listener.py`.
"""

import os
import stat
import sys
from hashlib import blake2b

__all__ = ["DAEMON_MODULE", "Connection", "Transport", "ask_nothing", "open_to_append", "runtime_folder", "state_home"]

DAEMON_MODULE = "passive_lsp.daemon"

if sys.platform == "win32":
    from passive_lsp.system.windows.client import (
        Connection,
        ask_nothing,
        connect,
        open_to_append,
        run_detached,
        runtime_folder,
        state_home,
    )
else:
    from socket import AF_UNIX, SHUT_WR, socket

    Connection = socket

    def connect(address: str) -> Connection:
        connection = socket(AF_UNIX)
        try:
            connection.setblocking(False)
            connection.connect(address)
        except OSError:
            connection.close()
            raise
        return connection

    def ask_nothing(connection: Connection) -> None:
        """Say that no request will come. A daemon of any version then closes the connection."""
        connection.shutdown(SHUT_WR)

    def run_detached(command: list[str], timeout: float) -> tuple[int, bytes]:
        """Return the exit code and the error output. The daemon's command detaches by itself."""
        from subprocess import DEVNULL, PIPE, run

        # The daemon must inherit no stream, because a host waits until every holder of a hook's pipes closes them.
        done = run(
            command, stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE, cwd="/", start_new_session=True, timeout=timeout
        )
        return done.returncode, done.stderr

    def state_home() -> str:
        return os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")

    def runtime_folder() -> str:
        """It is not under TMPDIR or XDG_RUNTIME_DIR, because a host's hooks and a terminal often disagree on those."""
        folder = f"/tmp/passive-lsp-{os.getuid()}"
        os.makedirs(folder, mode=0o700, exist_ok=True)
        status = os.lstat(folder)
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
            raise PermissionError(f"{folder} must be a folder that only you can enter. Remove it, and it is made anew.")
        return folder

    def open_to_append(file: "str | os.PathLike[str]") -> int:
        """Open or create a private file. Each write goes to its end, whatever other processes write."""
        return os.open(file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)


class Transport:
    """The address and the lock of one workspace. Every version must use the same paths, to find the others' daemons."""

    def __init__(self, root: str) -> None:
        self.root = root
        # A socket's path is limited to about 100 bytes, so the root is hashed.
        identity = os.path.normcase(root) + "\0" + os.path.normcase(os.path.normpath(state_home()))
        stem = os.path.join(runtime_folder(), blake2b(os.fsencode(identity), digest_size=12).hexdigest())
        self.lock_path = f"{stem}.lock"
        self.address = f"{stem}.sock"
        """The socket, or on Windows a file that names the pipe."""

    def connect(self) -> Connection:
        """Never waits. Raises BlockingIOError if the daemon's queue of connections is full."""
        try:
            return connect(self.address)
        except BlockingIOError:
            if self.is_locked():
                raise
            raise ConnectionRefusedError("Whatever listens at the address is no daemon.") from None

    def start_daemon(self, timeout: float) -> str:
        """Run the daemon's command until it has detached. Return its last line of error output, if it failed."""
        # A client that keeps PYTHONPATH from supplying its modules, as a hook does, must do so for the daemon too.
        options = ["-E", "-P"] if sys.flags.ignore_environment else ["-P"]
        code, errors = run_detached([sys.executable, *options, "-m", DAEMON_MODULE, self.root], timeout)
        return errors.decode(errors="replace").strip().rpartition("\n")[2] if code else ""

    def is_listening(self) -> bool:
        try:
            self.connect().close()
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return True

    def has_address(self) -> bool:
        return os.path.exists(self.address)

    def stop_listening(self) -> None:
        from passive_lsp.system.sharing import when_free

        try:
            when_free(os.unlink, self.address)
        except FileNotFoundError:
            pass

    def is_locked(self) -> bool:
        if (lock := self.take_lock()) is not None:
            os.close(lock)
        return lock is None

    def recorded_pid(self) -> int | None:
        """Return the pid that a daemon last wrote in the lock file. Any process may have that pid by now."""
        try:
            with open(self.lock_path, "rb") as lock:
                return int(lock.read(10))
        except (FileNotFoundError, ValueError):
            return None

    def take_lock(self) -> int | None:
        """Return the open file that holds the lock, or None if another process has it."""
        from passive_lsp.system.exclusive import try_lock

        if try_lock(lock := os.open(self.lock_path, os.O_RDWR | os.O_CREAT, 0o600)):
            return lock
        os.close(lock)
        return None
