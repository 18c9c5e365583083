"""Proof for a server that calls every file clean, with the right version, until it has scanned the project."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from passive_lsp.lsp.proofs.base import EmitItems
from passive_lsp.lsp.proofs.publish import Publish

_WITHOUT_A_SCAN = 3.0  # After this many seconds it is taken for a release that has none.


class AfterScan(Publish):
    """Only a publish for a text that was sent after the scan counts."""

    _has_scanned = False

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        session, handlers = self.session, self.session.handlers
        if not self._has_scanned:
            with suppress(TimeoutError):
                async with asyncio.timeout(_WITHOUT_A_SCAN):
                    await session.until(lambda: handlers.begun > 0)
            await session.until(lambda: not handlers.in_progress)
            for path, document in list(session.documents.open.items()):
                session.documents.change(path, document.text)
            self._has_scanned = True
        await super().prove(paths, answer)
