"""The states of a server's process, and the events that lead from one to another."""

from enum import Enum, auto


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
