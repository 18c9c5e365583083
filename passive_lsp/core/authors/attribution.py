"""Which of the recent steps are one conversation's own.

Invariant: the conversation's `Edits` hold each step that is its own or of unknown author, and have every other step
merged into their earlier texts. A step can change sides in either direction.
"""

from collections import defaultdict
from collections.abc import Container, Iterable

from attrs import define, evolve, field

from passive_lsp.core.authors.activity import Statement
from passive_lsp.core.authors.change_log import MAX_STEPS, ChangeLog, Claim, Lineage, Step
from passive_lsp.core.diagnostic import Author
from passive_lsp.core.edits import Change, Edits, has_no_texts, merged_into

_CHECKED_STEPS = 96
_SAME_TURN = 2 * 10**9  # Hooks that follow within this many nanoseconds are taken to be of one model turn.


@define
class StepView:
    """What one conversation makes of a step."""

    earlier: str | None = field(repr=False)
    """The file's text just before the step, as it would have been without the conversation."""
    author: Author = Author.OWN
    is_pending: bool = True
    """The conversation has not said what it did at that time. Until then, the step counts as its own."""
    is_brought: bool = False
    """Git brought it, so it is no edit whoever ran git."""
    denied_at: int = 0
    """When it was denied, if another tool of that turn may yet prove to have made it."""


@define(eq=False)
class Attribution:
    """One conversation's view of the recent steps. The methods that claim return the steps to `review`."""

    edits: Edits
    lineage: Lineage
    views: dict[Step, StepView] = field(factory=dict)
    """The oldest comes first."""
    seen: int = 0
    """The number of the last step that it has taken."""
    checked: int = 0
    """The effects of the steps up to this number have been judged."""
    settled: int = field(default=0, init=False)
    """Counts the steps on which it has spoken."""
    _is_all_own: bool | None = field(default=None, init=False)

    @property
    def is_all_own(self) -> bool:
        if self._is_all_own is None:
            self._is_all_own = all(view.author is Author.OWN for view in self.views.values())
        return self._is_all_own

    def take(self, steps: Iterable[Step]) -> None:
        """Call this before the changes are recorded in the `Edits`."""
        if len(self.views) > 2 * MAX_STEPS:
            self._compact()
        earlier: dict[str, str | None] = {}
        for step in steps:
            path = step.change.path
            self.views[step] = StepView(earlier.setdefault(path, (self.edits.get(path) or step.change).before))
            self.seen = max(self.seen, step.number)

    def mark_brought(self, steps: Iterable[Step]) -> None:
        for step in steps:
            self.views[step].is_brought = True

    def link_to(self, log: ChangeLog) -> None:
        """After a restore, take the log's steps for the stored ones. A settled step that it has dropped is dropped."""
        logged = {(step.number, step.change.path): step for step in log.steps}
        linked = ((logged.get((step.number, step.change.path)), step, view) for step, view in self.views.items())
        self.views = {shared or step: view for shared, step, view in linked if shared or view.is_pending}

    def for_child(self, name: str) -> "Attribution":
        """A subagent that began unannounced has yet to say which of the pending steps are its own."""
        views = {step: evolve(self.views[step]) for step in self.pending()}
        return Attribution(Edits(), (name, *self.lineage), views, self.seen, self.checked)

    def begin_after(self, number: int) -> None:
        self.seen = self.checked = number

    def mark_checked(self) -> None:
        """Of the steps that are done with, only a few are kept: for a late claim, and for a result that comes late."""
        self.checked = self.seen
        with_others = {step.change.path for step, view in self.views.items() if view.author is not Author.OWN}
        gone = {step.change.path for step in self.views if step.change.before is None} - self.edits.changes.keys()
        kept = [item for item in self.views.items() if (path := item[0].change.path) in with_others or path not in gone]
        self.views = dict([item for item in kept[:-_CHECKED_STEPS] if item[1].is_pending] + kept[-_CHECKED_STEPS:])

    def pending(self) -> list[Step]:
        return [step for step, view in self.views.items() if view.is_pending]

    def own_paths(self) -> set[str]:
        """The files with a recent step that is not somebody else's."""
        return {step.change.path for step, view in self.views.items() if view.author is not Author.OTHER}

    def may_undo_anothers(self, disowned: Container[Step] = ()) -> bool:
        """Whether it has changed a file straight after somebody else, so that no check saw the state in between.

        The *disowned* steps have only now proved to be another's, so no check has taken that state for the past.
        """
        changed_by_others = set()
        for step, view in self.views.items():
            if view.author is Author.OTHER and (step.number > self.checked or step in disowned):
                changed_by_others.add(step.change.path)
            elif step.change.path in changed_by_others:
                return True
        return False

    def reversals(self) -> list[tuple[Step, Step]]:
        """The steps that take back an earlier one, each with that step, unless both are the conversation's own."""
        found: list[tuple[Step, Step]] = []
        by_path: defaultdict[str, list[Step]] = defaultdict(list)
        for step, view in () if self.is_all_own else self.views.items():
            if view.author is not Author.OWN:
                found += [(step, earlier) for earlier in by_path[step.change.path] if step.takes_lines_back(earlier)]
            else:  # This can hold a stop, so it takes more than a line in common.
                others = (
                    earlier for earlier in by_path[step.change.path] if self.views[earlier].author is not Author.OWN
                )
                found += [(step, earlier) for earlier in others if step.undoes(earlier)]
            by_path[step.change.path].append(step)
        return found

    def claim_files(self, edits_per_file: dict[str, int], log: ChangeLog) -> list[Step]:
        """Each call of an edit tool claims one step, the latest. Earlier ones may be a person's, or a formatter's."""
        by_path: dict[str, list[Step]] = {}
        for step in self.views if edits_per_file else ():
            # A file system may ignore letter case, and the tool may have used another.
            by_path.setdefault(step.change.path.casefold(), []).append(step)
        claimed = []
        for path, calls in edits_per_file.items():
            alike = by_path.get(path.casefold(), [])
            steps = [step for step in alike if step.change.path == path] or alike
            pending = [step for step in steps if self.views[step].is_pending]
            free = [step for step in pending if max(step.claims.values(), default=Claim.DENIED) < Claim.NAMED]
            reopened = [step for step in steps[-1:] if self.views[step].denied_at or self.lineage in step.claims]
            for step in (named := free[-calls:] or pending[-calls:] or reopened):
                log.claim(step, self.lineage, Claim.NAMED)
            for step in free[:-calls]:
                if max(step.claims.values(), default=Claim.DENIED) < Claim.COMMAND:
                    log.claim(step, self.lineage, Claim.UNSURE)
            claimed += [*free[:-calls], *named]
        self.settled += len(claimed)
        return claimed

    def settle(
        self, statement: Statement, log: ChangeLog, now: int, fresh: Container[str] = (), later: Container[str] = ()
    ) -> list[Step]:
        """Apply a statement to the pending steps. *fresh* are the files that were written only a moment ago.

        The steps of the *later* files may have come after the statement, and stay pending.
        """
        has_edits = any(not view.is_pending and view.author is not Author.OTHER for view in self.views.values())
        has_edits |= any(self.lineage in step.claims for step in self.pending())
        settled, began_after = [], statement.tools_began_after
        latest = {step.change.path: step for step in self.views}
        for step, view in self.views.items():
            if step.change.path in later:
                continue
            is_during = began_after is not None and step.number > began_after
            # An edit tool of the same turn may have run before the commands, and has then claimed the step already.
            is_before = began_after is not None and not is_during and self.lineage not in step.claims
            claim = statement.claim_on(step.change.path, while_idle=is_before)
            if began_after is None and step.change.path in statement.targets and step is not latest[step.change.path]:
                claim = statement.claim  # As with an edit tool, one step explains why the file was named.
            if view.is_pending:
                if step.is_input and has_edits and not statement.is_after_pause:
                    claim = max(claim, Claim.UNSURE)  # A watcher may have built it from one of our edits.
                view.is_pending = False
                view.denied_at = now if statement.may_overlap and step.change.path in fresh else 0
            elif is_during and claim >= Claim.COMMAND:
                view.denied_at = 0  # The hook of a tool that ran beside this one came first.
            elif view.denied_at:
                if claim is not Claim.TARGETED:
                    claim = Claim.UNSURE if claim is Claim.COMMAND else Claim.DENIED
                if claim or not statement.may_overlap or now - view.denied_at > _SAME_TURN:
                    view.denied_at = 0
            else:
                continue
            log.claim(step, self.lineage, claim)
            settled.append(step)
        self.settled += len(settled)
        return settled

    def review(self, steps: Iterable[Step]) -> dict[Step, Author]:
        """Follow the claims on these steps. Returns those whose author has changed, each with the former one."""
        changed: dict[Step, Author] = {}
        paths = {step.change.path for step in steps}
        own_later: defaultdict[str, list[Step]] = defaultdict(list)
        for step in reversed([step for step in self.views if step.change.path in paths] if paths else []):
            view, change = self.views[step], step.change
            author = step.author_for(self.lineage[0], is_pending=view.is_pending)
            if author is Author.UNKNOWN and any(later.undoes(step) for later in own_later[change.path]):
                author = Author.OTHER  # If it counted as ours, the two would cancel out, and hide what we have broken.
            elif author is Author.OWN and not view.is_pending:
                own_later[change.path].append(step)
            if author is not view.author:
                changed[step], view.author = view.author, author
                self._is_all_own = None
        moved = {step for step, former in changed.items() if Author.OTHER in (former, self.views[step].author)}
        # The problems of a step that comes back were taken for old, so they are yet to be judged.
        self.checked = min([self.checked, *(step.number - 1 for step in moved if changed[step] is Author.OTHER)])
        replays: dict[str, list[Step]] = {}
        for step in self.views if moved else ():
            if step.change.path in replays or (step in moved and not self.views[step].is_brought):
                replays.setdefault(step.change.path, []).append(step)
        for path, replay in replays.items():
            self._replay(path, replay)
        return changed

    def _replay(self, path: str, steps: list[Step]) -> None:
        """Work out the file's earlier text again, from the first step that has changed sides."""
        last = steps[-1].change.after
        edit, views = self.edits.get(path) or Change(path, last, last), [self.views[step] for step in steps]
        formerly, earlier = [*(view.earlier for view in views), edit.before], views[0].earlier
        is_known = edit.known or not steps[0].change.known
        for index, (step, view) in enumerate(zip(steps, views, strict=True)):
            if index and earlier == "" and has_no_texts(steps[index - 1].change):
                earlier = step.change.before  # The step before left no text to go on from.
            view.earlier = earlier
            if view.is_brought:
                earlier = merged_into(earlier, Change(path, formerly[index], formerly[index + 1]))
            elif view.author is Author.OTHER:
                earlier = merged_into(earlier, step.change)
            else:
                is_known &= step.change.known
        self.edits.replace(Change(path, earlier if is_known else "", edit.after, is_known))

    def _compact(self) -> None:
        """Old steps that are settled are dropped. Those that are pending become one for each file."""
        merged: dict[str, tuple[Step, StepView]] = {}
        for step, view in list(self.views.items())[:-MAX_STEPS]:
            del self.views[step]
            if view.is_pending and (path := step.change.path) in self.edits:
                first, first_view = merged.pop(path, (step, view))
                if first is not step:
                    step = Step(step.number, evolve(first.change, after=step.change.after), step.is_input)
                    view = StepView(first_view.earlier)
                merged[path] = step, view
        self.views = dict(merged.values()) | self.views
