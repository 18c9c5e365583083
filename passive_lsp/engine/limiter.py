"""Keeps the number of running servers within `max_servers`."""

import asyncio
from typing import Protocol


class Stoppable(Protocol):
    idle_since: float | None
    should_rest: bool

    def ask_to_rest(self) -> None: ...


class ServerLimiter:
    def __init__(self, size: int) -> None:
        self._size = size
        self._tenants: set[Stoppable] = set()
        self.changed = asyncio.Event()
        """To be set when a tenant falls idle."""
        self.waiting: set[Stoppable] = set()

    async def admit(self, tenant: Stoppable) -> None:
        """Returns when there is room. The server that has been idle longest makes way; a busy one never does."""
        self.waiting.add(tenant)
        try:
            while len(self._tenants) >= self._size:
                idle = [other for other in self._tenants if other.idle_since and not other.should_rest]
                leaving = sum(other.should_rest for other in self._tenants)
                if idle and leaving < len(self.waiting):
                    min(idle, key=lambda other: other.idle_since or 0).ask_to_rest()
                self.changed.clear()
                await self.changed.wait()
        finally:
            self.waiting.discard(tenant)
        self._tenants.add(tenant)

    def release(self, tenant: Stoppable) -> None:
        self._tenants.discard(tenant)
        self.changed.set()
