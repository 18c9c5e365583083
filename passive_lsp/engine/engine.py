"""Scans the disk and hands each change to the conversations and to the checkers that it concerns."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable, Collection, Coroutine, Iterable, Mapping
from functools import partial
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, TypeVar

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.locate import ResolvedServer
from passive_lsp.catalog.markers import file_of
from passive_lsp.catalog.router import Router
from passive_lsp.core.diagnostic import FileDiagnostics
from passive_lsp.core.edits import Change
from passive_lsp.core.registry import ResultKey
from passive_lsp.engine.checking.baseline_collector import BaselineCollector
from passive_lsp.engine.checking.checker import Checker
from passive_lsp.engine.context import EngineContext
from passive_lsp.engine.limiter import ServerLimiter
from passive_lsp.engine.state import ConversationState
from passive_lsp.files.scanner import Scanner, ScanResult
from passive_lsp.files.snapshot import Snapshot, changes_between
from passive_lsp.journal.journal import Journal
from passive_lsp.log import log
from passive_lsp.system.state_dir import undo_record

_T = TypeVar("_T")
_SAMPLE = 2000  # files that decide which servers to warm up


class Engine:
    def __init__(self, catalog: Catalog, router: Router, tree: Scanner) -> None:
        self.catalog = catalog
        pool, journal = ServerLimiter(catalog.settings.max_servers), Journal(tree.root, is_on=catalog.settings.journal)
        self.site = EngineContext(catalog.settings, router, tree, pool, journal, self.scan)
        self.is_closed = False
        self.checkers: dict[str, Checker] = {}
        self.scan_seconds = 0.0
        self.snapshot = Snapshot(dict(tree.earlier.held), git_steps=tree.moves.steps_seen if tree.moves else 0)
        self._scanning = asyncio.Lock()
        self._chores: set[asyncio.Task[object]] = set()
        self._to_pin: set[str] = set()

    @classmethod
    async def open(cls, catalog: Catalog) -> "Engine":
        for skipped in catalog.skipped:
            log().warning("plugin.skipped", reason=skipped)
        if os.path.exists(undo_record(catalog.root)):  # noqa: PTH110 - Path's can raise
            from passive_lsp.tools.transaction import recover

            await asyncio.to_thread(recover, catalog.root)
        router = Router(catalog)
        tree = await asyncio.to_thread(
            Scanner, catalog.root, router.wants_text, catalog.settings.exclude, watch=catalog.settings.inotify
        )
        return cls(catalog, router, tree)

    async def scan(self, *, programs: bool = True, thorough: bool = False) -> None:
        """What is found is nobody's loss if the caller is cancelled. With *programs*, servers are sought anew."""
        await asyncio.shield(self._spawn(self._scan(programs=programs, thorough=thorough)))

    def scan_soon(self) -> None:
        self._spawn(self._scan())

    def join(self, memory: ConversationState) -> None:
        """A conversation begins. To be called straight after a scan."""
        if self.is_closed:
            return
        self.site.memories.append(memory)
        for checker in self.checkers.values():
            checker.welcome(memory)
        self._warm_up()

    async def rejoin(self, memory: ConversationState, then: Snapshot, environments: Mapping[str, str]) -> None:
        """A conversation comes back that last saw the tree as *then*, and its servers' *environments*."""
        site, moves = self.site, self.site.tree.moves
        async with self._scanning:
            if self.is_closed:
                return
            changes = await asyncio.to_thread(
                changes_between, site.tree.root, then.contents(), self.snapshot.contents()
            )
            moved = await asyncio.to_thread(moves.since_step, then.git_steps, changes) if moves else []
            site.memories.append(memory)
            brought = memory.take(ScanResult(changes=changes, moves=moved))
            self._to_pin.update(memory.edits.changes)
            for key in list(memory.tracker.tracked.standing):
                if all(resolved.key != key.server for resolved in site.router.route(key.path).resolved_servers):
                    del memory.tracker.tracked.standing[key]
                elif not (site.tree.root / key.path).exists():
                    site.registry.publish(*key, ())
            for path in {key.path for key in memory.tracker.tracked.standing} | changes.keys():
                self._start_for(changes.get(path) or Change(path, None, None))
            for change in memory.edits:
                self._start_for(change)
            self._warm_up()
            self._renew_after(memory, brought)
            # Of a server that is not running it cannot be told whether its baseline still holds.
            memory.renew_baseline([key for key, was in environments.items() if self.environments().get(key) != was])
            for checker in self.checkers.values():
                checker.recheck(list(memory.edits))
            memory.has_new_edit = bool(changes or memory.awaited or memory.tracker.tracked.standing)

    def disown(self, memory: ConversationState, paths: Collection[str]) -> None:
        """What happened to these files since the conversation's last turn was not its doing."""
        self._renew_after(memory, memory.disown(paths))

    def environments(self) -> dict[str, str]:
        return {key: checker.packages.fingerprint for key, checker in self.checkers.items()}

    def leave(self, memory: ConversationState) -> None:
        self.site.memories[:] = [other for other in self.site.memories if other is not memory]
        self.site.progress.set()

    def is_settled(self, memory: ConversationState, key: ResultKey, report: FileDiagnostics) -> bool:
        checker = self.checkers.get(key.server)
        learner = checker and BaselineCollector.of(checker.territory, memory)
        return not (learner and learner.lacking(key, report))

    async def until(self, condition: Callable[[], bool], deadline: float) -> None:
        try:
            async with asyncio.timeout_at(deadline):
                while not condition():
                    self.site.progress.clear()
                    await self.site.progress.wait()
        except TimeoutError:
            pass

    async def close(self) -> None:
        self.is_closed = True
        self.site.memories.clear()
        async with self._scanning:
            self.site.memories.clear()  # one may have been rejoining
            checkers, self.checkers = self.checkers, {}
        await asyncio.gather(*(checker.close() for checker in checkers.values()))
        await asyncio.gather(*self._chores, return_exceptions=True)
        self.site.tree.stats.close()
        self.site.progress.set()

    async def _scan(self, *, programs: bool = True, thorough: bool = False) -> None:
        async with self._scanning:
            if self.is_closed:
                return
            site, loop = self.site, asyncio.get_running_loop()
            claims = {path: memory for memory in site.memories for path in memory.claims}
            for memory in site.memories:
                memory.claims.clear()
            pin, self._to_pin = self._to_pin, set()
            began = loop.time()
            look = partial(site.tree.scan, claims, pin, thorough=thorough)
            scan = look() if site.tree.stats.is_quiet and not thorough else await asyncio.to_thread(look)
            self.scan_seconds = self.scan_seconds if thorough else loop.time() - began
            for path in [p for p in scan.changes if any(c.territory.is_written(p) for c in self.checkers.values())]:
                del scan.changes[path]
            self.snapshot.since |= {path: change.after for path, change in scan.changes.items()}
            scan.moves = [move for move in scan.moves if move.is_commit or move.change.path in scan.changes]
            self.snapshot.git_steps = site.tree.moves.steps_seen if site.tree.moves else 0
            self._tell_conversations(scan, claims)
            self._tell_checkers(scan, programs=programs)

    def _tell_conversations(self, scan: ScanResult, claims: Mapping[str, ConversationState]) -> None:
        for memory in self.site.memories:
            if scan.changes:
                memory.tracker.catch_up()  # the last moment at which the results are fresh
            self._renew_after(memory, memory.take(scan))
        for path, owner in claims.items():
            for other in self.site.memories if path in owner.recent else ():
                if other is not owner and other.name != owner.parent:
                    self.disown(other, [path])

    def _tell_checkers(self, scan: ScanResult, *, programs: bool) -> None:
        if self.site.router.refresh(scan.events, programs=programs):
            self._follow_router()
        for checker in self.checkers.values():
            if checker.packages.changed():
                self._renew(checker, checker.resolved)
        for change in scan.changes.values() if self.site.memories else ():
            self._start_for(change)
        if scan.events:
            log().debug("scan.changed", files=len(scan.events))
            for checker in self.checkers.values():
                checker.notice(scan)

    def _renew_after(self, memory: ConversationState, foreign: list[Change]) -> None:
        if foreign:
            moved = [checker for checker in self.checkers.values() if checker.territory.is_changed_by(foreign)]
            memory.renew_baseline([checker.key for checker in moved], [change.path for change in foreign])
            for checker in moved:
                checker.nudge()

    def _start_for(self, change: Change) -> None:
        for resolved in self._launches_for(change):
            self.checker(resolved)

    def _warm_up(self) -> None:
        for resolved in self._top_level_launches() if self.site.settings.warm else ():
            self.checker(resolved).warm_up()

    def _follow_router(self) -> None:
        """A marker, a program or the trust changed, so files may have other servers now."""
        site = self.site
        resolved_servers = {
            resolved.key: resolved for path in site.tree.paths for resolved in site.router.route(path).resolved_servers
        }
        for key, checker in list(self.checkers.items()):
            checker.survey(resolved_servers.get(key, checker.resolved))
            for path in site.registry.paths_of(key):
                if path in site.tree.paths and not checker.territory.reports_on(path):
                    site.registry.withdraw(key, path)
            if key not in resolved_servers:
                for path in site.registry.paths_of(key):
                    if site.registry.latest(ResultKey(key, path)) and path not in site.tree.paths:
                        site.registry.publish(key, path, ())
                self._spawn(self.checkers.pop(key).close())
            elif resolved_servers[key] != checker.resolved:
                self._renew(checker, resolved_servers[key])
        for memory in site.memories:
            for change in memory.edits:
                for resolved in site.router.route(change.path).resolved_servers:
                    if site.registry.latest(ResultKey(resolved.key, change.path)) is None:
                        memory.awaited.add(change.path)
                        memory.has_new_edit = True
                        self.checker(resolved).recheck([change])

    def _renew(self, checker: Checker, resolved: ResolvedServer) -> None:
        log().info("server.environment_changed", server=checker.key)
        for memory in self.site.memories:
            memory.renew_baseline([checker.key])
            memory.has_new_edit = True
        checker.restart(resolved)

    def _launches_for(self, change: Change) -> Iterable[ResolvedServer]:
        """The servers that a change must start: the file's own, and those that it configures or feeds."""
        router = self.site.router
        yield from router.route(change.path).resolved_servers
        if names := router.configured_by(change):
            folder = change.path.rpartition("/")[0]
            below = (path for path in self.site.tree.paths if path.startswith(f"{folder}/") or not folder)
            found = {resolved.key: resolved for path in below for resolved in router.route(path).resolved_servers}
            top = self.site.tree.root / folder
            yield from (one for one in found.values() if one.server.name in names and top.is_relative_to(one.root))

    def _top_level_launches(self) -> list[ResolvedServer]:
        router, root = self.site.router, self.site.tree.root
        paths = self.site.tree.paths
        routes = map(router.route, islice(paths, 0, None, len(paths) // _SAMPLE + 1))
        resolved_servers: dict[str, ResolvedServer] = {}
        files: Counter[str] = Counter()
        for resolved in (resolved for route in routes for resolved in route.resolved_servers if resolved.root == root):
            resolved_servers[resolved.key] = resolved
            files[resolved.key] += 1
        main = {key for key, _ in files.most_common(1)}
        return [one for key, one in resolved_servers.items() if key in main or router.is_rooted(one.server, root)]

    def checker(self, resolved: ResolvedServer) -> Checker:
        if resolved.key not in self.checkers:
            self.checkers[resolved.key] = Checker(resolved, self.site)
            if resolved.root.is_relative_to(resolved.workspace):  # its configuration counts even if ignored
                folder = PurePosixPath(resolved.root.relative_to(resolved.workspace).as_posix())
                names = (file_of(marker) for marker in resolved.server.config if "*" not in marker)
                self._to_pin.update(str(folder / name) for name in names)
        return self.checkers[resolved.key]

    def _spawn(self, chore: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]:
        task = asyncio.create_task(chore)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
        return task
