"""The authors of the changes, settled from what the conversations and the editors say.

Invariant: what a conversation says takes effect with the first scan that starts afterwards, so it covers all that its
tools have written. It covers nothing that changed after its caller stopped waiting, since the agent may have gone on.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from attrs import define, evolve, field, frozen

from passive_lsp.core.authors.activity import Caller, Statement
from passive_lsp.core.authors.change_log import PERSON, ChangeLog, Claim, Step
from passive_lsp.core.authors.saves import Save, Saves
from passive_lsp.engine.state import ConversationState
from passive_lsp.files.content import may_have_changed_since
from passive_lsp.system.file_times import changed_at
from passive_lsp.system.paths import path_from_root

_FRESH = 2 * 10**9  # A tool that runs beside another has written at most this many nanoseconds before that one's hook.


@frozen
class _Turn:
    """A statement, and who made it."""

    statement: Statement
    caller: Caller

    def as_of_now(self) -> Statement:
        """Nobody knows when a caller left, so its statement then reaches only up to its start."""
        return self.statement if self.caller.is_waiting() else evolve(self.statement, until=self.caller.began)


@define
class Unapplied:
    """What one conversation has said since the last scan began."""

    edits_per_file: Counter[str] = field(factory=Counter)
    turns: list[_Turn] = field(factory=list)

    def statements(self) -> Iterator[Statement]:
        """The strongest comes first. A weaker one counts only for the time that those before it do not cover."""
        for turn in reversed(sorted(self.turns, key=lambda turn: turn.statement.claim)):  # noqa: C413 - of equals, the latest
            yield (statement := turn.as_of_now())
            if statement.until is None:
                return


class Authors:
    """Owns the `ChangeLog`, the person's saves, and the claims that no scan has applied yet."""

    def __init__(self, root: Path, conversations: Sequence[ConversationState]) -> None:
        self.log = ChangeLog()
        self.saves = Saves()
        self._root, self._conversations = root, conversations
        self._unapplied: WeakKeyDictionary[ConversationState, Unapplied] = WeakKeyDictionary()
        self._in_turn: list[tuple[ConversationState, _Turn]] = []

    def claim(self, state: ConversationState, path: str, until: int | None = None) -> None:
        """With *until*, the claim is about that time, and is void if the file has changed since."""
        if until is None or not self._has_changed_after(path, until):
            self._unapplied.setdefault(state, Unapplied()).edits_per_file[path] += 1

    def claim_saves(self, steps: Sequence[Step], saves: Iterable[Save] = ()) -> None:
        """Give the person those of these new *steps* that a save made. *saves* have just been heard of."""
        saved = self.saves.among(steps)
        for save in saves:
            saved += self.saves.add(save, self.log.steps) or filter(save.made, steps)
        for step in saved:
            self.log.claim(step, PERSON, Claim.SAVED)
        for state in self._conversations if saved else ():
            state.review(saved)

    def state_up_to_now(self, state: ConversationState, statement: Statement) -> None:
        """For a turn that has ended without a scan. The agent may be at work again when the next one looks."""
        self._add(state, Unapplied(turns=[_Turn(statement, Caller(time.time_ns(), lambda: False))]))

    @contextmanager
    def stating(self, state: ConversationState, statement: Statement, caller: Caller) -> Iterator[None]:
        """The block is the conversation's turn, and must scan."""
        self._add(state, Unapplied(turns=[turn := _Turn(self._from_root(statement), caller)]))
        self._in_turn.append(entry := (state, turn))
        try:
            yield
        finally:
            self._in_turn.remove(entry)

    @contextmanager
    def taking_claims(self) -> Iterator[dict[ConversationState, Unapplied]]:
        """The block is a scan. If it fails, the claims stay for the next."""
        taken, self._unapplied = dict(self._unapplied), WeakKeyDictionary()
        try:
            yield taken
        except BaseException:
            for state, claims in taken.items():
                self._add(state, claims)
            raise

    def settle(self, taken: dict[ConversationState, Unapplied], *, has_news: bool) -> None:
        """Call this once the conversations have recorded the scan."""
        touched: list[Step] = []
        now, in_turn = time.time_ns(), dict(self._in_turn)
        for state in self._conversations:
            claims, attribution = taken.get(state, Unapplied()), state.attribution
            touched += attribution.claim_files(claims.edits_per_file, self.log)
            statements = list(claims.statements())
            is_waiting = state in in_turn and not self._unapplied.get(state, Unapplied()).turns
            if not statements and is_waiting and has_news and (turn := in_turn[state]).caller.is_waiting():
                statements = [evolve(turn.statement, claim=turn.statement.idle, targets={}, tools_began_after=None)]
            for statement in statements:
                pending = {step.change.path for step in attribution.pending()} if statement.may_overlap else ()
                fresh = {path for path in pending if self._is_fresh(path, now)}
                later = self._changed_after(statement, state)
                touched += attribution.settle(statement, self.log, now, fresh, later)
                if statement.claim is Claim.DENIED:
                    state.disown_unreadable(keep=later.union(claims.edits_per_file))
        for state in self._conversations if touched else ():
            state.review(touched)

    def _from_root(self, statement: Statement) -> Statement:
        """Spell the statement's whole paths as the steps do."""

        def inside(path: str) -> str:
            with suppress(ValueError):
                return path_from_root(self._root, path) or ""
            return ""

        targets = {inside(path): claim for path, claim in statement.targets.items()}
        return evolve(statement, targets=targets, background_targets=set(map(inside, statement.background_targets)))

    def _add(self, state: ConversationState, more: Unapplied) -> None:
        claims = self._unapplied.setdefault(state, Unapplied())
        claims.edits_per_file.update(more.edits_per_file)
        claims.turns += more.turns

    def _changed_after(self, statement: Statement, state: ConversationState) -> set[str]:
        if statement.until is None:
            return set()
        paths = {step.change.path for step in state.attribution.pending()}.union(state.unreadable)
        # In doubt, a change is neither denied nor left for a later statement to deny.
        if statement.claim > Claim.UNSURE:
            return {path for path in paths if self._has_changed_after(path, statement.until)}
        return {path for path in paths if may_have_changed_since(self._root, path, statement.until)}

    def _has_changed_after(self, path: str, moment: int) -> bool:
        try:
            return changed_at((self._root / path).lstat()) > moment
        except (OSError, ValueError):
            return False

    def _is_fresh(self, path: str, now: int) -> bool:
        try:
            return now - (self._root / path).stat().st_mtime_ns < _FRESH
        except OSError:
            return True  # The time of a deletion is not known.
