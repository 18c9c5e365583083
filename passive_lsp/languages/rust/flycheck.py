"""The proof for rust-analyzer."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from functools import cached_property

from passive_lsp.files.scan_result import FileEvent
from passive_lsp.languages.rust.coverage import RustCoverage
from passive_lsp.lsp.proofs.project import WholeProject
from passive_lsp.lsp.session import Session


class Flycheck(WholeProject):
    """rust-analyzer runs `cargo check` on request, and pushes what it says. The proof owns when that last ran."""

    accepts_pushes = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._checked_under: object = None
        self._began = 0
        self._followed: set[str] = set()
        """The files that were changed or asked about. An edit to another file can take them out of the build."""

    def notice_files(self, events: Mapping[str, FileEvent]) -> None:
        super().notice_files(events)
        self._followed.update(filter(self.session.resolved.server.language_of, events))
        self._followed.difference_update(path for path, event in events.items() if event is FileEvent.DELETED)

    async def finish(self, paths: Sequence[str]) -> None:
        session, handlers = self.session, self.session.handlers
        has_news = not self._followed.issuperset(paths)
        self._followed.update(filter(session.resolved.server.language_of, paths))
        # A new status means that the workspace was reloaded, which cancels a check and clears its results.
        while self.disk_changed or handlers.status is not self._checked_under:
            await session.barrier(paths[0])
            await session.until(lambda: handlers.status.get("quiescent") and not handlers.in_progress)
            if handlers.health_error:
                return
            begun, status, self._began = handlers.begun, handlers.status, time.time_ns()
            began = time.monotonic()
            session.connection.notify("rust-analyzer/runFlycheck", {"textDocument": None})
            await self._progress_ends(begun, paths[0], "flycheck")
            self.disk_changed, self._checked_under, self.read_disk_at = False, status, began
            await self._mark_uncovered()
            has_news = False
        if has_news:
            await self._mark_uncovered()

    async def _mark_uncovered(self) -> None:
        if self._coverage is None:
            return
        failing = {
            path
            for path, publish in self.session.handlers.published.items()
            if any(isinstance(item, dict) and item.get("severity") == 1 for item in publish.items)
        }
        causes = await asyncio.to_thread(self._coverage.causes, list(self._followed), failing, self._began)
        for path, cause in causes.items():
            self.mark(path, cause)

    @cached_property
    def _coverage(self) -> RustCoverage | None:
        resolved, variables = self.session.resolved, self.session.variables
        target = variables.get("CARGO_BUILD_BUILD_DIR") or variables.get("CARGO_TARGET_DIR")
        return RustCoverage(resolved, resolved.root / target) if target else None
