"""What a checker reports about its server."""

from attrs import frozen

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.engine.checking.server_state import ServerState
from passive_lsp.source import SourceStatus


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
