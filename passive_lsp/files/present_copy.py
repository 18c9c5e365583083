"""A copy of the project as it is now, on which checks can build without touching the project's own output."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

from attrs import define, field

from passive_lsp.files.project_copy import ProjectCopy
from passive_lsp.files.scan_result import ScanResult
from passive_lsp.files.scanner import Scanner

_T = TypeVar("_T")


@define(eq=False)
class Mirror:
    """One copy, with the record of what has changed in it and what was built."""

    copy: ProjectCopy
    lock: asyncio.Lock = field(factory=asyncio.Lock)
    """Whoever writes to the copy holds it."""
    revision: int = 0
    changed_in: dict[str, int] = field(factory=dict)
    built_in: dict[tuple[str, ...], int] = field(factory=dict)
    """These give the revision in which each file last changed, and in which each build last ran."""
    users: int = 0


class PresentCopy:
    """Owns the workspace's `Mirror`, which is made on first use and then kept up to date file by file."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._mirror: Mirror | None = None
        self._retired: list[Mirror] = []
        self._changed: set[str] = set()
        self._is_outdated = False
        self._updating = asyncio.Lock()

    def take_scan(self, scan: ScanResult) -> None:
        if self._mirror or self._updating.locked():
            self._changed.update(scan.events)
            self._is_outdated |= bool(scan.installs) or any(map(self._scanner.places.is_in_packages, scan.unlisted))

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[Mirror]:
        """Raises `OSError` or `TooLargeToCopy`."""
        async with self._updating:
            mirror = await self._updated()
            mirror.users += 1
        try:
            yield mirror
        finally:
            mirror.users -= 1

    async def close(self) -> None:
        async with self._updating:
            self._retire()
            await self._remove_retired()

    async def _updated(self) -> Mirror:
        if self._is_outdated:
            self._retire()
        await self._remove_retired()
        if self._mirror is None:
            self._changed, self._is_outdated = set(), False
            mirror = Mirror(ProjectCopy(self._scanner.root, self._scanner.places))
            self._retired.append(mirror)  # It stays there if it cannot be filled.
            await to_its_end(partial(mirror.copy.fill, list(self._scanner.paths), {}))
            await to_its_end(mirror.copy.add_repository)
            self._mirror = self._retired.pop()
        mirror = self._mirror
        if self._changed:
            async with mirror.lock:
                changed, self._changed = self._changed, set()
                mirror.revision += 1
                mirror.changed_in |= dict.fromkeys(changed, mirror.revision)
                try:
                    await to_its_end(lambda: mirror.copy.refresh(changed))
                except OSError:
                    self._is_outdated = True
                    raise
        return mirror

    def _retire(self) -> None:
        self._retired += filter(None, [self._mirror])
        self._mirror = None

    async def _remove_retired(self) -> None:
        for mirror in [one for one in self._retired if not one.users]:
            self._retired.remove(mirror)
            await to_its_end(mirror.copy.remove)


async def to_its_end(work: Callable[[], _T]) -> _T:
    """A thread cannot be cancelled, and the copy must not be used or removed while one writes to it."""
    running = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(running)
    finally:
        await asyncio.wait([running])
