"""Keeps the number of running servers within `max_servers`."""

import asyncio
import time
from typing import Protocol

from attrs import define


@define(eq=False)
class Slot:
    """One server's place among the running ones. Only `ServerLimiter` writes its fields."""

    wake: asyncio.Event
    """Wakes the server's checker."""
    tool: str = ""
    """The server's name. A monorepo can have one such server for each package."""
    idle_since: float | None = None
    is_reclaimed: bool = False
    """The checker should stop the server as soon as it has no work."""


class SharedLimit(Protocol):
    """A further limit, which holds for several workspaces together."""

    async def acquire(self, slot: Slot) -> None: ...

    def release(self, slot: Slot) -> None: ...


class ServerLimiter:
    """Owns the slots of one workspace's servers."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._taken: set[Slot] = set()
        self._waiting: set[Slot] = set()
        self._changed = asyncio.Event()
        self._shared: SharedLimit | None = None

    def share(self, limit: SharedLimit) -> None:
        """Call this before any server starts."""
        self._shared = limit

    @property
    def has_room(self) -> bool:
        return len(self._taken) + len(self._waiting) < self._size

    async def acquire(self, slot: Slot) -> None:
        """Wait until there is room. The server that has been idle longest is stopped for it; a busy one never is."""
        self._waiting.add(slot)
        try:
            while len(self._taken) >= self._size:
                idle = [other for other in self._taken if other.idle_since and not other.is_reclaimed]
                if idle and sum(other.is_reclaimed for other in self._taken) < len(self._waiting):
                    self.reclaim(min(idle, key=lambda other: other.idle_since or 0))
                self._changed.clear()
                await self._changed.wait()
        finally:
            self._waiting.discard(slot)
        self._taken.add(slot)
        if self._shared:
            await self._shared.acquire(slot)

    def set_idle(self, slot: Slot, is_idle: bool) -> None:
        if is_idle and slot.idle_since is None:
            self._changed.set()
        slot.idle_since = (slot.idle_since or time.monotonic()) if is_idle else None

    def is_superseded(self, slot: Slot) -> bool:
        """Whether this idle server's tool has worked at another root since."""
        others = (other for other in self._taken if other is not slot and other.tool == slot.tool)
        return any(other.idle_since is None or other.idle_since > (slot.idle_since or 0) for other in others)

    def reclaim(self, slot: Slot) -> None:
        slot.is_reclaimed = True
        slot.wake.set()

    def release(self, slot: Slot) -> None:
        if self._shared:
            self._shared.release(slot)
        slot.is_reclaimed = False
        self._taken.discard(slot)
        self._changed.set()
