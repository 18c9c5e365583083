"""Takes the turns of one model history: scans, waits for proof, and drafts what to say."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from attrs import evolve

from passive_lsp.core.attachment import AttachmentBuilder, Draft
from passive_lsp.core.baseline import Baseline
from passive_lsp.core.diagnostic import Diagnostic, Severity
from passive_lsp.core.edits import Edits
from passive_lsp.core.problems import Problem
from passive_lsp.core.render import Unchecked
from passive_lsp.engine.checking.checker import Checker
from passive_lsp.engine.conversation.recorder import TurnRecorder
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.state import ConversationState
from passive_lsp.log import log
from passive_lsp.lsp.client import NOT_WORKING, LspClient
from passive_lsp.lsp.queries import ServerQueries

_MOST_EXPLAINED = 3  # errors in one turn


class TurnRunner:
    """It hears of nothing until its memory has joined the hub."""

    def __init__(
        self, hub: Engine, keep: Callable[[Diagnostic], bool] | None = None, *, with_baseline: bool = False
    ) -> None:
        self.hub = hub
        self._settings = settings = hub.site.settings
        self._loop = asyncio.get_running_loop()
        self.notes: list[str] = []
        builder = AttachmentBuilder(
            hub.site.registry,
            max_per_file=settings.max_per_file,
            max_total=settings.max_total,
            max_chars=settings.max_chars,
            remember_files=settings.remember_files,
            max_tries=settings.max_tries,
            severity=Severity.HINT,  # each server's own threshold was applied on arrival
            keep=keep,
        )
        self.memory = ConversationState(builder, Edits())
        builder.tracker.baseline = Baseline(self.memory.edits) if settings.baseline or with_baseline else None
        builder.tracker.is_settled = partial(hub.is_settled, self.memory)
        self._minutes = TurnRecorder(hub, self.memory)

    @property
    def is_open(self) -> bool:
        return self.memory in self.hub.site.memories

    def claim(self, path: str | os.PathLike[str]) -> None:
        """Takes effect with the next scan."""
        root = self.hub.site.tree.root
        file = Path(os.path.realpath(root / path))
        if file.is_relative_to(root):
            self.memory.claims.add(file.relative_to(root).as_posix())

    def forget(self) -> None:
        self.memory.failures_told.clear()
        self.memory.builder.forget()

    def limit_bytes(self, limit: int) -> None:
        self.memory.builder.caps = evolve(self.memory.builder.caps, max_bytes=limit)

    async def draft_turn(self, wait: float | None = None, *, at_most: float | None = None) -> Draft | None:
        began = time.monotonic()
        is_done: Callable[[], bool] = self._is_all_done
        if wait is None:
            wait = min(self._settings.wait, at_most or self._settings.wait)
            is_done = partial(self._turn_may_go, began + wait)
        await self._settle(wait, is_done)
        advice = {}
        if self.is_open and (stuck := self.memory.builder.needing_help()):
            advice = await self._advice(stuck, began + wait - time.monotonic() - self.hub.scan_seconds)
            await self._settle(began + wait - time.monotonic(), is_done)
        if not self.is_open:
            return None
        memory = self.memory
        memory.has_new_edit = False
        unchecked = dict(self._unchecked())
        # A file that has been checked since it failed is trusted again, so its next failure is news.
        failing = {"", *memory.unreadable, *(path for checker in self._checkers() for path in checker.agenda.failed)}
        failing.update(item.path for item in unchecked)
        memory.failures_told = {once for once in memory.failures_told if once[0] in failing}
        # A server that runs but cannot check is named again with each edit that it would have called clean.
        edited = {path for path, turn in memory.builder.edited_in_turn.items() if turn == memory.builder.turn}
        memory.failures_told -= {once for once in memory.failures_told if once[0] in edited and NOT_WORKING in once[1]}
        untold = [item for item, once in unchecked.items() if once not in memory.failures_told]
        notes = [note for path in memory.awaited for note in self.hub.site.router.route(path).notes]
        record = self._minutes.begin("turn", began, list(unchecked))
        draft = memory.builder.draft(untold, [*self.notes, *notes], advice)
        if draft is None:
            record(None)
            memory.awaited.clear()
            return None

        def commit() -> None:
            draft.commit()
            told = draft.attachment.unchecked
            # After "still checking", silence would read as clean, so a failure is worth saying again.
            pending = {item.path for item in told if item.pending}
            memory.failures_told = {once for once in memory.failures_told if once[0] not in pending}
            memory.failures_told.update(unchecked[item] for item in told if not item.pending)
            record(draft.attachment)

        return Draft(draft.attachment, commit)

    async def draft_stop(self, wait: float | None = None) -> Draft | None:
        began = time.monotonic()
        await self._settle_widely(self._settings.stop_wait if wait is None else wait)
        if not self.is_open:
            return None
        record = self._minutes.begin("stop", began, [item for item, _ in self._unchecked()])
        if (draft := self.memory.builder.draft_for_stop()) is None:
            record(None)
            return None

        def commit() -> None:
            draft.commit()
            record(draft.attachment)

        return Draft(draft.attachment, commit)

    async def survey(self, wait: float) -> tuple[list[Diagnostic], list[Unchecked]]:
        """All that is new, after the wider check, and what could not be checked."""
        await self._settle_widely(wait)
        return self.memory.builder.standing(), [item for item, _ in self._unchecked()]

    async def _advice(self, problems: list[Problem], seconds: float) -> dict[Diagnostic, list[str]]:
        """What does not come in time is asked for again after the next edit."""
        advice = {}
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for problem in problems[:_MOST_EXPLAINED]:
                    job = partial(_fix_hints, diagnostic=problem.diagnostic)
                    try:
                        advice[problem.diagnostic] = await self.hub.checkers[problem.server].errands.run(job)
                    except Exception as error:  # help is never worth a turn
                        log().warning("advice.failed", server=problem.server, cause=repr(error))
                        advice[problem.diagnostic] = []
        return advice

    async def _settle_widely(self, wait: float) -> None:
        deadline = self._loop.time() + wait
        widened_at: dict[str, int] | None = None
        if self.is_open:
            await self.hub.scan(thorough=True)
        # A change that comes meanwhile drops the wider work.
        while widened_at is None or (widened_at != self._generations() and self._loop.time() < deadline):
            widened_at = self._generations()
            for checker in self._checkers():
                checker.widen([change.path for change in self.memory.edits])
            await self._settle(deadline - self._loop.time(), self._is_all_done)

    def _generations(self) -> dict[str, int]:
        return {checker.key: checker.results.generation for checker in self._checkers()}

    async def _settle(self, wait: float, is_done: Callable[[], bool]) -> None:
        """Scan and wait. Having waited, scan again: nothing may be shown for text that is no longer on disk."""
        deadline, has_waited = self._loop.time() + wait, False
        while self.is_open:
            await self.hub.scan(programs=not has_waited)
            has_waited = True
            cutoff = deadline - self.hub.scan_seconds
            if is_done() or self._loop.time() >= cutoff:
                break
            await self.hub.until(is_done, cutoff)
        self.memory.recent = Edits()

    def _turn_may_go(self, deadline: float) -> bool:
        if not self.memory.has_new_edit:
            return True
        left = deadline - time.monotonic()
        return all(
            checker.is_idle or not (checker.agenda.unfinished or checker.has_quick_sweep(left / 2))
            for checker in self._checkers()
        )

    def _is_all_done(self) -> bool:
        return all(checker.is_idle for checker in self._checkers())

    def _checkers(self) -> list[Checker]:
        return list(self.hub.checkers.values()) if self.is_open else []

    def _unchecked(self) -> Iterator[tuple[Unchecked, tuple[str, str]]]:
        """Each with the key under which it is said only once: one file's trouble, or one server's."""
        memory, site = self.memory, self.hub.site
        for path in sorted(memory.awaited):
            route = site.router.route(path)
            if path in memory.unreadable:
                if route.resolved_servers:
                    yield Unchecked(path, memory.unreadable[path], pending=False), (path, memory.unreadable[path])
                continue
            for obstacle in route.obstacles if path in site.tree.paths else ():
                yield Unchecked(path, obstacle, pending=False), ("", obstacle)
            for checker in self._checkers():
                if item := checker.status_of(path):
                    yield item, ("" if item.reason == checker.supervisor.failure else path, item.reason)
        for checker in self._checkers():
            # A check may end between two turns and be overtaken by the next edit. Its file must not pass for clean.
            for path in sorted(memory.tracker.withheld(checker.key)) if checker.agenda.unfinished else ():
                if path not in checker.agenda.failed and not (path in memory.awaited and checker.status_of(path)):
                    reason = f"{checker.resolved.server.name} has not finished"
                    yield Unchecked(path, reason, pending=True), (path, reason)
            if checker.agenda.failed and checker.territory.is_changed_by(memory.edits):
                for path in checker.agenda.failed.keys() - memory.awaited:
                    yield (
                        Unchecked(path, checker.agenda.failed[path], pending=False),
                        (path, checker.agenda.failed[path]),
                    )


async def _fix_hints(client: LspClient, diagnostic: Diagnostic) -> list[str]:
    return await ServerQueries(client).fix_hints(diagnostic)
