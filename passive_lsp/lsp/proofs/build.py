"""Proof for a server that builds the project on each save, and pushes other results before the build's."""

import time
from collections.abc import Sequence

from passive_lsp.lsp.handshake import Handshake
from passive_lsp.lsp.proofs.base import EmitItems, Proof

_AFTER_A_BUILD, _WITHOUT_A_BUILD = 1.0, 3.0  # seconds


class Build(Proof):
    """The last push stands once the build has ended and the server is quiet. No version tells it from the others."""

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
