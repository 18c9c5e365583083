"""Proofs after which the server has pushed all that it knows about the whole project."""

import time
from abc import abstractmethod
from collections.abc import Sequence

from passive_lsp.lsp.handshake import Handshake
from passive_lsp.lsp.proofs.base import EmitItems, Proof
from passive_lsp.lsp.proofs.pull import Pull
from passive_lsp.lsp.session import Session

_AFTER_A_BUILD, _WITHOUT_A_BUILD = 1.0, 3.0  # seconds


class WholeProject(Proof):
    """Waits for a check of the project to end, and then takes the last publish for every file."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.disk_changed = True

    @property
    def can_be_interrupted(self) -> bool:
        return False

    @property
    def relies_on_publishes(self) -> bool:
        return True

    def notice_disk(self, *, files_came_or_went: bool) -> None:
        self.disk_changed = True

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        marked = list(self.uncovered)  # A file that loses its mark needs a result that says so.
        await self.finish(paths)
        self.disk_changed = False
        published = self.session.handlers.published
        for path in dict.fromkeys([*paths, *published, *self.uncovered, *marked]):
            answer(path, published[path].items if path in published else [])

    @abstractmethod
    async def finish(self, paths: Sequence[str]) -> None:
        """Return when the last push has arrived."""

    async def _progress_ends(self, begun: int, path: str, token: str = "") -> None:
        """Wait for work that began after the count stood at *begun*. The final pushes come after its end."""
        handlers = self.session.handlers
        await self.session.until(lambda: any(n > begun and token in name for name, n in handlers.began.items()))
        while handlers.begun > begun:
            await self.session.until(lambda: not handlers.in_progress)
            begun = handlers.begun
            await self.session.barrier(path)


class Recheck(WholeProject, Pull):
    """A save starts a check of the project on disk. Open files are pulled, since they may differ from it."""

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        asked = set(paths)
        await super().prove(paths, lambda path, items: None if path in asked else answer(path, items))
        await Pull.prove(self, paths, answer)

    async def finish(self, paths: Sequence[str]) -> None:
        await self.session.barrier(paths[0])
        if self.disk_changed:
            await self.session.until(lambda: not self.session.handlers.in_progress)
            begun = self.session.handlers.begun
            self.session.documents.save(paths[0])
            await self._progress_ends(begun, paths[0])


class Build(Proof):
    """The proof for a server that builds the project on each save, and pushes other results before the build's.

    The last push stands once the build has ended and the server is quiet. No version tells it from the others.
    """

    handshake = Handshake(sends_settings=True)
    saves_every_change = True
    may_ignore_overlay = True

    @property
    def can_be_interrupted(self) -> bool:
        return False

    @property
    def relies_on_publishes(self) -> bool:
        return True

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        session, handlers = self.session, self.session.handlers
        begun = handlers.begun
        for path in paths[-1:]:
            await session.barrier(path)
        while True:
            await session.until(lambda: not handlers.in_progress)
            quiet = _WITHOUT_A_BUILD if handlers.begun == begun else _AFTER_A_BUILD
            began = time.monotonic()
            await session.activity(quiet)
            if time.monotonic() - began >= quiet and not handlers.in_progress:
                break
        for path in paths:
            answer(path, handlers.published[path].items if path in handlers.published else [])
