"""One conversation's state, as the checkers see it."""

from collections.abc import Collection

from attrs import define, field

from passive_lsp.core.attachment import AttachmentBuilder
from passive_lsp.core.baseline import Baseline
from passive_lsp.core.edits import Change, Edits
from passive_lsp.core.tracker import ProblemTracker
from passive_lsp.files.scanner import ScanResult


@define(eq=False)
class ConversationState:
    builder: AttachmentBuilder
    edits: Edits
    name: str = ""
    parent: str | None = None
    """The name of the conversation that delegated to this one, and answers for its edits."""
    recent: Edits = field(factory=Edits)
    """The changes since its last turn, which may yet prove to be somebody else's."""
    claims: set[str] = field(factory=set)
    """Paths that it says it has just edited."""
    awaited: set[str] = field(factory=set)
    """Edited files whose check has not been seen to end."""
    unreadable: dict[str, str] = field(factory=dict)
    failures_told: set[tuple[str, str]] = field(factory=set)
    """Each a path and a reason. The path is empty where the reason is a server's, whatever the file."""
    has_new_edit: bool = False

    @property
    def tracker(self) -> ProblemTracker:
        return self.builder.tracker

    @property
    def baseline(self) -> Baseline | None:
        return self.builder.tracker.baseline

    def take(self, scan: ScanResult) -> list[Change]:
        """Record a scan. Returns the changes in it that git brought."""
        for change in scan.changes.values():
            self.edits.record(change)
        brought: dict[str, Change] = {}
        for move in scan.moves:
            if move.is_commit:
                self.edits.note_commit(move.change)
            else:
                brought[move.change.path] = change = scan.changes[move.change.path]
                self.edits.adopt(move.change, change.after)
        for path in scan.changes.keys() | scan.unreadable.keys():
            self.unreadable.pop(path, None)
            if path not in brought or path in self.edits:
                self.builder.edited(path)
                self.awaited.add(path)
            if path in scan.changes and (path not in brought or path in self.edits or path in self.recent):
                self.recent.record(scan.changes[path])
        self.unreadable |= scan.unreadable
        self.has_new_edit |= bool(scan.changes)
        return list(brought.values())

    def disown(self, paths: Collection[str]) -> list[Change]:
        """Count the recent changes of these files as somebody else's, and return them."""
        foreign = [self.recent.changes.pop(path) for path in list(paths) if path in self.recent]
        for change in foreign:
            self.edits.adopt(change, change.after)
            if change.path not in self.edits:
                self.awaited.discard(change.path)
        return foreign

    def renew_baseline(self, servers: Collection[str], adopted: Collection[str] = ()) -> None:
        if self.baseline and servers:
            self.baseline.renew(servers, keep=self.edits.changes.keys() - adopted)
            self.tracker.reconsider()
