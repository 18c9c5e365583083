"""The states of a server's process, the events that lead from one to another, and what a checker reports of it."""

from enum import Enum, auto

from attrs import frozen

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.source import SourceStatus


class ServerState(Enum):
    """Where a server is in its life."""

    STOPPED = auto()
    WAITING = auto()
    """It cannot start until one of `max_servers` others has stopped."""
    STARTING = auto()
    READY = auto()
    OUTDATED = auto()
    """Its configuration or packages have changed, so the next job gets a new process."""
    HUNG = auto()
    """The watchdog has killed it for not answering."""
    BACKOFF = auto()
    """It has crashed, and may be started again after a pause."""
    FAILED = auto()
    """It has crashed too often, and is given up."""


class ServerEvent(Enum):
    """What can happen to a server."""

    NEEDED = auto()
    ADMITTED = auto()
    STARTED = auto()
    RECONFIGURED = auto()
    KILLED_FOR_SILENCE = auto()
    CRASHED = auto()
    PAUSE_ENDED = auto()
    GAVE_UP = auto()
    STOPPED = auto()


_S, _E = ServerState, ServerEvent
_ENDINGS = {_E.RECONFIGURED: _S.OUTDATED, _E.CRASHED: _S.BACKOFF, _E.STOPPED: _S.STOPPED}
_TRANSITIONS = {
    _S.STOPPED: {_E.NEEDED: _S.WAITING},
    _S.WAITING: {_E.ADMITTED: _S.STARTING, _E.STOPPED: _S.STOPPED},
    _S.STARTING: {_E.STARTED: _S.READY, **_ENDINGS},
    _S.READY: {_E.KILLED_FOR_SILENCE: _S.HUNG, **_ENDINGS},
    _S.HUNG: _ENDINGS,
    _S.OUTDATED: {_E.CRASHED: _S.STOPPED, _E.STOPPED: _S.STOPPED},
    _S.BACKOFF: {_E.PAUSE_ENDED: _S.STOPPED, _E.GAVE_UP: _S.FAILED, _E.RECONFIGURED: _S.STOPPED},
    _S.FAILED: {_E.RECONFIGURED: _S.STOPPED},
}


def advance(state: ServerState, event: ServerEvent) -> ServerState:
    """Events race, as a crash does with a change of settings, so one that no longer applies changes nothing."""
    return _TRANSITIONS[state].get(event, state)


@frozen(kw_only=True)
class ServerStatus:
    """One checker at one moment, for `passive-lsp status` and the journal."""

    resolved: ResolvedServer
    state: ServerState
    is_idle: bool
    failure: str | None
    """Why the server was given up, if it was."""
    source: SourceStatus | None
    started_at: float
    """When, by `time.monotonic`, its process was last started."""
    started_on_clock: int
    """The same moment by `time.time_ns`, to compare with the times of files."""

    @property
    def read_disk_at(self) -> float:
        """All that it says now rests on what it has read since this moment."""
        return max(self.started_at, self.source.read_disk_at if self.source else 0)

    @property
    def activity(self) -> str:
        """The state, in the word that people are shown."""
        if self.state is ServerState.FAILED:
            return "failed"
        if self.state is ServerState.READY:
            return "ready" if self.is_idle else "checking"
        return "stopped" if self.is_idle else "starting"
