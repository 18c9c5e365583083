"""Judges problems that are still there when as much as possible of the conversation is undone.

Where everything could be undone, they are old. This module is about the rest.
"""

from collections.abc import Iterable

from attrs import evolve, frozen

from passive_lsp.core.diagnostic import Diagnostic, Report
from passive_lsp.core.edits import Change
from passive_lsp.core.names import changed_definitions, changed_names, mentions


@frozen
class Hindsight:
    """The changes that the server could not be made to forget."""

    changes: dict[str, Change]
    names: dict[str, set[str]]
    deleted_modules: set[str]
    deleted_definitions: set[str]
    config_changed: bool

    @classmethod
    def despite(cls, changes: Iterable[Change], *, config_changed: bool) -> "Hindsight":
        by_path = {change.path: change for change in changes}
        deleted = [change for change in by_path.values() if change.after is None]
        return cls(
            changes=by_path,
            names={path: changed_names(change) for path, change in by_path.items() if change.after is not None},
            deleted_modules=set().union(*map(changed_names, deleted)),
            deleted_definitions=set().union(*map(changed_definitions, deleted)),
            config_changed=config_changed,
        )

    @property
    def is_exact(self) -> bool:
        return not self.changes and not self.config_changed

    def old_problems(self, path: str, survivors: Report, *, rewound: bool) -> Report:
        """Drop the survivors that are surely new, and mark those in doubt. *rewound* is about *path* itself."""
        own_change = None if rewound else self.changes.get(path)
        others = self._names_beyond(path)
        in_reach = self.config_changed or bool(own_change) or mentions(survivors.text or "", others)
        # A deleted file has no problems now, so what it had under the rewind is plainly its own.
        suspects = others | (set() if rewound and path in self.changes else self.deleted_definitions)

        def is_new(diagnostic: Diagnostic) -> bool:
            if own_change and diagnostic.line not in own_change.kept_lines:
                return True
            return mentions(survivors.line_of(diagnostic), self.deleted_modules)

        old = (
            evolve(d, maybe_old=in_reach or mentions(d.message, suspects))
            for d in survivors.diagnostics
            if not is_new(d)
        )
        return Report(tuple(old), survivors.text)

    def is_named_in(self, code: str, *, but: str) -> bool:
        """Whether *code* uses something that changed in another file."""
        return self.config_changed or mentions(code, self._names_beyond(but) | self.deleted_definitions)

    def _names_beyond(self, path: str) -> set[str]:
        return set().union(*(names for other, names in self.names.items() if other != path))


def without_echoes(rewound: Report, current: Report) -> Report:
    """Some servers lint the saved file whatever text they are shown. What they say of other code is not old."""
    echoes = set(current.diagnostics)
    own = (d for d in rewound.diagnostics if d not in echoes or _marked(d, rewound) == _marked(d, current))
    return Report(tuple(own), rewound.text)


def _marked(diagnostic: Diagnostic, report: Report) -> str:
    within_line = diagnostic.end_line == diagnostic.line and diagnostic.end_column > diagnostic.column
    return report.line_of(diagnostic)[diagnostic.column - 1 : diagnostic.end_column - 1 if within_line else None]
