"""The command, the environment and the folders with which a server process starts.

`${cache}` is a place for build output, outside the project.
"""

import os
import shutil
import threading
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from platformdirs import user_cache_path

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.user_config import private_views
from passive_lsp.log import log
from passive_lsp.system.paths import is_inside, search_folders
from passive_lsp.system.state_dir import make_private, state_folder, write_private

_OWNER = "workspace"


def command_line(resolved: ResolvedServer, run: ExitStack) -> tuple[str, ...]:
    """Return a language server's command with its folders filled in. `${scratch}` lasts until *run* is closed."""
    command = command_with_cache(resolved)
    if not any("${scratch}" in word for word in command):
        return command
    scratch = run.enter_context(scratch_folder(cache_folder(resolved)))
    return tuple(word.replace("${scratch}", scratch) for word in command)


def command_with_cache(resolved: ResolvedServer) -> tuple[str, ...]:
    """Return the command with `${cache}` filled in, and create that folder with the entry's `cache_files`."""
    command, files = resolved.server.command, resolved.server.cache_files
    if not (files or any("${cache}" in word for word in command)):
        return command
    make_private(cache := cache_folder(resolved))
    for name, text in files.items():
        write_private(cache / name, text.encode())
    return tuple(word.replace("${cache}", str(cache)) for word in command)


def working_folder(resolved: ResolvedServer) -> Path:
    """Return where a language server starts. A version manager's shim picks its program by the files that lie there."""
    return Path(resolved.root.anchor) if resolved.untrusted_folder else resolved.root


def prepare_environment(resolved: ResolvedServer) -> dict[str, str]:
    """Return the server's environment variables, and create the folders and files that they name."""
    server = resolved.server
    variables = os.environ | server.env
    if untrusted := resolved.untrusted_folder:
        folders = search_folders(variables.get("PATH", os.defpath))
        variables["PATH"] = os.pathsep.join(folder for folder in folders if not is_inside(folder, untrusted))
    if cached := {name: value for name, value in server.env.items() if "${cache}" in value}:
        folder = str(cache_folder(resolved))
        variables |= {name: value.replace("${cache}", folder) for name, value in cached.items()}
    if data_folder := server.env.get("CLAUDE_PLUGIN_DATA"):
        with suppress(OSError):
            Path(data_folder).mkdir(parents=True, exist_ok=True)
    if server.user_config:
        place = state_folder(resolved.workspace) / "config" / _digest(server.name)
        try:
            variables |= private_views(server.user_config, variables, place)
        except OSError as error:
            log().warning("server.config_not_written", server=resolved.key, cause=str(error))
    return variables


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
