"""The paths of a workspace's daemon. Every hook loads this module, so it keeps its imports to a minimum."""

import os
import stat

try:  # hashlib exports the same function, but it also loads OpenSSL, which is slow.
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b

MAX_REQUEST_BYTES = 1024 * 1024


def socket_path(root: str) -> str:
    """Return the socket's path. It uses a hash of the root, since a socket path is limited to about 100 bytes.

    It is not under TMPDIR or XDG_RUNTIME_DIR, because a host's hooks and a terminal often disagree on those.
    """
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    name = blake2b(os.fsencode(f"{root}\0{os.path.normpath(state)}"), digest_size=12).hexdigest()
    return f"{_private_folder()}/{name}.sock"


def lock_path(root: str) -> str:
    """Return the path of the lock file. The daemon holds the lock while it runs, and writes its pid there."""
    return socket_path(root).removesuffix(".sock") + ".lock"


def build() -> str:
    """Return an id of the installed code, which changes after an upgrade."""
    marker = os.path.join(os.path.dirname(os.path.dirname(os.path.realpath(__file__))), "__init__.py")
    return f"{marker} {os.stat(marker).st_mtime_ns}"


def _private_folder() -> str:
    folder = f"/tmp/passive-lsp-{os.getuid()}"
    os.makedirs(folder, mode=0o700, exist_ok=True)
    status = os.lstat(folder)
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} must be a folder that only you can enter. Remove it, and it is made anew.")
    return folder
