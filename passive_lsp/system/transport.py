"""How a workspace's daemon is started and reached on Unix: a socket, and a lock that only one daemon can hold.

Every hook loads this module, so whatever a hook does not need is imported where it is used.
"""

import os
import stat
import sys

try:  # hashlib exports the same function, but it also loads OpenSSL, which is slow.
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b

try:  # The public `socket` module would spend a third of a hook's time on building enums.
    from _socket import AF_UNIX, socket
except ImportError:
    from socket import AF_UNIX, socket  # type: ignore[assignment]

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket as sockets
    from collections.abc import Callable

Connection = socket
DAEMON_MODULE = "passive_lsp.daemon"


class Transport:
    """The socket and the lock of one workspace. Every version must use the same paths, to find the others' daemons."""

    def __init__(self, root: str) -> None:
        self.root = root
        # A socket's path is limited to about 100 bytes, so the root is hashed.
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        name = blake2b(os.fsencode(f"{root}\0{os.path.normpath(state)}"), digest_size=12).hexdigest()
        stem = f"{runtime_folder()}/{name}"
        self.socket_path, self.lock_path = f"{stem}.sock", f"{stem}.lock"

    def connect(self) -> Connection:
        """Never waits. Raises BlockingIOError if the daemon's queue of connections is full."""
        connection = socket(AF_UNIX)
        try:
            connection.setblocking(False)
            connection.connect(self.socket_path)
        except OSError:
            connection.close()
            raise
        return connection

    def start_daemon(self, timeout: float) -> str:
        """Run the daemon's command until it has detached. Return its last line of error output, if it failed."""
        import subprocess

        # The daemon must inherit no stream, because a host waits until every holder of a hook's pipes closes them.
        done = subprocess.run(
            [sys.executable, "-P", "-m", DAEMON_MODULE, self.root],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd="/",
            start_new_session=True,
            timeout=timeout,
        )
        return done.stderr.decode(errors="replace").strip().rpartition("\n")[2] if done.returncode else ""

    def become_daemon(self) -> "sockets.socket | None":
        """Take the lock for good, listen and detach. Return None if another process has the lock.

        The calling process exits, and its child returns.
        """
        import socket as sockets
        from contextlib import suppress

        if (lock := self._take_lock()) is None:
            return None
        os.ftruncate(lock, 0)
        self.stop_listening()
        listener = sockets.socket(AF_UNIX)
        listener.bind(self.socket_path)
        listener.listen(128)
        if os.fork():  # Some hosts kill a hook together with all its descendants.
            os._exit(0)
        with suppress(OSError):  # The disk may be full.
            os.pwrite(lock, str(os.getpid()).encode(), 0)
        with open(os.devnull, "wb") as null:
            os.dup2(null.fileno(), sys.stderr.fileno())
        return listener

    def is_listening(self) -> bool:
        try:
            self.connect().close()
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return True

    def has_socket(self) -> bool:
        return os.path.exists(self.socket_path)

    def stop_listening(self) -> None:
        try:
            os.unlink(self.socket_path)
        except FileNotFoundError:
            pass

    def is_locked(self) -> bool:
        if (lock := self._take_lock()) is not None:
            os.close(lock)
        return lock is None

    def recorded_pid(self) -> int | None:
        """Return the pid that a daemon last wrote in the lock file. Any process may have that pid by now."""
        try:
            with open(self.lock_path, "rb") as lock:
                return int(lock.read(10))
        except (FileNotFoundError, ValueError):
            return None

    def _take_lock(self) -> int | None:
        import fcntl

        lock = os.open(self.lock_path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            return None
        return lock


def runtime_folder() -> str:
    """It is not under TMPDIR or XDG_RUNTIME_DIR, because a host's hooks and a terminal often disagree on those."""
    folder = f"/tmp/passive-lsp-{os.getuid()}"
    os.makedirs(folder, mode=0o700, exist_ok=True)
    status = os.lstat(folder)
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} must be a folder that only you can enter. Remove it, and it is made anew.")
    return folder


def on_termination(callback: "Callable[[], None]") -> None:
    """Have the running event loop call *callback* when this process is asked to end."""
    import asyncio
    import signal

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, callback)


def die_after_cpu(seconds: float) -> None:
    """Have the kernel kill this process once it has used *seconds* more of processor time. Each call starts anew."""
    import signal

    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, seconds)
