"""What the checkers of one workspace share."""

import asyncio
import os
from collections import ChainMap
from collections.abc import Collection, Sequence

from attrs import Factory, field, frozen

from passive_lsp.catalog.router import Router
from passive_lsp.catalog.settings import Settings
from passive_lsp.core.registry import Registry
from passive_lsp.engine.limiter import ServerLimiter
from passive_lsp.engine.state import ConversationState
from passive_lsp.files.present_copy import PresentCopy
from passive_lsp.files.scanner import Scanner
from passive_lsp.journal.journal import Journal
from passive_lsp.source import SourceFactory


@frozen(kw_only=True)
class EngineContext:
    """References to the shared services. It owns none of their state, and holds no way to call the engine."""

    settings: Settings
    router: Router
    scanner: Scanner
    limiter: ServerLimiter
    journal: Journal
    make_source: SourceFactory
    conversations: Sequence[ConversationState]
    """The open conversations. The engine owns the list."""
    registry: Registry = field(factory=Registry)
    present_copy: PresentCopy = Factory(lambda self: PresentCopy(self.scanner), takes_self=True)
    slow_checks: asyncio.Semaphore = field(factory=lambda: asyncio.Semaphore(max(os.cpu_count() or 0, 2)))
    """A check of a whole project holds it while it runs for a stop."""
    progress: asyncio.Event = field(factory=asyncio.Event)
    """Set whenever a checker has finished a job. Turns wait on it."""
    scan_requests: asyncio.Queue[asyncio.Future[None]] = field(factory=asyncio.Queue)
    """The engine resolves each future here after a scan. So no checker has to call the engine."""

    async def next_scan(self) -> None:
        """Wait until a scan has started after this call, and the checkers have been told all that it found."""
        self.scan_requests.put_nowait(done := asyncio.get_running_loop().create_future())
        await done

    def edited_paths(self) -> Collection[str]:
        """The files that any open conversation has changed."""
        return ChainMap(*(state.edits.changes for state in self.conversations))

    def followed_paths(self, server: str) -> set[str]:
        """The files in which *server* has found problems that are new to some conversation."""
        return {path for state in self.conversations for path in state.tracker.followed(server)}
