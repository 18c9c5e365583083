"""Turns what an agent has done since its last turn into a claim on the changes of that time."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property

from attrs import define, field, frozen

from passive_lsp.core.authors.change_log import Claim

_PATH = re.compile(r"[\w.@+~/\\-]+")
_WRITES = re.compile(
    r"(?<![\d&=-])>(?!&|\s*(?:/dev/null|\$null|(?i:nul)\b))|\s(?:-p?i|-w|--in-place|--fix|--write)\b"
    r"|\b(?:apply_patch|cp|fmt|format|mv|patch|rm|tee|touch|write\w*)\b"
    r"|(?i:\b(?:(?:Add|Clear|Set)-Content|(?:Copy|Move|New|Remove|Rename)-Item|Out-File|WriteAll\w+)\b)"  # PowerShell
)
_DETACHES = re.compile(r"(?<![&|<>])&\s*(?:$|[;)]|(?:disown|echo|sleep)\b)|\b(?:nohup|setsid)\b", re.MULTILINE)
_DETACHED = "detached"  # This id stands for commands that no host knows of, and whose end none reports.
_MOST_BACKGROUND = 100  # commands


@frozen
class Statement:
    """A conversation's claim on the changes that its edit tools did not name."""

    claim: Claim
    meanwhile: Claim
    """The claim on what changes while the turn waits for the checkers."""
    commands: str = ""
    may_overlap: bool = False
    """Other tools of the same turn may be running, and will be reported later."""
    is_after_pause: bool = False
    """The agent was not running."""
    until: int | None = None
    """If the agent has gone on before the scan, this is when, in nanoseconds. Later changes are not covered."""

    def mentions(self, path: str) -> bool:
        """Whether the commands seem to write this file. They may name it from any folder."""
        named = self._written.get(path.rpartition("/")[2], ())
        return any(f"/{one}".endswith(f"/{path}") or f"/{path}".endswith(f"/{one}") for one in named)

    @cached_property
    def _written(self) -> dict[str, set[str]]:
        by_name: dict[str, set[str]] = {}
        for word in _PATH.findall(self.commands) if _WRITES.search(self.commands) else ():
            path = word.replace("\\", "/").rpartition("./")[2]
            by_name.setdefault(path.rpartition("/")[2], set()).add(path)
        return by_name


@frozen
class Caller:
    """The hook or the call that asks for a turn. The agent rests only for as long as that waits."""

    began: int
    """In nanoseconds."""
    is_waiting: Callable[[], bool]


ALWAYS_WAITING = Caller(0, lambda: True)


@define
class AgentActivity:
    """Owns what one conversation's hooks have shown: whether its agent is at work, and what it has left running."""

    is_working: bool = False
    background: list[str] = field(factory=list)
    """The ids of the tool calls whose commands may still run. An id may be empty."""
    holds: int = 0
    """How many stops have been held since the last prompt."""

    def reset_holds(self) -> None:
        self.holds = 0

    def count_hold(self) -> None:
        self.holds += 1

    def forget_process(self) -> None:
        self.is_working, self.background = False, []

    def add_background(self, calls: Iterable[str]) -> None:
        self.background += [call for call in calls if not call or call not in self.background]
        del self.background[:-_MOST_BACKGROUND]

    def end_background(self, calls: Iterable[str], *, all_ended: bool) -> None:
        for call in calls:
            with suppress(ValueError):
                self.background.remove(call if call in self.background else "")
        if all_ended:
            self.background = [call for call in self.background if call == _DETACHED]

    def after_tools(self, commands: str, *, ran_commands: bool, may_overlap: bool) -> Statement:
        self.is_working = True
        if _DETACHES.search(commands):
            self.add_background([_DETACHED])
        return Statement(Claim.COMMAND if ran_commands else self._idle, self._idle, commands, may_overlap)

    def without_tools(self, *, may_have_run: bool, ends_turn: bool) -> Statement:
        """*may_have_run* is true on a host that does not report every tool."""
        claim = Claim.BACKGROUND if may_have_run and (self.is_working or ends_turn) else self._idle
        self.is_working &= not ends_turn
        return Statement(claim, self._idle)

    def at_prompt(self, *, is_background_report: bool) -> Statement:
        # If no stop came, the turn was interrupted, perhaps between an edit and its hook.
        claim = Claim.BACKGROUND if is_background_report else Claim.UNSURE if self.is_working else Claim.DENIED
        self.is_working = True
        return Statement(claim, self._idle, is_after_pause=claim is Claim.DENIED)

    @property
    def _idle(self) -> Claim:
        return Claim.BACKGROUND if self.background else Claim.DENIED
