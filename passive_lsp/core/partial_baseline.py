"""Decides whether a problem is old when a rewind could undo only some of the conversation's changes.

A problem that remains after a complete rewind is old. After a partial one, the remaining changes may be its cause.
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
    """The changes that a rewind could not undo, and the names through which they can affect other files."""

    changes: dict[str, Change]
    names: dict[str, set[str]]
    deleted_modules: set[str]
    deleted_definitions: set[str]
    config_changed: bool
    structure_changed: bool
    """A file was deleted, or a new one shadows a module. That can show in files that name neither."""

    @classmethod
    def despite(
        cls, changes: Iterable[Change], *, config_changed: bool, spreading: bool = True, shadowing: bool = False
    ) -> "PartialBaseline":
        """Build it from the *changes* that remain. Without *spreading*, a change affects only its own file."""
        by_path = {change.path: change for change in changes}
        far_reaching = by_path.values() if spreading else ()
        deleted = [change for change in far_reaching if change.after is None]
        return cls(
            changes=by_path,
            names={change.path: changed_names(change) for change in far_reaching if change.after is not None},
            deleted_modules=set().union(*map(changed_names, deleted)),
            deleted_definitions=set().union(*map(changed_definitions, deleted)),
            config_changed=config_changed,
            structure_changed=bool(deleted) or shadowing,
        )

    @property
    def is_exact(self) -> bool:
        return not self.changes and not self.config_changed

    def old_problems(self, path: str, survivors: FileDiagnostics, *, rewound: bool) -> FileDiagnostics:
        """Filter the problems that remained after the rewind: drop the surely new, and mark the uncertain `maybe_old`.

        *rewound* says whether *path* itself was shown to the server with its old text.
        """
        own_change = None if rewound else self.changes.get(path)
        shows_anywhere = self.config_changed or self.structure_changed
        in_reach = shows_anywhere or bool(own_change) or self._changed_elsewhere(survivors.text or "", path)

        def is_new(diagnostic: Diagnostic) -> bool:
            if own_change and diagnostic.text_line not in own_change.kept_lines:
                return True
            return mentions(survivors.code_near(diagnostic), self.deleted_modules)

        old = (
            evolve(d, maybe_old=in_reach or self._changed_elsewhere(d.message, path))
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
    """Drop the diagnostics of a rewind that really describe the current text.

    Some servers lint the saved file whatever text they are sent. Such a diagnostic appears in both results but covers
    different code in the two texts, so it must not count as old.
    """
    echoes = set(current.diagnostics)
    own = (d for d in rewound.diagnostics if d not in echoes or _covered_code(d, rewound) == _covered_code(d, current))
    return FileDiagnostics(tuple(own), rewound.text)


def _covered_code(diagnostic: Diagnostic, report: FileDiagnostics) -> str:
    within_line = diagnostic.end_line == diagnostic.line and diagnostic.end_column > diagnostic.column
    return report.line_of(diagnostic)[diagnostic.column - 1 : diagnostic.end_column - 1 if within_line else None]
