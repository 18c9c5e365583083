"""The modules that a command of the Go toolchain must be given."""

import os
import re
from typing import Any

from attrs import evolve

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.files.content import text_or_none
from passive_lsp.language import Toolchain

_ALL_PACKAGES = "./..."
_USE = re.compile(r"^\s*use\b\s*(?:\(([^)]*)\)|(.*))", re.MULTILINE)


class GoToolchain(Toolchain):
    def configure(self, resolved: ResolvedServer) -> tuple[ResolvedServer, dict[str, Any]]:
        """`./...` ends at the border of a module, so each module of a `go.work` gets a pattern of its own."""
        text = re.sub("//.*", "", text_or_none(resolved.root / "go.work") or "")
        lines = (line for block, single in _USE.findall(text) for line in (block or single).splitlines())
        folders = [name for line in lines if (name := line.strip().strip('"`'))]
        patterns = [os.path.join(os.curdir, name, "...") for name in folders]  # noqa: PTH118 - a Path would drop "./"
        words = (patterns if patterns and word == _ALL_PACKAGES else [word] for word in resolved.server.command)
        return evolve(resolved, server=evolve(resolved.server, command=tuple(w for part in words for w in part))), {}
