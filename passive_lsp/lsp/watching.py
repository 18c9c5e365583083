"""Which file events a server has asked for."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from attrs import frozen
from wcmatch import glob

from passive_lsp.files.tree import Event
from passive_lsp.lsp.wire import path_of

_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB
_ALL_KINDS = 7
_ONE_ITEM_BRACE = re.compile(r"\{([^{},]*)\}")  # wcmatch takes these literally


@frozen
class Watcher:
    base: Path
    pattern: str
    kinds: int

    def wants(self, file: Path, event: Event) -> bool:
        if not (self.kinds & 1 << (event - 1) and file.is_relative_to(self.base)):
            return False
        name = file if self.pattern.startswith("/") else file.relative_to(self.base)
        return glob.globmatch(name.as_posix(), self.pattern, flags=_FLAGS, limit=0)


def read_watchers(options: Any, root: Path) -> Iterator[Watcher]:
    for watcher in options["watchers"]:
        pattern = watcher["globPattern"]
        base: Path | None = Path(root.anchor) if str(pattern).startswith(("/", "**")) else root
        if isinstance(pattern, dict):
            uri = pattern["baseUri"]
            base, pattern = path_of(uri["uri"] if isinstance(uri, dict) else uri), pattern["pattern"]
        if base:
            yield Watcher(base, _ONE_ITEM_BRACE.sub(r"\1", pattern), int(watcher.get("kind") or _ALL_KINDS))
