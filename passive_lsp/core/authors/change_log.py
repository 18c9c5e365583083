"""The latest changes to a workspace's files, one step at a time, with the conversations that claim each."""

from collections import defaultdict, deque
from collections.abc import Container, Iterable
from enum import IntEnum
from functools import cached_property

from attrs import define, field

from passive_lsp.core.changed_symbols import redefined_names
from passive_lsp.core.diagnostic import Author, split_lines
from passive_lsp.core.edits import Change

MAX_STEPS = 256
_MAX_CHARACTERS = 8_000_000

Lineage = tuple[str, ...]
"""A conversation's name, followed by the names of those that delegated to it."""
PERSON: Lineage = ()


class Claim(IntEnum):
    """How strongly a conversation lays claim to a change."""

    DENIED = 0
    UNSURE = 1
    """A tool that seems only to read, a tool that we do not know or a command in the background may have run."""
    ASSUMED = 2
    """It has not said what it did."""
    BACKGROUND = 3
    """The application says that its agent makes the changes, and this one came while a turn waited."""
    COMMAND = 4
    """It ran a command that may change any file, or a tool that we do not know named the file."""
    TARGETED = 5
    """The file is the target of a redirection in its command, or of a program that is known to write."""
    NAMED = 6
    """Its edit tool named the file."""
    SAVED = 7
    """An editor says that a person saved this text."""


@define(eq=False)
class Step:
    """What one scan found to have changed in one file."""

    number: int
    """The steps of one scan share a number, and later scans have higher ones."""
    change: Change
    is_input: bool = False
    claims: dict[Lineage, Claim] = field(factory=dict)
    """In the order in which they were made. Only the `ChangeLog` writes them."""

    def author_for(self, name: str, *, is_pending: bool) -> Author:
        """Whose step it is, as the conversation *name* should see it. A subagent's steps are its parent's too."""
        ours = [claim for lineage, claim in self.claims.items() if name in lineage]
        own = max([*ours, Claim.ASSUMED if is_pending else Claim.DENIED])
        rivals = {lineage: claim for lineage, claim in self.claims.items() if name not in lineage}
        rival = max(rivals.values(), default=Claim.DENIED)
        if own is Claim.NAMED and rival is Claim.SAVED:
            return Author.UNKNOWN  # Both have written the file, with no scan in between.
        if own is Claim.DENIED or (rival >= Claim.TARGETED and rival > own):
            return Author.OTHER
        # Of two equal claims, the earlier is the likelier: a hook follows closely on its own tool.
        is_best = own is Claim.ASSUMED or name in max(self.claims, key=self.claims.__getitem__)
        return Author.OWN if is_best and own is not Claim.UNSURE else Author.UNKNOWN

    @cached_property
    def written_lines(self) -> frozenset[str]:
        lines = enumerate(split_lines(self.change.after or ""), 1)
        return frozenset(line.strip() for number, line in lines if number not in self.change.kept_lines) - {""}

    @cached_property
    def removed_lines(self) -> frozenset[str]:
        lines, kept = enumerate(split_lines(self.change.before or ""), 1), self.change.lines_still_there
        return frozenset(line.strip() for number, line in lines if number not in kept) - {""}

    def takes_lines_back(self, earlier: "Step") -> bool:
        return bool(self.written_lines & earlier.removed_lines or self.removed_lines & earlier.written_lines)

    def undoes(self, earlier: "Step") -> bool:
        """Whether it takes back all of an earlier step in the same file."""
        if self.change.after == earlier.change.before:
            return True
        has_lines = bool(earlier.removed_lines or earlier.written_lines)
        return has_lines and earlier.removed_lines <= self.written_lines and earlier.written_lines <= self.removed_lines

    @cached_property
    def redefined_names(self) -> set[str]:
        return redefined_names(self.change)

    @property
    def is_named(self) -> bool:
        """Whether an edit tool made it."""
        return Claim.NAMED in self.claims.values()

    @property
    def size(self) -> int:
        return len(self.change.before or "") + len(self.change.after or "")


class ChangeLog:
    """The latest steps and their claims, for conversations that claim late or were stored meanwhile."""

    def __init__(self) -> None:
        self.steps: deque[Step] = deque()
        self.latest = 0
        self.revision = 0
        """Grows with every change, for whoever stores the log."""
        self._size = 0

    def restore(self, stored: Iterable[Step]) -> None:
        """Put stored steps before those that have been added already."""
        steps = [*stored, *self.steps]
        self.steps, self._size = deque(), 0
        self._keep(steps)

    def add(self, changes: Iterable[Change], now: int, inputs: Container[str] = ()) -> list[Step]:
        """*now* is a clock's reading. With it, numbers go on growing even if the stored log is lost."""
        number = max(now, self.latest + 2)
        steps = [Step(number, change, change.path in inputs) for change in changes]
        self._keep(steps)
        return steps

    def split(self, changes: Iterable[Change], after: int, now: int, inputs: Container[str] = ()) -> list[Step]:
        """The steps that make up these changes, of those numbered above *after*. What no scan has seen is added."""
        logged: defaultdict[str, list[Step]] = defaultdict(list)
        for step in sorted(self.steps, key=lambda step: step.number):
            # A step with an unknown past would wipe out the steps before it.
            if step.number > after and step.change.known:
                logged[step.change.path].append(step)
        steps, unseen = [], []
        for change in changes:
            known = logged[change.path] if change.known else []
            starts = [index for index, step in enumerate(known) if step.change.before == change.before]
            text = change.before
            for step in known[max(starts, default=0) :]:
                if step.change.before != text:
                    # No scan has the number just below another scan's.
                    steps.append(gap := Step(step.number - 1, Change(change.path, text, step.change.before)))
                    self._keep([gap])
                steps.append(step)
                text = step.change.after
            if text != change.after or not known:
                unseen.append(Change(change.path, text, change.after, change.known))
        return sorted([*steps, *self.add(unseen, now, inputs)], key=lambda step: step.number)

    def claim(self, step: Step, lineage: Lineage, claim: Claim) -> None:
        if claim > step.claims.get(lineage, Claim.DENIED):
            step.claims.pop(lineage, None)
            step.claims[lineage] = claim
            self.revision += 1
            if not step.change.known and claim >= Claim.COMMAND:
                # A conversation that came late has a step of its own for a change that others saw happen.
                seen = [one for one in self.steps if one.change.path == step.change.path and one.change.known]
                if seen and seen[-1].change.after == step.change.after:
                    self.claim(seen[-1], lineage, claim)

    def _keep(self, steps: list[Step]) -> None:
        for step in steps:
            self.steps.append(step)
            self._size += step.size
            self.latest = max(self.latest, step.number)
            self.revision += 1
        while len(self.steps) > MAX_STEPS or self._size > _MAX_CHARACTERS:
            self._size -= self.steps.popleft().size
