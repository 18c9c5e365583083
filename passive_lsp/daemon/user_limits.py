"""The bounds on one user's servers and idle daemons. Daemons agree through files, so none depends on another."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from passive_lsp.engine import Slot
from passive_lsp.log import log
from passive_lsp.system.state_dir import make_private, state_folder, user_state_folder

_PAUSE = 0.05  # seconds between two tries for a place
_ASK_AGAIN = 1.5  # seconds; another daemon may take the place that was given up for us
_IDLE_PAUSE = 0.2  # seconds
_LEAST_IDLE = 5.0  # seconds
_FORGOTTEN = 86400  # seconds


class ServerPlaces:
    """Owns the places that this daemon's servers hold among all of the user's.

    A place is a lock, which the system frees if its holder dies. While the server is idle, a file beside the lock says
    since when. A daemon that needs a place deletes the oldest such file, and that server is then stopped.
    """

    def __init__(self, size: int, reclaim: Callable[[Slot], None]) -> None:
        self._folder = user_state_folder() / "servers"
        self._size, self._reclaim = size, reclaim
        self._held: dict[Slot, tuple[FileLock, Path, asyncio.Task[None]]] = {}

    async def acquire(self, slot: Slot) -> None:
        asked_at = -_ASK_AGAIN
        try:
            make_private(self._folder)
            while not any(self._take(number, slot) for number in range(self._size)):
                if time.monotonic() - asked_at > _ASK_AGAIN and self._ask_longest_idle():
                    asked_at = time.monotonic()
                await asyncio.sleep(_PAUSE)
        except OSError as error:  # A full disk must not keep every server from starting.
            log().warning("server.uncounted", cause=str(error))

    def release(self, slot: Slot) -> None:
        if slot in self._held:
            lock, idle_mark, watching = self._held.pop(slot)
            watching.cancel()
            with suppress(OSError):
                idle_mark.unlink()
            lock.release()

    def _take(self, number: int, slot: Slot) -> bool:
        lock, idle_mark = FileLock(self._folder / f"{number}.lock", mode=0o600), self._folder / f"{number}.idle"
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return False
        self._held[slot] = lock, idle_mark, asyncio.create_task(self._give_way_when_asked(slot, idle_mark))
        idle_mark.unlink(missing_ok=True)
        return True

    def _ask_longest_idle(self) -> bool:
        marks = _times([self._folder / f"{number}.idle" for number in range(self._size)])
        for mark in sorted(marks, key=marks.__getitem__):
            with suppress(FileNotFoundError, PermissionError):  # On Windows, another daemon may have it open.
                mark.unlink()
                return True
        return False

    async def _give_way_when_asked(self, slot: Slot, idle_mark: Path) -> None:
        marked: float | None = None
        while marked is None or idle_mark.exists():
            if slot.idle_since != marked:
                with suppress(OSError):
                    idle_mark.touch(0o600) if slot.idle_since else idle_mark.unlink()
                    marked = slot.idle_since
            await asyncio.sleep(_IDLE_PAUSE)
        log().info("server.gives_way")
        self._reclaim(slot)


class RecentRoots:
    """Owns one daemon's entry in the list of when each of the user's daemons was last used."""

    def __init__(self, root: Path) -> None:
        self._entry = user_state_folder() / "daemons" / state_folder(root).name
        self._noted = 0.0

    def is_crowded_out(self, last_use: float, most: int) -> bool:
        """Whether *most* other daemons have been used since *last_use*, a monotonic time. Call this regularly."""
        with suppress(OSError):
            if last_use != self._noted:
                make_private(self._entry.parent)
                self._entry.touch(0o600)
                self._noted = last_use
            elif time.monotonic() - last_use > _LEAST_IDLE:
                times = _times(list(self._entry.parent.iterdir()))
                for entry in [entry for entry, used in times.items() if used < time.time() - _FORGOTTEN]:
                    entry.unlink(missing_ok=True)
                return sum(used > times.get(self._entry, 0) for used in times.values()) >= most
        return False


def _times(files: list[Path]) -> dict[Path, float]:
    times = {}
    for file in files:
        with suppress(FileNotFoundError):
            times[file] = file.stat().st_mtime
    return times
