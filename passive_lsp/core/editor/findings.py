"""What one conversation hears of the editor: the findings that are news, and the open files and unsaved changes.

An editor cannot be asked about the past, and never says that it has finished. So what it says of a file is taken for
old, from when the file is first heard of until the conversation's next edit.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from attrs import define, evolve, field, frozen
from cachetools import LRUCache

from passive_lsp.core.authors.attribution import Attribution, StepView
from passive_lsp.core.baseline import Baseline
from passive_lsp.core.changed_symbols import WORD
from passive_lsp.core.diagnostic import Author, Diagnostic, DiagnosticKind, FileDiagnostics
from passive_lsp.core.editor.state import ActiveFile
from passive_lsp.core.novelty import Novelty
from passive_lsp.core.registry import Registry, ResultKey
from passive_lsp.core.render import some

EDITOR = "@editor"
"""The editors' name in the registry. No checker's key looks like it."""
MOST_UNREAD = 1000  # files


@define
class EditorFindings:
    """Owns what one conversation needs beside its `Baseline` to judge the editor's findings."""

    _registry: Registry
    _first_heard: dict[str, int] = field(factory=dict, init=False)
    """The number of the last step before each file's first result."""
    _unread: LRUCache[str, bool] = field(factory=lambda: LRUCache(MOST_UNREAD), init=False)
    """The files that changed while nothing read their text, and whether they are new."""
    _own_lines: dict[str, tuple[str | None, set[int]]] = field(factory=dict, init=False)
    """For a text that the editor has findings in, the lines on which our checkers have or had one."""

    def remember_unread_changes(self, is_created: Mapping[str, bool]) -> None:
        for path, is_new in is_created.items():
            self._unread.setdefault(path, is_new)

    def forget_unsaved(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._unread.pop(path, None)

    def forget_file(self, path: str) -> None:
        self._first_heard.pop(path, None)
        self._own_lines.pop(path, None)

    def new_problems(
        self, path: str, report: FileDiagnostics, baseline: Baseline, attribution: Attribution
    ) -> Sequence[Diagnostic]:
        key, edits = ResultKey(EDITOR, path), baseline.edits
        first_heard = self._first_heard.setdefault(path, 0 if key in baseline.reports else attribution.seen)
        is_untouched = path not in edits and path not in self._unread
        if is_untouched and not (edits.changes and _has_edited_since(attribution, first_heard, path)):
            baseline.learn_anew(key, report)
        new = Novelty(baseline).new_problems(key, report, self._registry)
        if self._unread.get(path):
            return new
        former = edits.renamed_from(path) or path
        old = baseline.of(ResultKey(EDITOR, former))
        knows_lines = former == path and path not in self._unread
        sources = {d.source for d in old.diagnostics} if old else set()

        def is_surely_new(d: Diagnostic) -> bool:
            """An extension that had found nothing may not have looked yet, as many pass over hidden tabs."""
            if (knows_lines and edits.wrote(path, d.text_line)) or d.source in sources:
                return True
            return old is not None and _names_own_change(attribution, f"{report.code_near(d)} {d.message}")

        return [d if is_surely_new(d) else evolve(d, maybe_old=True) for d in new]

    def remember_own_lines(self, path: str, text: str | None) -> set[int]:
        """Returns the lines of *text* for which our checkers speak.

        A line stays among them once it is fixed from another file, since the editor hears of that later than we do.
        """
        known_text, lines = self._own_lines.get(path, (text, set()))
        lines = lines if known_text == text else set()
        for key in self._registry.keys_of(path):
            own = self._registry.latest(key)
            if key.server != EDITOR and own and own.text in (None, text):
                lines.update(d.text_line for d in own.diagnostics)
                if any(d.kind is DiagnosticKind.SYNTAX for d in own.diagnostics):
                    lines.update(range(1, len(own.lines) + 1))
        self._own_lines[path] = text, lines
        return lines


def _has_edited_since(attribution: Attribution, number: int, path: str) -> bool:
    """Whether the conversation has made a change after that step, and after everybody else's to this file."""
    for step, view in reversed(attribution.views.items()):
        if step.number > number and (_is_own(view) or step.change.path == path):
            return _is_own(view)
    return False


def _names_own_change(attribution: Attribution, text: str) -> bool:
    words = set(WORD.findall(text))
    return any(_is_own(view) and words & step.redefined_names for step, view in attribution.views.items())


def _is_own(view: StepView) -> bool:
    return view.author is not Author.OTHER and not view.is_brought


@frozen
class EditorView:
    """What the editors show now, by paths from the root."""

    open: Collection[str] = ()
    active: ActiveFile | None = None
    dirty: Collection[str] = ()

    def places(self) -> list[str]:
        """The active file comes first. The rest are sorted, so that moving a tab changes nothing."""
        if self.active is None:
            return sorted(self.open)
        lines = "-".join(map(str, dict.fromkeys(self.active.lines or ())))
        place = f"{self.active.path}:{lines}" if lines else self.active.path
        return [f"{place} (active)", *sorted(path for path in self.open if path != self.active.path)]


@define
class EditorRemarks:
    """Owns what one conversation has been told about the editor."""

    open_files: str = ""
    """The open files as they were last told."""
    unsaved: dict[str, bool] = field(factory=dict)
    """The files that the agent edited while they had unsaved changes, and whether that was told."""

    def follow(self, view: EditorView, just_edited: Iterable[str]) -> None:
        """Whatever the editor no longer shows is news again when it comes back."""
        self.unsaved = {path: told for path, told in self.unsaved.items() if path in view.dirty}
        self.unsaved = {path: False for path in just_edited if path in view.dirty} | self.unsaved
        if not (view.open or view.active):
            self.open_files = ""

    def forget_unsaved(self, paths: Iterable[str]) -> None:
        """Changes that are unsaved after this are other ones."""
        for path in paths:
            self.unsaved.pop(path, None)

    def due_open_files(self, view: EditorView) -> list[str]:
        places = view.places()
        return places if some(places) != self.open_files else []

    def due_unsaved(self) -> list[str]:
        return sorted(path for path, told in self.unsaved.items() if not told)

    def mark_told(self, open_files: Sequence[str], unsaved: Iterable[str]) -> None:
        self.open_files = some(open_files) or self.open_files
        self.unsaved |= dict.fromkeys(unsaved, True)

    def forget(self) -> None:
        self.open_files, self.unsaved = "", dict.fromkeys(self.unsaved, False)
