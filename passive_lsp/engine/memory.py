"""One conversation's state, as the checkers see it."""

from collections.abc import Collection

from attrs import define, field

from passive_lsp.core.attachment import AttachmentBuilder
from passive_lsp.core.baseline import Baseline
from passive_lsp.core.edits import Change, Edits
from passive_lsp.core.news import News
from passive_lsp.files.tree import Scan


@define(eq=False)
class Memory:
    builder: AttachmentBuilder
    edits: Edits
    claims: set[str] = field(factory=set)
    """Paths that this conversation says it has just edited."""
    awaited: set[str] = field(factory=set)
    """Edited files whose check has not been seen to end."""
    unreadable: dict[str, str] = field(factory=dict)
    has_new_edit: bool = False

    @property
    def news(self) -> News:
        return self.builder.news

    @property
    def baseline(self) -> Baseline | None:
        return self.builder.news.baseline

    def take(self, scan: Scan, foreign: Collection[str]) -> set[str]:
        """Record a scan, in which the *foreign* paths are somebody else's work. Returns all such paths."""
        for change in scan.changes.values():
            self.edits.record(change)
        adopted: list[Change] = []
        for move in scan.moves:
            if move.is_commit:
                self.edits.note_commit(move.change)
            elif move.change.path not in foreign:
                adopted.append(move.change)
                self.edits.adopt(move.change, scan.changes[move.change.path].after)
        for path in scan.changes.keys() & foreign:
            adopted.append(scan.changes[path])
            self.edits.adopt(scan.changes[path], scan.changes[path].after)
        others = {change.path for change in adopted}
        for path in scan.changes.keys() | scan.unreadable.keys():
            self.unreadable.pop(path, None)
            if path not in others or path in self.edits:
                self.builder.edited(path)
                self.awaited.add(path)
        self.unreadable |= scan.unreadable
        self.has_new_edit |= bool(scan.changes)
        return others

    def renew_baseline(self, servers: Collection[str], adopted: Collection[str] = ()) -> None:
        if self.baseline and servers:
            self.baseline.renew(servers, keep=self.edits.changes.keys() - adopted)
