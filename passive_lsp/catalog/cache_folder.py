"""The folder that `${cache}` stands for in a server's entry: a place for build output, outside the project."""

import os
import shutil
import threading
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from platformdirs import user_cache_path

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.system.state_dir import make_private

_OWNER = "workspace"


def cache_folder(resolved: ResolvedServer) -> Path:
    """Return the folder of this server at this root, and start to remove those of workspaces that are gone."""
    if resolved.cache:
        return resolved.cache
    builds = user_cache_path("passive-lsp") / "builds"
    folder = builds / _digest(resolved.workspace)
    with suppress(OSError):  # The server says so itself if it cannot write there.
        make_private(folder)
        (folder / _OWNER).write_bytes(os.fsencode(resolved.workspace))
    threading.Thread(target=_remove_abandoned, args=[builds], name="passive-lsp-cache", daemon=True).start()
    return folder / _digest(resolved.key)


def scratch_folder(cache: Path) -> TemporaryDirectory[str]:
    """Make an empty folder for one run of a server, and remove those that a killed process of ours has left."""
    make_private(cache)
    for folder in cache.glob("run-*-*"):
        if (owner := folder.name.split("-")[1]).isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(folder, ignore_errors=True)
    return TemporaryDirectory(prefix=f"run-{os.getpid()}-", dir=cache, ignore_cleanup_errors=True)


def _remove_abandoned(builds: Path) -> None:
    for owner in builds.glob(f"*/{_OWNER}"):
        with suppress(OSError):
            if (workspace := owner.read_bytes()) and not Path(os.fsdecode(workspace)).exists():
                # The owner's name goes last, so that a removal that is cut short is taken up again.
                for child in owner.parent.iterdir():
                    if child != owner:
                        shutil.rmtree(child)
                shutil.rmtree(owner.parent)


def _digest(name: str | Path) -> str:
    return sha256(os.fsencode(name)).hexdigest()[:16]
