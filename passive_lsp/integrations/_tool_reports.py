"""Reads a framework's tool calls, to tell a conversation which changes its agent has made."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from passive_lsp.api.conversation import ChangesBy
from passive_lsp.core.authors.activity import AgentActivity, Statement
from passive_lsp.core.authors.change_log import Claim
from passive_lsp.log import log
from passive_lsp.system.paths import StrPath

EditsOf = Callable[[str, Mapping[str, Any]], Iterable[StrPath] | None]
"""Given a tool's name and arguments, returns the files that it edits, or None if it may change any."""
ToolCall = tuple[str, Mapping[str, Any] | str | None]
"""A tool's name, and its arguments, which may still be JSON."""


class ToolReport(NamedTuple):
    """The files that edit tools have named, and who made the other changes. The default says nothing."""

    edited: Sequence[StrPath] = ()
    changes_by: ChangesBy | None = None

    @classmethod
    def of(cls, statement: Statement, edited: Sequence[StrPath] = ()) -> "ToolReport":
        edited = [*edited, *statement.targets, *statement.background_targets]
        if statement.claim > Claim.UNSURE:
            return cls(edited, "agent")
        return cls(edited, "unknown" if statement.claim is Claim.UNSURE else "others")


class ToolReporter:
    """Owns what is known of one history's agent. Without *edits_of*, every report says nothing."""

    def __init__(self, edits_of: EditsOf | None) -> None:
        self.activity = AgentActivity()
        self._edits_of = edits_of
        self._has_stopped = False

    def before_turn(self, calls: Sequence[ToolCall]) -> ToolReport:
        """*calls* are those of the model's last answer. After a stop they belong to the run that has ended."""
        has_stopped, self._has_stopped = self._has_stopped, False
        if self._edits_of is None:
            return ToolReport()
        if has_stopped or not calls:
            return ToolReport.of(self.activity.at_prompt(is_background_report=False))
        edits = [_edits(self._edits_of, name, arguments) for name, arguments in calls]
        edited = [path for paths in edits for path in paths or ()]
        claim = Claim.COMMAND if None in edits else Claim.DENIED
        return ToolReport.of(self.activity.after_tools(claim, {}, may_overlap=False), edited)

    def before_stop(self) -> ToolReport:
        self._has_stopped = True
        statement = self.activity.without_tools(Claim.DENIED, ends_turn=True)
        return ToolReport.of(statement) if self._edits_of else ToolReport()


def _edits(edits_of: EditsOf, name: str, arguments: Mapping[str, Any] | str | None) -> list[StrPath] | None:
    """A model can send any arguments, and those that *edits_of* cannot read must not end the run."""
    try:
        paths = edits_of(name, json.loads(arguments or "{}") if isinstance(arguments, str) else arguments or {})
        if paths is None:
            return None
        return [paths] if isinstance(paths, str | os.PathLike) else [os.fspath(one) for one in paths]
    except Exception:
        log().exception("edits_of.failed", tool=name)
        return None
