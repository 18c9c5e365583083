"""What one scan of the disk found."""

from collections.abc import Container, Mapping
from enum import IntEnum

from attrs import evolve, field, frozen

from passive_lsp.core.edits import Change, without_texts
from passive_lsp.files.git.reflog import HeadChange
from passive_lsp.files.packages import Install


class FileEvent(IntEnum):
    """What happened to a file or folder. The numbers are those of LSP."""

    CREATED = 1
    CHANGED = 2
    DELETED = 3

    @classmethod
    def between(cls, existed: bool, exists: bool) -> "FileEvent":
        return cls.DELETED if not exists else cls.CHANGED if existed else cls.CREATED


@frozen
class ScanResult:
    """The differences between two scans."""

    events: Mapping[str, FileEvent] = field(factory=dict)
    """Every file that changed, whether or not its text is wanted."""
    folders: Mapping[str, FileEvent] = field(factory=dict)
    """The folders that got their first file or lost their last. A server may not look into one until told."""
    changes: Mapping[str, Change] = field(factory=dict)
    """The files whose text is wanted and has changed."""
    unreadable: Mapping[str, str] = field(factory=dict)
    """The files that are not usable as source text, each with the cause."""
    head_changes: list[HeadChange] = field(factory=list)
    unlisted: frozenset[str] = frozenset()
    """The files among `events` that are only inputs: checkers read them, but their own problems are not reported."""
    installs: tuple[Install, ...] = ()

    @classmethod
    def of_installs(cls, installs: tuple[Install, ...]) -> "ScanResult":
        """A package that was replaced or removed is a change without texts to the input that stands for it."""
        paths = [path for install in installs for path in install.modules]
        changes = {path: without_texts(path) for path in paths}
        return cls(
            dict.fromkeys(paths, FileEvent.CHANGED), changes=changes, unlisted=frozenset(paths), installs=installs
        )

    @property
    def has_brought_changes(self) -> bool:
        """Whether git has put other texts in place, as by a checkout or a pull."""
        return any(not one.is_commit for one in self.head_changes)

    def without(self, paths: Container[str]) -> "ScanResult":
        """These files keep their events, but do not count as edited."""
        changes = {path: change for path, change in self.changes.items() if path not in paths}
        head_changes = [
            one for one in self.head_changes if one.is_commit or one.coincides_with or one.change.path in changes
        ]
        return evolve(self, changes=changes, head_changes=head_changes)

    def without_events(self, paths: Container[str]) -> "ScanResult":
        """Nobody hears of these files."""
        events = {path: event for path, event in self.events.items() if path not in paths}
        return evolve(self.without(paths), events=events, unlisted=self.unlisted.intersection(events))

    def then(self, later: "ScanResult") -> "ScanResult":
        """One result that covers this scan and the next."""
        changes = dict(self.changes)
        for path, change in later.changes.items():
            changes[path] = evolve(changes[path], after=change.after) if path in changes else change
        still_unreadable = {path: cause for path, cause in self.unreadable.items() if path not in later.events}
        return ScanResult(
            merge_events(self.events, later.events),
            merge_events(self.folders, later.folders),
            changes,
            {**still_unreadable, **later.unreadable},
            [*self.head_changes, *later.head_changes],
            self.unlisted.difference(later.events) | later.unlisted,
            self.installs + later.installs,
        )


def merge_events(earlier: Mapping[str, FileEvent], later: Mapping[str, FileEvent]) -> dict[str, FileEvent]:
    """A file that was created and then changed is still new to a reader who heard of neither."""
    created = (p for p, event in later.items() if event is FileEvent.CHANGED and earlier.get(p) is FileEvent.CREATED)
    return {**earlier, **later, **dict.fromkeys(created, FileEvent.CREATED)}
