"""What makes an entry a declared check: its scope, when it runs, and what it means for the servers beside it."""

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import field, frozen
from wcmatch import glob

if TYPE_CHECKING:
    from passive_lsp.catalog.server import ServerConfig

SCOPE = "${scope}"
"""In a command, all the files that its scope admits."""
GLOB = "${glob}"
"""Before a word of a command that a shell would expand."""
_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.EXTGLOB


@frozen(slots=False, kw_only=True)
class FileScope:
    """The files that a check is given. All paths count from the workspace."""

    folder: str = ""
    """The folder that it runs in, with a slash. It is empty for the workspace."""
    globs: tuple[str, ...] = ()
    """Files and folders. If there are none, the whole folder is meant."""
    patterns: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    """A file's path must match all of the first regular expressions, and none of the second."""
    suffixes: tuple[str, ...] = ()

    def admits(self, path: str, script_suffix: Callable[[str], str] | None = None) -> bool:
        return (
            path.startswith(self.folder)
            and (not self.globs or self._is_named(path))
            and (not self.suffixes or (path + (script_suffix(path) if script_suffix else "")).endswith(self.suffixes))
            and all(re.search(pattern, path) for pattern in self.patterns)
            and not any(re.search(pattern, path) for pattern in self.excluded)
        )

    @cached_property
    def _is_named(self) -> Callable[[str], bool]:
        return glob.compile([one + below for one in self.globs for below in ("", "/**")], flags=_FLAGS, limit=0).match


@frozen(kw_only=True)
class Declaration:
    """`KnownTool` explains the fields that have the names of its own."""

    text: str = field(eq=False)
    """The command as the project wrote it."""
    place: str = field(eq=False)
    pin: str = field(default="", eq=False)
    number: int = 1
    """Tells it from the other checks by the same tool in its folder."""
    scope: FileScope = FileScope()
    at_stop: bool = True
    may_fail: bool = False
    """CI passes whatever it finds."""
    is_implied: bool = False
    """Only the tool's settings declare it, so nothing is said if the tool is missing."""
    is_stop_check: bool = False
    """It is one of `stop_checks`. It may read or write anything, and only its exit code is sure to mean something."""
    targets: tuple[str, ...] = ()
    """What stands in place of `${files}` when the whole check is run."""
    heeds_excludes: bool = False
    is_formatter: bool = False
    layout: str = ""
    lacks_download: str = ""
    unplaced: str = ""
    stops_at: str = ""
    mend: tuple[str, ...] = ()
    formatted: tuple[str, ...] = ()
    asks_for: str = ""
    decides_for: tuple[str, ...] = ()
    replaces: str = ""
    builds: tuple["ServerConfig", ...] = ()
    """The commands whose output it reads. They run first, and it then runs on the same copy of the project."""
    lacks_builds: bool = False
    """It reads the output of a package whose build is not known, so that output may be outdated."""
    emits: bool = False
    """It cannot check without writing its output, so it runs on that copy too."""
    unaffected_by: tuple[str, ...] = ()
    """The folders, with a slash, of the workspace's packages that it does not depend on."""
    program_folders: tuple[Path, ...] = ()


def expanded(pattern: str, root: Path) -> list[str]:
    """The words that a shell makes of a pattern."""
    return sorted(glob.glob(pattern, root_dir=root, flags=glob.BRACE, limit=0)) or [pattern]
