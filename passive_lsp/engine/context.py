"""What the checkers of one workspace share."""

import asyncio
from collections.abc import Awaitable, Callable

from attrs import field, frozen

from passive_lsp.catalog.router import Router
from passive_lsp.catalog.settings import Settings
from passive_lsp.core.registry import Registry
from passive_lsp.engine.limiter import ServerLimiter
from passive_lsp.engine.state import ConversationState
from passive_lsp.files.scanner import Scanner
from passive_lsp.journal.journal import Journal


@frozen
class EngineContext:
    settings: Settings
    router: Router
    tree: Scanner
    pool: ServerLimiter
    journal: Journal
    scan: Callable[[], Awaitable[None]]
    """Scan the disk and hand out what changed."""
    registry: Registry = field(factory=Registry)
    memories: list[ConversationState] = field(factory=list)
    progress: asyncio.Event = field(factory=asyncio.Event)
    """Set whenever a checker has finished a step."""
