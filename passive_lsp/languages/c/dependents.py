"""The files that a change may affect in C and C++, where only an `#include` joins two files."""

import re
from collections.abc import Collection, Sequence

from passive_lsp.core.changed_symbols import WORD
from passive_lsp.core.edits import Change
from passive_lsp.dependents import Dependents
from passive_lsp.files.content import text_or_none
from passive_lsp.languages.c.includes import is_header


class CDependents(Dependents):
    """A file's importers are the files that include it."""

    def importers(self, paths: Collection[str]) -> list[str]:
        found: dict[str, None] = {}
        waiting = list(paths)
        while waiting:  # An `#include` gives the whole name, which tells `hash.h` from `hash.c`.
            name = waiting.pop().rpartition("/")[2]
            named = re.compile(rf'["</\\]{re.escape(name)}[">]')
            others = (
                path for path in self.words.naming([max(WORD.findall(name), key=len, default="")]) if path not in found
            )
            includers = [path for path in others if named.search(text_or_none(self._root / path) or "")]
            found |= dict.fromkeys(includers)
            waiting += includers
        return list(found)

    def needs_import(self, change: Change) -> bool:
        return True

    def select(self, naming: list[str], changes: Sequence[Change], spreading: Sequence[Change]) -> list[str]:
        changed = [change.path for change in spreading]
        if not all(self._server.language_of(path) and not is_header(path) for path in changed):
            return naming
        # A source file is compiled apart from the others. Only a header can rely on what it defines.
        includers = set(self.importers(changed))
        return [path for path in naming if is_header(path) or path in includers]
