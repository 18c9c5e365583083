"""Judges problems that are still there when as much as possible of the conversation is undone.

Where everything could be undone, they are old. This module is about the rest.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from attrs import evolve, frozen

from passive_lsp.core.changed_symbols import WORD, changed_definitions, changed_names, mentions
from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics
from passive_lsp.core.edits import Change


@frozen
class PartialBaseline:
    """The changes that the server could not be made to forget."""

    changes: dict[str, Change]
    names: dict[str, set[str]]
    deleted_modules: set[str]
    deleted_definitions: set[str]
    config_changed: bool

    @classmethod
    def despite(cls, changes: Iterable[Change], *, config_changed: bool, spreading: bool = True) -> "PartialBaseline":
        """Without *spreading*, a change can show in no file but its own."""
        by_path = {change.path: change for change in changes}
        far_reaching = by_path.values() if spreading else ()
        deleted = [change for change in far_reaching if change.after is None]
        return cls(
            changes=by_path,
            names={change.path: changed_names(change) for change in far_reaching if change.after is not None},
            deleted_modules=set().union(*map(changed_names, deleted)),
            deleted_definitions=set().union(*map(changed_definitions, deleted)),
            config_changed=config_changed,
        )

    @property
    def is_exact(self) -> bool:
        return not self.changes and not self.config_changed

    def old_problems(self, path: str, survivors: FileDiagnostics, *, rewound: bool) -> FileDiagnostics:
        """Drop the survivors that are surely new, and mark those in doubt. *rewound* is about *path* itself."""
        own_change = None if rewound else self.changes.get(path)
        in_reach = self.config_changed or bool(own_change) or self._changed_elsewhere(survivors.text or "", path)
        # A deleted file has no problems now, so what it had under the rewind is plainly its own.
        deleted = set() if rewound and path in self.changes else self.deleted_definitions

        def is_new(diagnostic: Diagnostic) -> bool:
            if own_change and diagnostic.line not in own_change.kept_lines:
                return True
            return mentions(survivors.line_of(diagnostic), self.deleted_modules)

        old = (
            evolve(d, maybe_old=in_reach or self._changed_elsewhere(d.message, path) or mentions(d.message, deleted))
            for d in survivors.diagnostics
            if not is_new(d)
        )
        return FileDiagnostics(tuple(old), survivors.text)

    def is_named_in(self, code: str, *, but: str) -> bool:
        """Whether *code* uses something that changed in another file."""
        return self.config_changed or self._changed_elsewhere(code, but) or mentions(code, self.deleted_definitions)

    def _changed_elsewhere(self, text: str, path: str) -> bool:
        files, own = self._files_by_name, self.names.get(path, set())
        return bool(files) and any(files[word] > (word in own) for word in WORD.findall(text))

    @cached_property
    def _files_by_name(self) -> Counter[str]:
        return Counter(name for names in self.names.values() for name in names)


def without_echoes(rewound: FileDiagnostics, current: FileDiagnostics) -> FileDiagnostics:
    """Some servers lint the saved file whatever text they are shown. What they say of other code is not old."""
    echoes = set(current.diagnostics)
    own = (d for d in rewound.diagnostics if d not in echoes or _marked(d, rewound) == _marked(d, current))
    return FileDiagnostics(tuple(own), rewound.text)


def _marked(diagnostic: Diagnostic, report: FileDiagnostics) -> str:
    within_line = diagnostic.end_line == diagnostic.line and diagnostic.end_column > diagnostic.column
    return report.line_of(diagnostic)[diagnostic.column - 1 : diagnostic.end_column - 1 if within_line else None]
