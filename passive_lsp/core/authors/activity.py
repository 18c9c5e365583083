"""What an agent has done since its last turn, and the claim that this gives it on the changes of that time."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress

from attrs import define, field, frozen

from passive_lsp.core.authors.change_log import Claim

_DETACHED = "detached"  # This id stands for commands that no host knows of, and whose end none reports.
_MOST_BACKGROUND = 100  # commands


@frozen
class Statement:
    """A conversation's claim on the changes that its edit tools did not name."""

    claim: Claim
    idle: Claim
    """The claim on what changes while no tool runs: before the tools began, and while the turn waits for checkers."""
    targets: Mapping[str, Claim] = field(factory=dict)
    """The stronger claims on the files that the tools named."""
    background_targets: Collection[str] = ()
    """The files that a command in the background was told to write."""
    tools_began_after: int | None = None
    """The number of the last step before the tools began, if the host has a hook before them."""
    may_overlap: bool = False
    """Other tools of the same turn may be running, and will be reported later."""
    is_after_pause: bool = False
    """The agent was not running."""
    until: int | None = None
    """If the agent has gone on before the scan, this is when, in nanoseconds. Later changes are not covered."""

    def claim_on(self, path: str, *, while_idle: bool = False) -> Claim:
        claim = self.idle if while_idle else max(self.claim, self.targets.get(path, Claim.DENIED))
        return max(claim, Claim.COMMAND) if path in self.background_targets else claim


@frozen
class Caller:
    """The hook or the call that asks for a turn. The agent rests only for as long as that waits."""

    began: int
    """In nanoseconds."""
    is_waiting: Callable[[], bool]


ALWAYS_WAITING = Caller(0, lambda: True)


@define
class AgentActivity:
    """What one conversation's hooks have shown: whether its agent is at work, and what it has left running."""

    is_working: bool = False
    background: list[str] = field(factory=list)
    """The ids of the tool calls whose commands may still run. An id may be empty."""
    holds: int = 0
    """How many stops have been held since the last prompt."""
    # These two are not stored. Without them a claim is as on a host with no hook before tools, or is only a doubt.
    _begun: dict[str, int] = field(factory=dict, init=False)
    """For each running call, the number of the last step before it."""
    _background_targets: tuple[str, ...] = field(default=(), init=False)

    def reset_holds(self) -> None:
        self.holds = 0

    def count_hold(self) -> None:
        self.holds += 1

    def forget_process(self) -> None:
        self.is_working, self.background, self._begun, self._background_targets = False, [], {}, ()

    def begin_calls(self, calls: Iterable[str], last_step: int) -> None:
        self._begun |= dict.fromkeys(calls, last_step)

    def add_background(self, calls: Iterable[str], targets: Iterable[str] = (), *, detaches: bool = False) -> None:
        started = [*calls, _DETACHED] if detaches else calls
        self.background += [call for call in started if not call or call not in self.background]
        del self.background[:-_MOST_BACKGROUND]
        self._background_targets = (*self._background_targets, *targets)[-_MOST_BACKGROUND:]

    def end_background(self, calls: Iterable[str], *, all_ended: bool) -> None:
        for call in calls:
            with suppress(ValueError):
                self.background.remove(call if call in self.background else "")
        if all_ended:
            self.background = [call for call in self.background if call == _DETACHED]
        if not self.background:
            self._background_targets = ()

    def after_tools(
        self, claim: Claim, targets: Mapping[str, Claim], calls: Collection[str] = (), *, may_overlap: bool
    ) -> Statement:
        """*claim* is on any file, and *targets* on single ones. *calls* are the ids of the tools that give them."""
        self.is_working = True
        steps = [self._begun.pop(call) for call in calls if call in self._begun]
        began_after = min(steps) if steps and len(steps) == len(calls) else None
        claim = max(claim, self._idle)
        return Statement(claim, self._idle, targets, self._background_targets, began_after, may_overlap)

    def without_tools(self, claim: Claim, *, ends_turn: bool) -> Statement:
        """*claim* is for the tools that the host does not report."""
        claim = max(claim, self._idle) if self.is_working or ends_turn else self._idle
        self.is_working &= not ends_turn
        return Statement(claim, self._idle, background_targets=self._background_targets)

    def at_prompt(self, *, is_background_report: bool) -> Statement:
        # If no stop came, the turn was interrupted, perhaps between an edit and its hook.
        claim = Claim.UNSURE if is_background_report or self.is_working else Claim.DENIED
        self.is_working, self._begun = True, {}
        if not is_background_report:  # From here on, the person is the likelier author.
            self._background_targets = ()
        is_after_pause = claim is Claim.DENIED
        return Statement(claim, self._idle, background_targets=self._background_targets, is_after_pause=is_after_pause)

    @property
    def _idle(self) -> Claim:
        return Claim.UNSURE if self.background else Claim.DENIED
