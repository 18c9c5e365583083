"""One model history's view of a workspace."""

import asyncio
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import TypeVar

from passive_lsp.core.attachment import Attachment, AttachmentBuilder, Draft
from passive_lsp.core.baseline import Baseline
from passive_lsp.core.diagnostic import Diagnostic, Severity
from passive_lsp.core.edits import Edits
from passive_lsp.core.render import Unchecked
from passive_lsp.engine.checker import Checker
from passive_lsp.engine.hub import Hub
from passive_lsp.engine.memory import Memory
from passive_lsp.log import log

_T = TypeVar("_T")


class Conversation:
    """Made by `Workspace.conversation`. The plain methods may be called from any thread."""

    def __init__(self, hub: Hub, *, read_only: bool, keep: Callable[[Diagnostic], bool] | None) -> None:
        self._hub = hub
        self._settings = settings = hub.site.settings
        self._loop = asyncio.get_running_loop()
        self._said: set[tuple[str, str]] = set()
        builder = AttachmentBuilder(
            hub.site.registry,
            max_per_file=settings.max_per_file,
            max_total=settings.max_total,
            max_chars=settings.max_chars,
            remember_files=settings.remember_files,
            severity=Severity.HINT,  # each server's own threshold was applied on arrival
            keep=keep and partial(_keeps, keep),
        )
        self._memory = Memory(builder, Edits())
        builder.news.baseline = Baseline(self._memory.edits) if settings.baseline else None
        builder.news.is_settled = partial(hub.is_settled, self._memory)
        if not read_only:
            hub.join(self._memory)

    async def before_turn(self, *, wait: float | None = None) -> Attachment | None:
        """What the edits since the last turn broke or fixed. None means that there is nothing to say.

        By default it waits at most the `wait` setting, and only if there is a new edit. An explicit *wait*
        covers all unfinished work.
        """
        return _deliver(await self._draft_turn(wait))

    async def before_stop(self, *, wait: float | None = None) -> Attachment | None:
        """Finish the wider check, within *wait* or the `stop_wait` setting. Returns the errors that stand, once."""
        return _deliver(await self._draft_stop(wait))

    def edited(self, path: str | os.PathLike[str]) -> None:
        """An optional hint: starts the check at once, covers an ignored file, and keeps the edit from others."""
        root = self._hub.site.tree.root
        file = Path(os.path.realpath(root / path))
        if file.is_relative_to(root):
            self._on_loop(lambda: self._claim(file.relative_to(root).as_posix()))

    def forget(self) -> None:
        """After a compaction: deliver again what still stands."""
        self._on_loop(self._said.clear)
        self._on_loop(self._memory.builder.forget)

    def standing(self) -> list[Diagnostic]:
        """The new problems that were there at the last check, told or not. Drains nothing."""
        return self._on_loop(lambda: self._memory.builder.standing() if self._is_open else [])

    def dismiss(self, diagnostic: Diagnostic) -> None:
        """Say no more about this problem, wherever edits move it."""
        self._on_loop(lambda: self._memory.builder.dismiss(diagnostic))

    def close(self) -> None:
        """Its turns are None from now on. The servers stay for the other conversations."""
        self._on_loop(lambda: self._hub.leave(self._memory))

    @property
    def _is_open(self) -> bool:
        return self._memory in self._hub.site.memories

    async def _draft_turn(self, wait: float | None) -> Draft | None:
        if wait is None:
            await self._settle(self._settings.wait, self._turn_may_go)
        else:
            await self._settle(wait, self._is_all_done)
        if not self._is_open:
            return None
        self._memory.has_new_edit = False
        unchecked = dict(self._unchecked())
        fresh = [item for item, once in unchecked.items() if once not in self._said]
        notes = [note for path in self._memory.awaited for note in self._hub.site.router.route(path).notes]
        draft = self._memory.builder.draft(fresh, notes)
        seen = self._memory.awaited - {item.path for item in fresh}
        if draft is None:
            self._memory.awaited -= seen
            return None

        def commit() -> None:
            draft.commit()
            told = draft.attachment.unchecked
            # After "still checking", silence would read as clean, so a failure is worth saying again.
            pending = {item.path for item in told if item.pending}
            self._said = {once for once in self._said if once[0] not in pending}
            self._said.update(unchecked[item] for item in told if not item.pending)

        return Draft(draft.attachment, commit)

    async def _draft_stop(self, wait: float | None) -> Draft | None:
        deadline = self._loop.time() + (self._settings.stop_wait if wait is None else wait)
        if self._is_open:
            await self._hub.scan()
        for checker in self._checkers():
            server = checker.launch.server
            edited = [change.path for change in self._memory.edits if checker.territory.is_source(change.path)]
            if edited and server.sweep == "none" and server.reach == "project":
                checker.check_importers(await asyncio.to_thread(checker.territory.words.importers, edited))
        await self._settle(deadline - self._loop.time(), self._is_all_done)
        return self._memory.builder.draft_for_stop() if self._is_open else None

    async def _settle(self, wait: float, is_done: Callable[[], bool]) -> None:
        """Scan and wait. Having waited, scan again: nothing may be shown for text that is no longer on disk."""
        deadline = self._loop.time() + wait
        while self._is_open:
            await self._hub.scan()
            cutoff = deadline - self._hub.scan_seconds
            if is_done() or self._loop.time() >= cutoff:
                return
            await self._hub.until(is_done, cutoff)

    def _turn_may_go(self) -> bool:
        if not self._memory.has_new_edit:
            return True
        return all(
            checker.is_idle or not (checker.agenda.unfinished or checker.has_quick_sweep(self._settings.wait / 2))
            for checker in self._checkers()
        )

    def _is_all_done(self) -> bool:
        return all(checker.is_idle for checker in self._checkers())

    def _checkers(self) -> list[Checker]:
        return list(self._hub.checkers.values()) if self._is_open else []

    def _unchecked(self) -> Iterator[tuple[Unchecked, tuple[str, str]]]:
        """Each with the key under which it is said only once: one file's trouble, or one server's."""
        memory, site = self._memory, self._hub.site
        for path in sorted(memory.awaited):
            route = site.router.route(path)
            if path in memory.unreadable:
                if route.launches:
                    yield (
                        Unchecked(path, memory.unreadable[path], pending=False),
                        (path, memory.unreadable[path]),
                    )
                continue
            for obstacle in route.obstacles if path in site.tree.paths else ():
                yield Unchecked(path, obstacle, pending=False), ("", obstacle)
            for checker in self._checkers():
                if item := checker.status_of(path):
                    yield item, ("" if item.reason == checker.supervisor.failure else path, item.reason)
        for checker in self._checkers():
            if checker.failed and checker.territory.is_changed_by(memory.edits):
                for path in checker.failed.keys() - memory.awaited:
                    yield Unchecked(path, checker.failed[path], pending=False), (path, checker.failed[path])

    def _claim(self, path: str) -> None:
        if self._is_open:
            self._memory.claims.add(path)
            self._hub.scan_soon()

    def _on_loop(self, action: Callable[[], _T]) -> _T:
        """All state belongs to the workspace's event loop, but frameworks run tools on threads."""
        if asyncio._get_running_loop() is self._loop or not self._loop.is_running():
            return action()

        async def act() -> _T:
            return action()

        future: Future[_T] = asyncio.run_coroutine_threadsafe(act(), self._loop)
        return future.result()


def _deliver(draft: Draft | None) -> Attachment | None:
    if draft is None:
        return None
    attachment = draft.deliver()
    log().info(
        "attachment.delivered",
        diagnostics=len(attachment.diagnostics),
        omitted=attachment.omitted,
        fixed=attachment.fixed,
        unchecked=len(attachment.unchecked),
        characters=len(attachment.text),
    )
    return attachment


def _keeps(keep: Callable[[Diagnostic], bool], diagnostic: Diagnostic) -> bool:
    """The predicate also runs behind the turn, where its failure must not cost the other conversations a scan."""
    try:
        return keep(diagnostic)
    except Exception:
        log().exception("keep.failed", path=diagnostic.path)
        return True
