"""Starts git. Invariant: git runs no program that a repository's own files name.

An unpacked archive brings its own `.git/config`, so no setting of a repository is trusted.
"""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from passive_lsp.system.paths import find_program

_TIMEOUT = 60
NO_WINDOW = 0
if sys.platform == "win32":  # Started by a process without a console, git would open a window each time.
    NO_WINDOW = subprocess.CREATE_NO_WINDOW
# These variables are removed. Git sets the first three inside its own hooks, where they would point every command at
# one repository. The last would make `git config` list other settings than the other commands use.
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_CONFIG")
_SETTINGS = (
    "core.fsmonitor=",  # Old git would take `false` for the name of a program.
    f"core.hooksPath={os.devnull}",
    "log.showSignature=false",
    "safe.bareRepository=explicit",
)
_VARIABLES = {
    "GIT_NO_LAZY_FETCH": "1",
    # Old git ignores GIT_NO_LAZY_FETCH, so no real transport is allowed either. A repository could define the allowed
    # name as an alias, even an empty name, but the name of an alias cannot hold an underscore.
    "GIT_ALLOW_PROTOCOL": "no_transport",
    "GIT_FLUSH": "0",  # We read the whole output at once, so a flush after each line would only cost time.
}
_FILTER_OFF = {"clean": "", "smudge": "", "process": "", "required": "false"}


class GitError(Exception):
    """Git is missing, failed or timed out, or cannot be run safely in this folder."""


def run(folder: Path, *arguments: str, stdin: bytes = b"", none_is_an_answer: bool = False) -> bytes:
    """Run a git command. It must not read the content of the work tree or show a patch, as those can run programs."""
    return _run(folder, arguments, {}, stdin=stdin, none_is_an_answer=none_is_an_answer)


def run_without_filters(folder: Path, *arguments: str) -> bytes:
    """Run git with all filters off. That includes the user's, since git-lfs runs programs that a repository names."""
    keys = (key.removeprefix("filter.") for key in _settings(folder, {}) if key.startswith("filter."))
    drivers = {key.rpartition(".")[0] for key in keys if "." in key}
    off = {f"filter.{driver}.{name}": value for driver in drivers for name, value in _FILTER_OFF.items()}
    # Every git accepts `-c`, but that ends the key at the first equals sign. Keys that hold one are passed as
    # environment variables, which need git 2.31.
    options = [word for key, value in off.items() if "=" not in key for word in ("-c", f"{key}={value}")]
    odd = {key: value for key, value in off.items() if "=" in key}
    variables = _as_variables(odd) if odd else {}
    if odd and not odd.items() <= _settings(folder, variables).items():
        raise GitError("a filter in git's settings cannot be turned off")
    return _run(folder, (*options, *arguments), variables)


def _settings(folder: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """Return the effective value of each key, from every scope and included file."""
    entries = os.fsdecode(_run(folder, ("config", "--list", "--includes", "-z"), variables)).split("\0")[:-1]
    return dict(entry.partition("\n")[::2] for entry in entries)


def _as_variables(settings: Mapping[str, str]) -> dict[str, str]:
    """Encode *settings* as GIT_CONFIG_* variables, numbered after those that the user has set."""
    try:
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    except ValueError:
        raise GitError("GIT_CONFIG_COUNT is not a number") from None
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def _is_in_git_directory(folder: Path) -> bool:
    """Whether git, searching upwards, would take a plain folder for the repository. A clone can bring such a folder.

    Git before 2.38 ignores `safe.bareRepository`.
    """
    real = Path(os.path.realpath(folder))
    for step in (real, *real.parents):
        if os.path.lexists(step / ".git"):
            return False
        if os.path.lexists(step / "HEAD") and any(os.path.lexists(step / name) for name in ("objects", "commondir")):
            return True
    return False


def _run(
    folder: Path,
    arguments: Sequence[str],
    variables: Mapping[str, str],
    *,
    stdin: bytes = b"",
    none_is_an_answer: bool = False,
) -> bytes:
    if (git := find_program("git", outside=folder)) is None:
        raise GitError("git is not installed")
    if _is_in_git_directory(folder):
        raise GitError(f"{folder} is in a folder that is laid out as a git directory")
    inherited = {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS}
    try:
        return subprocess.run(
            [git, "--no-optional-locks", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments],
            cwd=folder,
            env={**inherited, **_VARIABLES, **variables},
            input=stdin,
            capture_output=True,
            timeout=_TIMEOUT,
            check=True,
            creationflags=NO_WINDOW,
        ).stdout
    except (OSError, subprocess.SubprocessError) as error:
        if none_is_an_answer and isinstance(error, subprocess.CalledProcessError) and error.returncode == 1:
            return b""
        raise GitError(str(error)) from error
