"""Which file events a server has asked for."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from attrs import frozen
from wcmatch import glob

from passive_lsp.files.scan_result import FileEvent
from passive_lsp.lsp.convert import path_of

_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB
_ALL_KINDS = 7
_MOST_STARS = 4
_ONE_ITEM_BRACE = re.compile(r"\{([^{},]*)\}")  # wcmatch takes these literally


@frozen
class Watcher:
    """One file watcher that a server registered: a glob under a base folder, and a bit mask of event kinds."""

    base: Path
    pattern: "glob.WcMatcher[str] | None"
    is_absolute: bool
    kinds: int

    def wants(self, file: Path, event: FileEvent) -> bool:
        if not (self.kinds & 1 << (event - 1) and file.is_relative_to(self.base)):
            return False
        name = file if self.is_absolute else file.relative_to(self.base)
        return self.pattern is None or self.pattern.match(name.as_posix())


def read_watchers(options: Any, root: Path) -> Iterator[Watcher]:
    for watcher in options["watchers"]:
        pattern = watcher["globPattern"]
        base: Path | None = (
            Path(root.anchor) if str(pattern).startswith("**") or PurePath(str(pattern)).anchor else root
        )
        if isinstance(pattern, dict):
            uri = pattern["baseUri"]
            base, pattern = path_of(uri["uri"] if isinstance(uri, dict) else uri), pattern["pattern"]
        if base:
            pattern = pattern.replace(os.sep, "/")  # On Windows, servers put a native path before the glob.
            kinds = _ALL_KINDS if watcher.get("kind") is None else int(watcher["kind"])
            yield Watcher(base, _compile(pattern), PurePath(pattern).is_absolute(), kinds)


def _compile(pattern: str) -> "glob.WcMatcher[str] | None":
    """Compile a glob. Return None, which matches every file, if it could take too long to expand or to match."""
    if max(part.count("*") for part in pattern.split("/")) > _MOST_STARS or pattern.count("**") > _MOST_STARS:
        return None
    try:
        return glob.compile(_ONE_ITEM_BRACE.sub(r"\1", pattern), flags=_FLAGS)
    except Exception:  # wcmatch's exception for too many expansions is private.
        return None
