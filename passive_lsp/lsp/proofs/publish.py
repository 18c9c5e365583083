"""Proof for servers that only push: a publish with the current version, or quiet after one without."""

import asyncio
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar

from lsprotocol import types

from passive_lsp.lsp.handshake import Handshake
from passive_lsp.lsp.proofs.base import EmitItems, Proof
from passive_lsp.lsp.proofs.pull import Pull
from passive_lsp.lsp.session import Session

QUIET = 0.4
_WITHOUT_A_SCAN = 3.0  # After this many seconds it is taken for a release that has none.


class Publish(Proof):
    """Waits for a publish about each text. It owns the measure of how slow the server has been."""

    handshake = Handshake(sends_settings=True)
    always_publishes: ClassVar = True
    """Whether the server is known to publish for every version, even if the result is as it was."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._slowest = 0.0
        self._calm_since = 0.0
        self._proved_at = 0.0

    @property
    def can_be_interrupted(self) -> bool:
        # Without versions, each text must be answered before the next is sent.
        return self.session.handlers.sends_versions

    @property
    def relies_on_publishes(self) -> bool:
        return True

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        if unread := self._unread_beside(paths):
            early: dict[str, list[Any]] = {}

            def take(path: str, items: list[Any]) -> None:
                self.advanced_at = time.monotonic()
                early[path] = items
                if self.can_be_interrupted and path in paths:  # Only now has the server shown that it sends versions.
                    answer(path, items)

            await self._await_publishes(unread, take)
            paths = [path for path in paths if not (self.can_be_interrupted and path in early)]
        await self._await_publishes(paths, answer)
        self._proved_at = time.monotonic()

    def _unread_beside(self, paths: Sequence[str]) -> list[str]:
        """The texts that the server must have answered for, before its word on *paths* counts.

        Of texts that are sent together, it may check one before it has read the change to another.
        """
        documents = self.session.documents
        is_changed = documents.dependency_changed_at > self._proved_at
        if self.can_be_interrupted or self.session.resolved.server.reach == "file" or not is_changed:
            return []
        unread = [path for path, document in documents.open.items() if not document.answered]
        return unread if len({*unread, *paths}) > 1 else []

    async def _await_publishes(self, paths: Sequence[str], answer: EmitItems) -> None:
        documents, published = self.session.documents, self.session.handlers.published
        unchanged = {path for path in paths if documents.open[path].answered and path in published}
        overtaken = set(filter(self._is_overtaken, paths))
        unchanged |= {path for path in overtaken if self._final_at(path, math.inf) < math.inf}
        for path in unchanged | overtaken:  # Only a new version makes the server look again.
            documents.change(path, documents.open[path].text)
        waiting = set(paths)
        if not self.can_be_interrupted:
            waiting |= {path for path, document in documents.open.items() if not document.answered}
        began = time.monotonic()
        while waiting and not self._has_better_proof():
            now = time.monotonic()
            self._calm_since = math.inf if self.session.handlers.in_progress else min(self._calm_since, now)
            last_publish = max([began, *(published[path].time for path in paths if path in published)])
            # A server may skip a result that is as it was. Silence well past its usual delay says so.
            may_skip = not self.always_publishes and self.session.connection.is_intact_since(began)
            skipped = last_publish + 2 * self._slowest + QUIET if may_skip else math.inf
            final_at = {path: self._final_at(path, skipped if path in unchanged else math.inf) for path in waiting}
            for path in [path for path, when in final_at.items() if when <= now]:
                waiting.remove(path)
                documents.open[path].answered = True
                self._slowest = max(self._slowest, published[path].time - documents.open[path].sent)
                answer(path, published[path].items)
            if waiting:
                soonest = min(final_at[path] for path in waiting)
                await self.session.activity(None if soonest == math.inf else soonest - now)

    def _is_overtaken(self, path: str) -> bool:
        """The publish for this version may have been worked out before another file changed."""
        documents, server = self.session.documents, self.session.resolved.server
        is_versioned = self.can_be_interrupted or self.always_publishes
        return (
            is_versioned and server.reach == "project" and documents.open[path].sent < documents.dependency_changed_at
        )

    def _final_at(self, path: str, if_silent: float) -> float:
        """The time from which the file's last publish counts as final."""
        document, publish = self.session.documents.open[path], self.session.handlers.published.get(path)
        if publish is None or publish.time < document.sent:
            return if_silent
        if publish.version is None and self.can_be_interrupted and path in self.session.documents.were_closed:
            return if_silent  # This publish is the server's answer to the close.
        if publish.version is None:  # A server that is still indexing may push an empty list.
            return max(publish.time, self._calm_since) + QUIET
        return publish.time if publish.version == document.version else if_silent

    def _has_better_proof(self) -> bool:
        return False


class Recompile(Publish):
    """For a server that repeats its last result for a text that it has compiled, whatever else has changed since.

    Each file is first shown with a line added, so that its real text is a new one.
    """

    # It reads an open file again on a file event, and a range would then leave the end of that text in place.
    handshake = Handshake(sends_settings=True)

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        documents = self.session.documents
        # It drops a check that a later text interrupts, so every file without an answer is sent again.
        texts = {path: one.text for path, one in documents.open.items() if path in paths or not one.answered}
        # A change that comes just as the check of a newly opened file begins would never be checked.
        await self.session.barrier(paths[0])
        for ending, take in (("\n", self._extend_deadline), ("", answer)):
            for path, text in texts.items():
                documents.change(path, text + ending)
            await self._await_publishes(paths, take)

    def _extend_deadline(self, path: str, items: list[Any]) -> None:
        self.advanced_at = time.monotonic()


class Changes(Proof):
    """For a server that pushes only when a result changes, and so says nothing about a file that stays clean.

    Once it has answered a request for each file and then fallen quiet, its last push stands.
    """

    # An event that it did not register for may make it reload, and forget what it had pushed.
    wants_own_events = False

    @property
    def can_be_interrupted(self) -> bool:
        return False

    @property
    def relies_on_publishes(self) -> bool:
        return True

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        session, handlers = self.session, self.session.handlers
        for path in paths:
            if session.offers_pull:  # It may push the result instead of replying with it.
                params = types.DocumentDiagnosticParams(session.documents.identifier(path))
                await session.ask(types.TEXT_DOCUMENT_DIAGNOSTIC, params)
            else:
                await session.barrier(path)
        while True:
            await session.until(lambda: not handlers.in_progress)
            began = time.monotonic()
            await session.activity(QUIET)
            if time.monotonic() - began >= QUIET and not handlers.in_progress:
                break
        for path in paths:
            answer(path, handlers.published[path].items if path in handlers.published else [])


class Auto(Publish):
    """For a server that the table does not know. It may register for pull at any moment, and then stop pushing."""

    handshake = Handshake(advertises_pull=True, sends_settings=True, sends_ranges=True)
    always_publishes = False
    wants_own_events = False
    saves_every_change = True
    heeds_refresh = True
    may_ignore_overlay = True

    @property
    def can_be_interrupted(self) -> bool:
        return self.session.offers_pull or super().can_be_interrupted

    @property
    def relies_on_publishes(self) -> bool:
        return not self.session.offers_pull

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        if not self.session.offers_pull:
            await super().prove(paths, answer)
        if self.session.offers_pull:
            await Pull(self.session).prove(paths, answer)

    def _has_better_proof(self) -> bool:
        return self.session.offers_pull


class AfterScan(Publish):
    """The proof for a server that calls every file clean, with the right version, until it has scanned the project.

    Only a publish for a text that was sent after the scan counts.
    """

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


class PullOrPublish(Pull):
    """The proof for a server whose newer releases answer pulls, while its older ones only push.

    It waits for publishes until the server offers pull, which it may do only some time after its start.
    """

    handshake = Handshake(advertises_pull=True, sends_settings=True, sends_ranges=True)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._publish = _UntilPull(session)
        self._has_offered_pull = False

    @property
    def relies_on_publishes(self) -> bool:
        self._has_offered_pull |= self.session.offers_pull  # It withdraws the offer while it takes new settings.
        return not self._has_offered_pull

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        if self.relies_on_publishes:
            await self._publish.prove(paths, answer)
        if not self.relies_on_publishes:
            await super().prove(paths, answer)


class _UntilPull(Publish):
    def _has_better_proof(self) -> bool:
        return self.session.offers_pull
