"""One conversation's state."""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from attrs import define, field

from passive_lsp.core.authors.activity import AgentActivity
from passive_lsp.core.authors.attribution import Attribution
from passive_lsp.core.authors.change_log import Step
from passive_lsp.core.baseline import Baseline
from passive_lsp.core.diagnostic import Author, Severity
from passive_lsp.core.drafter import AttachmentDrafter
from passive_lsp.core.editor.findings import MOST_UNREAD
from passive_lsp.core.edits import Change, Edits
from passive_lsp.core.render import escaped, some
from passive_lsp.core.tracker import ProblemTracker
from passive_lsp.engine.missing_result import STILL_CHECKING, Cause, MissingResult
from passive_lsp.files.scan_result import FileEvent, ScanResult

_MOST_UNDONE = 100  # files
_TOLD_FOR_EACH_EDIT = (Cause.PENDING, Cause.SERVER_UNHEALTHY)


@define(eq=False)
class ConversationState:
    """Owns what one conversation has edited, and which results it is waiting for. Only its methods write it."""

    drafter: AttachmentDrafter
    attribution: Attribution
    activity: AgentActivity = field(factory=AgentActivity)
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
    _has_reassigned: bool = field(default=False, init=False)
    """Whether a step among the `adopted` changes has changed sides."""

    @property
    def name(self) -> str:
        return self.attribution.lineage[0]

    @property
    def edits(self) -> Edits:
        return self.attribution.edits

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
        if note not in self._notes:
            self._notes.append(note)

    def record(self, scan: ScanResult, steps: Sequence[Step]) -> None:
        """Count a scan's changes as this conversation's edits, except those that git brought. `review` may undo it."""
        self.attribution.take(steps)
        self.tracker.doubt_moved_problems(scan.changes)
        for change in scan.changes.values():
            if self.baseline:
                self.baseline.moved.follow_step(change)
            self.edits.record(change)
        self.has_new_edit |= bool(scan.changes)
        self._remember_unread_changes(scan)
        brought = set()
        for head_change in scan.head_changes:
            if head_change.is_commit:
                self.edits.remember_origin(head_change.origin)
            if head_change.is_unseen:
                self.edits.remember_unseen_commit(head_change.change)
            elif head_change.coincides_with:
                is_own = head_change.coincides_with == "own" or head_change.origin in self.edits.origins
                if settled := self.edits.settle_coinciding(head_change.change, is_own=is_own):
                    self.adopted[settled.path] = settled
            elif head_change.is_commit:
                self.edits.remember_commit(head_change.change, scan.changes.get(head_change.change.path))
            else:
                brought.add(path := head_change.change.path)
                self.adopted[path] = scan.changes[path]
                adopt = self.edits.adopt_patch if head_change.is_patch else self.edits.adopt
                adopt(head_change.change, scan.changes[path].after)
        if scan.changes:
            self._brought = brought
        only_brought = brought - self.edits.changes.keys()
        self.attribution.mark_brought(step for step in steps if step.change.path in brought)
        # A rewind must undo a change to an input, but no result is awaited for the input itself.
        for path in (scan.changes.keys() | scan.unreadable.keys()) - scan.unlisted:
            self.unreadable.pop(path, None)
            if path not in only_brought:
                self.drafter.make_due_again(path)
                self.awaited.add(path)
                is_deleted = path in scan.changes and scan.changes[path].after is None
                if self.baseline and is_deleted and path not in self.edits:
                    self.baseline.forget_file(path)
        self.unreadable |= scan.unreadable
        if steps and self.attribution.may_undo_anothers():
            self.tracker.doubt_old_problems()

    def _remember_unread_changes(self, scan: ScanResult) -> None:
        """No checker reads these files, but an editor may yet open one."""
        unread = (item for item in scan.events.items() if item[0] not in scan.changes and item[0] not in scan.unlisted)
        created = {path: event is FileEvent.CREATED for path, event in islice(unread, MOST_UNREAD)}
        if not scan.has_brought_changes:
            self.tracker.editor.remember_unread_changes(created)

    def forget_unsaved(self, paths: Collection[str]) -> None:
        self.tracker.editor.forget_unsaved(paths)
        self.drafter.editor.forget_unsaved(paths)

    def record_as_unknown(self, scan: ScanResult) -> None:
        """If `record` has failed, nothing is known of these files' past, and their problems hold no stop."""
        for change in scan.changes.values():
            self.edits.pop(change.path)
            self.edits.record(Change(change.path, "", change.after, known=False))
        self.expect_results(scan.changes.keys() - scan.unlisted)

    def review(self, steps: Iterable[Step]) -> None:
        """Follow the claims on these steps: another's change joins the baseline, and one's own leaves it."""
        changed = self.attribution.review(steps)
        if not changed:
            return
        views = self.attribution.views
        disowned = [step for step in changed if views[step].author is Author.OTHER]
        reclaimed = [step for step, former in changed.items() if former is Author.OTHER]
        for step in (*disowned, *reclaimed):
            self.adopted[step.change.path] = step.change
            self._has_reassigned = self.has_new_edit = True
        if reclaimed or self.attribution.may_undo_anothers(set(disowned)):
            self.tracker.doubt_old_problems()
        for step in reclaimed:
            if not step.is_input:
                self.drafter.make_due_again(step.change.path)
                self.awaited.add(step.change.path)
        if others := {step.change.path for step in disowned} - self.attribution.own_paths():
            self.awaited -= others - self.edits.changes.keys()
            self.drafter.forget_edits_of(others - self.edits.changes.keys())
        numbers = {step.number for step in changed}
        if self.tracker.reassign_steps(numbers, disowned={step.number for step in disowned}):
            paths = _some({step.change.path for step in disowned})
            self.add_note(f"The change to {paths} was somebody else's, and so are the errors that came from it.")

    def disown_unreadable(self, *, keep: Collection[str]) -> None:
        """A file that is no text makes no step. These were not written by the conversation."""
        self.awaited -= self.unreadable.keys() - self.edits.changes.keys() - set(keep)

    def renew_baseline(self, servers: Collection[str]) -> None:
        """Learn these servers' baselines again, except for the files that only this conversation has changed."""
        if self.baseline and servers:
            self.baseline.renew(servers, keep=self.edits.changes.keys() - self.adopted.keys())
            self.tracker.judge_again()

    def renew_whole_baseline(self, servers: Collection[str]) -> None:
        """Other packages can break old lines of the edited files too."""
        if self.baseline and servers:
            self.baseline.renew(servers, keep=())
            self.tracker.judge_again()

    def finish_adopting(self, servers: Collection[str]) -> None:
        """*servers* are those whose results the adopted changes can affect."""
        if self.baseline and self._has_reassigned:
            # Another's change can break old lines of the edited files too, so an exact baseline is renewed whole.
            self.baseline.renew(list(filter(self.baseline.is_exact, servers)), keep=())
        self.renew_baseline(servers)
        self.adopted, self._has_reassigned = {}, False

    def expect_results(self, paths: Iterable[str] = ()) -> None:
        """A check has begun that no edit started, so the next turn should wait all the same."""
        self.has_new_edit = True
        self.awaited.update(paths)

    def finish_waiting(self, still_failing: Collection[str], pending: Collection[str]) -> None:
        """A file that has been checked since it failed is forgotten, so that its next failure is told."""
        self.has_new_edit = False
        self.failures_told = {
            (path, reason)
            for path, reason in self.failures_told
            if not path or path in (pending if reason == STILL_CHECKING else still_failing)
        }
        if len(self.drafter.edited_in_turn) > len(self.edits.changes) + _MOST_UNDONE:
            self.drafter.forget_edits(keep=self.edits.changes)

    def untold(self, missing: Sequence[MissingResult], *, repeats_pending: bool) -> list[MissingResult]:
        just_edited = self.drafter.just_edited() if missing else ()
        again = {item for item in missing if item.cause in _TOLD_FOR_EACH_EDIT and item.path in just_edited}
        again.update(item for item in missing if repeats_pending and item.cause is Cause.PENDING)
        # One server's failure waits while another checks the file, since it would have to be told again afterwards.
        pending = {item.path for item in missing if item.cause is Cause.PENDING}
        due = (item for item in missing if not (item.cause is Cause.FILE_FAILED and item.path in pending))
        untold = [item for item in due if item.identity not in self.failures_told or item in again]
        first = {item.path: item for item in reversed(untold) if item.cause is Cause.PENDING}
        return [item for item in untold if item.cause is not Cause.PENDING or item is first[item.path]]

    def mark_told(self, missing: Sequence[MissingResult]) -> None:
        # After "Still checking", silence would read as clean, so a failure of that file must be told again.
        pending = {item.path for item in missing if item.cause is Cause.PENDING}
        self.failures_told = {told for told in self.failures_told if told[0] not in pending}
        self.failures_told.update(item.identity for item in missing)

    def stop_awaiting(self) -> None:
        self.awaited.clear()

    def forget(self) -> None:
        self.failures_told.clear()
        self.drafter.forget()


def _some(paths: Collection[str]) -> str:
    return some(list(map(escaped, sorted(paths))))
