"""Decides when the model hears of the person's open files and unsaved changes."""

from collections.abc import Collection, Iterable, Sequence

from attrs import define, field, frozen

from passive_lsp.core.editor.state import ActiveFile
from passive_lsp.core.render import some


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

    def note_saved(self, paths: Iterable[str]) -> None:
        """Changes that are unsaved after this are other ones."""
        for path in paths:
            self.unsaved.pop(path, None)

    def due_open_files(self, view: EditorView) -> list[str]:
        places = view.places()
        return places if some(places) != self.open_files else []

    def due_unsaved(self) -> list[str]:
        return sorted(path for path, told in self.unsaved.items() if not told)

    def note_told(self, open_files: Sequence[str], unsaved: Iterable[str]) -> None:
        self.open_files = some(open_files) or self.open_files
        self.unsaved |= dict.fromkeys(unsaved, True)

    def forget(self) -> None:
        self.open_files, self.unsaved = "", dict.fromkeys(self.unsaved, False)
