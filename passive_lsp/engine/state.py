"""One conversation's state."""

from collections.abc import Collection, Iterable, Sequence

from attrs import define, field

from passive_lsp.core.baseline import Baseline
from passive_lsp.core.diagnostic import Severity
from passive_lsp.core.drafter import AttachmentDrafter
from passive_lsp.core.edits import Change, Edits
from passive_lsp.core.tracker import ProblemTracker
from passive_lsp.engine.missing_result import Cause, MissingResult
from passive_lsp.files.scan_result import ScanResult

_MOST_UNDONE = 100  # files
_MOST_NAMED = 3  # files


@define(eq=False)
class ConversationState:
    """Owns what one conversation has edited, and which results it is waiting for. Only its methods write it."""

    drafter: AttachmentDrafter
    edits: Edits
    name: str = ""
    parent: str | None = None
    """The name of the conversation that delegated to this one, and is responsible for its edits."""
    recent: Edits = field(factory=Edits)
    """The changes since its last turn, which may yet prove to be somebody else's."""
    awaited: set[str] = field(factory=set)
    """The edited files whose check has not been seen to end."""
    unreadable: dict[str, str] = field(factory=dict)
    """The edited files that are not source text, each with the cause."""
    failures_told: set[tuple[str, str]] = field(factory=set)
    """The `identity` of each `MissingResult` that the model has heard of."""
    has_new_edit: bool = False
    """Whether the next turn should wait for the checkers."""
    adopted: dict[str, Change] = field(factory=dict)
    """Other people's changes, for which the baseline has not been renewed yet."""
    _notes: list[str] = field(factory=list, init=False)
    _brought: set[str] = field(factory=set, init=False)
    """The files that git brought in the last scan that found a change."""
    _claims: set[str] = field(factory=set, init=False)

    @property
    def tracker(self) -> ProblemTracker:
        return self.drafter.tracker

    @property
    def baseline(self) -> Baseline | None:
        return self.drafter.tracker.baseline

    @property
    def notes(self) -> list[str]:
        """Remarks for the model. Each text is told once."""
        if not self._brought:
            return self._notes
        self.tracker.catch_up()
        untold = (problem.diagnostic for problem in self.tracker.current() if problem.told is None)
        broken = {d.path for d in untold if d.severity is Severity.ERROR and d.path in self.edits}
        if not broken:
            return self._notes
        cause = f"Git brought changes to {_some(self._brought)}."
        return [*self._notes, f"{cause} The new errors in {_some(broken)} may come from those."]

    def add_note(self, note: str) -> None:
        self._notes.append(note)

    def claim(self, path: str) -> None:
        """The conversation says that it has just edited this file. The next scan takes the claim."""
        self._claims.add(path)

    @property
    def claims(self) -> frozenset[str]:
        return frozenset(self._claims)

    def note_claims_scanned(self, paths: Iterable[str]) -> None:
        self._claims.difference_update(paths)

    def record(self, scan: ScanResult) -> None:
        """Count a scan's changes as this conversation's edits, except those that git brought."""
        for change in scan.changes.values():
            if self.baseline:
                self.baseline.note_step(change)
            self.edits.record(change)
        self.has_new_edit |= bool(scan.changes)
        # A rewind must undo a change to an input, but no result is awaited for the input itself.
        for path in scan.unlisted.intersection(scan.changes):
            self.recent.record(scan.changes[path])
        brought = set()
        for head_change in scan.head_changes:
            if head_change.is_commit:
                self.edits.note_origin(head_change.origin)
            if head_change.is_unseen:
                self.edits.note_unseen_commit(head_change.change)
            elif head_change.coincides_with:
                is_own = head_change.coincides_with == "own" or head_change.origin in self.edits.origins
                if settled := self.edits.settle_coinciding(head_change.change, is_own=is_own):
                    self.adopted[settled.path] = settled
            elif head_change.is_commit:
                self.edits.note_commit(head_change.change, scan.changes.get(head_change.change.path))
            else:
                brought.add(path := head_change.change.path)
                self.adopted[path] = scan.changes[path]
                adopt = self.edits.adopt_patch if head_change.is_patch else self.edits.adopt
                adopt(head_change.change, scan.changes[path].after)
        if scan.changes:
            self._brought = brought
        for path in (scan.changes.keys() | scan.unreadable.keys()) - scan.unlisted:
            self.unreadable.pop(path, None)
            if is_own := path not in brought or path in self.edits:
                self.drafter.note_edit(path)
                self.awaited.add(path)
            if path in scan.changes:
                change = scan.changes[path]
                if is_own or path in self.recent:
                    self.recent.record(change)
                if self.baseline and is_own and change.after is None and path not in self.edits:
                    self.baseline.forget_file(path)
        self.unreadable |= scan.unreadable

    def record_as_unknown(self, scan: ScanResult) -> None:
        """If `record` has failed, nothing is known of these files' past, and their problems hold no stop."""
        for change in scan.changes.values():
            self.edits.pop(change.path)
            self.edits.record(Change(change.path, "", change.after, known=False))
        self.expect_results(scan.changes.keys() - scan.unlisted)

    def disown(self, paths: Iterable[str]) -> None:
        """Count the recent changes to these files as somebody else's."""
        for change in filter(None, map(self.recent.pop, list(paths))):
            self.adopted[change.path] = change
            self.edits.adopt(change, change.after)
            if change.path not in self.edits:
                self.awaited.discard(change.path)

    def end_interval(self) -> None:
        """The recent changes are now the conversation's own for good."""
        self.recent = Edits()

    def renew_baseline(self, servers: Collection[str]) -> None:
        """Learn these servers' baselines again, except for the files that only this conversation has changed."""
        if self.baseline and servers:
            self.baseline.renew(servers, keep=self.edits.changes.keys() - self.adopted.keys())
            self.tracker.note_baseline_change()

    def finish_adopting(self, servers: Collection[str]) -> None:
        """*servers* are those whose results the adopted changes can affect."""
        self.renew_baseline(servers)
        self.adopted = {}

    def expect_results(self, paths: Iterable[str] = ()) -> None:
        """A check has begun that no edit started, so the next turn should wait all the same."""
        self.has_new_edit = True
        self.awaited.update(paths)

    def finish_waiting(self, still_failing: Collection[str]) -> None:
        """A file that has been checked since it failed is forgotten, so that its next failure is told."""
        self.has_new_edit = False
        self.failures_told = {told for told in self.failures_told if not told[0] or told[0] in still_failing}
        if len(self.drafter.edited_in_turn) > len(self.edits.changes) + _MOST_UNDONE:
            self.drafter.forget_edits(keep=self.edits.changes)

    def untold(self, missing: Sequence[MissingResult]) -> list[MissingResult]:
        just_edited = self.drafter.just_edited() if missing else ()
        again = {item for item in missing if item.cause is Cause.SERVER_UNHEALTHY and item.path in just_edited}
        return [item for item in missing if item.identity not in self.failures_told or item in again]

    def note_told(self, missing: Sequence[MissingResult]) -> None:
        # After "Still checking", silence would read as clean, so a failure of that file must be told again.
        pending = {item.path for item in missing if item.cause is Cause.PENDING}
        self.failures_told = {told for told in self.failures_told if told[0] not in pending}
        self.failures_told.update(item.identity for item in missing if item.cause is not Cause.PENDING)

    def note_silent_turn(self) -> None:
        self.awaited.clear()

    def forget(self) -> None:
        self.failures_told.clear()
        self.drafter.forget()


def _some(paths: Collection[str]) -> str:
    more = len(paths) - _MOST_NAMED
    return ", ".join(sorted(paths)[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
