"""The servers that `doctor --fix` installs, each in a folder of its own under the user's data folder.

Invariant: nothing else in passive-lsp downloads anything, and a failed install leaves no program behind.
"""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from passive_lsp.catalog.settings import read_toml
from passive_lsp.system.paths import find_program
from passive_lsp.system.state_dir import shipped

_SECONDS = 900
_PROGRAM_FOLDERS = ("bin", "node_modules/.bin")


class DownloadError(Exception):
    """The message names the cause."""


def packages_of(program: str) -> str:
    """What would be installed, with its versions. It is empty for a program that we do not install."""
    return " ".join(next(iter(_table().get(program, {}).values()), ()))


def folder_of(program: str) -> Path:
    return user_data_path("passive-lsp", appauthor=False) / "servers" / program


def program_folders(program: str) -> Iterator[str]:
    if program in _table():
        yield from (str(folder_of(program) / name) for name in _PROGRAM_FOLDERS)


def install(program: str, announce: Callable[[list[str]], None]) -> None:
    """Try each installer that this machine has. Their output goes to ours, and shows the progress."""
    folder, ways = folder_of(program), _table()[program]
    cause = f"it takes {' or '.join(ways)}, which was not found"
    for installer, packages in ways.items():
        if not (found := find_program(installer)):
            continue
        command = [str(found), *_arguments(installer, folder), *packages]
        announce(command)
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        is_installed = False
        try:
            # It runs outside the project, whose settings could name another registry.
            variables = os.environ | {"GOBIN": str(folder / "bin")}
            subprocess.run(
                command, cwd=folder.parent, env=variables, stdin=subprocess.DEVNULL, timeout=_SECONDS, check=True
            )
            is_installed = True
            return
        except subprocess.CalledProcessError as error:
            cause = f"{installer} ended with {error.returncode}"
        except (subprocess.TimeoutExpired, OSError) as error:
            cause = str(error)
        finally:
            if not is_installed:
                shutil.rmtree(folder, ignore_errors=True)
    raise DownloadError(cause)


def _arguments(installer: str, folder: Path) -> list[str]:
    return {
        "npm": ["install", "--prefix", str(folder), "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact"],
        "go": ["install"],
        "micromamba": ["create", "--yes", "--prefix", str(folder), "--override-channels", "-c", "conda-forge"],
    }[installer]


@cache
def _table() -> dict[str, Any]:
    return read_toml(shipped("config/downloads.toml"))
