"""Learns a baseline from a second instance of a server, which checks a copy of the project as it was.

No overlay can undo a deletion, a shadowing file or a change of configuration, and some servers take none at all.
"""

import asyncio
import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from attrs import evolve

from passive_lsp.catalog.markers import folders_above, marked
from passive_lsp.catalog.on_copy import on_copy
from passive_lsp.catalog.process_environment import cache_folder
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.diagnostic import CLEAN, WHOLE_CHECK, FileDiagnostics
from passive_lsp.engine.checking.past.collector import BaselineCollector
from passive_lsp.engine.checking.publisher import ResultPublisher
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.checking.work_queue import BATCH_FILES
from passive_lsp.engine.context import EngineContext
from passive_lsp.files.content import Stamp, stamp_of, text_or_none
from passive_lsp.files.present_copy import to_its_end
from passive_lsp.files.project_copy import ProjectCopy, TooLargeToCopy
from passive_lsp.language import Languages
from passive_lsp.log import log
from passive_lsp.source import DiagnosticSource, NoAnswer, ServerGone, SourceInputs
from passive_lsp.system.paths import relative_name
from passive_lsp.tasks import spawn

_LINGER = 30.0  # The next edits often need more of the past, so the server stays for this many idle seconds.
_ATTEMPTS = 3


class EarlierProject:
    """Owns the copy, its server and the task that asks it, for one conversation's baseline.

    The past does not change when the agent edits, so this runs beside the checker and no edit cancels it. It sets
    *wake* whenever it has learnt something, and when it ends.
    """

    def __init__(
        self,
        context: EngineContext,
        scope: ServerScope,
        publisher: ResultPublisher,
        collector: BaselineCollector,
        wake: asyncio.Event,
    ) -> None:
        self._context, self._scope, self._publisher, self._wake = context, scope, publisher, wake
        self.collector = collector
        self.has_failed = False
        self._is_wanted = True
        self._called = asyncio.Event()
        self._task = spawn(self._run(), f"checking a copy with {scope.resolved.key}")
        self._task.add_done_callback(lambda _: wake.set())

    @property
    def is_running(self) -> bool:
        return not self._task.done()

    def ask(self) -> None:
        """The baseline lacks more files."""
        self._called.set()

    def finish_soon(self) -> None:
        """End as soon as nothing is lacking."""
        self._is_wanted = False
        self._called.set()

    async def close(self) -> None:
        while self.is_running:
            self._task.cancel()
            await asyncio.wait([self._task], timeout=self._scope.server.shutdown_timeout + 1)

    async def _run(self) -> None:
        copy = source = None
        self.has_failed = True  # A bug of ours must not lead to another try either.
        try:
            copy = ProjectCopy(self._context.scanner.root, self._context.scanner.places)
            files = await self._fill(copy)
            resolved = _on_copy(self._scope.resolved, copy, self.collector.wanted(), self._context.router.languages)
            source = self._make_source(resolved, sorted(filter(resolved.server.language_of, files)))
            await source.start()
            is_same_root = resolved.root == copy.counterpart(self._scope.resolved.root)
            await self._serve(source, copy, files, may_sweep=is_same_root and self._scope.server.sweep != "none")
            self.has_failed = False
        except (OSError, TooLargeToCopy, NoAnswer, ServerGone) as error:
            log().warning("copy.failed", server=self._scope.resolved.key, cause=str(error))
            self._context.journal.record_event(self._scope.resolved.key, f"could not check a copy of the past: {error}")
        finally:
            try:
                if source:
                    source.kill("is no longer needed")  # It has nothing to save.
                    await source.stop()
            finally:
                if copy:
                    await asyncio.to_thread(copy.remove)

    async def _fill(self, copy: ProjectCopy) -> set[str]:
        """Returns the files of the earlier project that this server reports on."""
        scanner, scope = self._context.scanner, self._scope
        written = [relative_name(scope.resolved.root / name, scanner.root) for name in scope.server.writes]
        for _ in range(_ATTEMPTS):
            listed, earlier = set(scanner.paths), self.collector.earlier_texts()
            sources = [path for path in (*listed, *scanner.unlisted_inputs()) if scope.server.depends_on(path)]
            # A script finds the project by its own place, so it is copied too. Only its present text is approved.
            named = () if scope.server.declared else _files_in_command(scope.resolved) & listed
            scripts = {path for path in named if not scope.server.depends_on(path)}
            texts = {path: text for path, text in earlier.items() if path not in scripts}
            await to_its_end(partial(self._copy_files, copy, [*sources, *scripts], texts, written))
            # A file that was edited for the first time meanwhile may have been copied with its new text.
            await self._context.next_scan()
            if self.collector.earlier_texts() == earlier:
                deleted = (path for path, text in earlier.items() if text is not None and not scope.exists(path))
                existed = (path for path in listed if earlier.get(path, "") is not None)
                return {*filter(scope.reports_on, [*existed, WHOLE_CHECK]), *filter(scope.server.language_of, deleted)}
        raise NoAnswer("the files kept changing")

    def _copy_files(
        self, copy: ProjectCopy, sources: Sequence[str], earlier: Mapping[str, str | None], written: Sequence[str]
    ) -> None:
        server = self._scope.server
        # A command or a build can write anywhere, and so can a server that is known to write at all.
        writable = server.is_command or server.reads_any_file or bool(server.writes or server.rewrites)
        # We have turned these tools' caches off.
        writable &= not (server.settings_of or (server.declared and server.takes_files))
        copy.fill(sources, earlier, written, writable=writable)
        if writable:
            copy.touch(filter(server.language_of, sources))
        if server.is_command:  # Scripts often ask git which files there are.
            copy.add_repository()

    def _make_source(self, resolved: ResolvedServer, files: Sequence[str]) -> DiagnosticSource:
        root, context = resolved.workspace, self._context

        def stamps(paths: Sequence[str] | None) -> dict[str, Stamp]:
            return {path: stamp for path in (files if paths is None else paths) if (stamp := stamp_of(root / path))}

        def read(path: str) -> str | None:
            return text_or_none(root / path)

        return context.make_source(
            SourceInputs(resolved, read, asyncio.Event(), context.journal, stamps, context.next_scan)
        )

    async def _serve(self, source: DiagnosticSource, copy: ProjectCopy, files: set[str], *, may_sweep: bool) -> None:
        server, collector, has_swept = self._scope.server, self.collector, False
        while not collector.is_outdated:
            self._called.clear()
            past: dict[str, FileDiagnostics] = {}
            lacking, can_sweep = collector.wanted(), may_sweep and not has_swept and not collector.is_swept
            size = min(BATCH_FILES, server.max_open)
            if wanted := [] if can_sweep and len(lacking) > size else lacking[:size]:
                asked = [path for path in wanted if path == WHOLE_CHECK or server.language_of(path)]
                is_whole = await source.check(asked, past.__setitem__)
            elif is_whole := can_sweep and (self._is_wanted or bool(lacking)):
                has_swept = True
                await source.sweep(sorted(filter(self._scope.owns, files)), past.__setitem__)
            elif self._is_wanted and await self._is_called_again():
                continue
            else:
                return
            past = {
                path: self._as_in_project(old, copy) for path, old in past.items() if path in files or path in wanted
            }
            left = collector.left_by_copy()
            is_exact = await collector.exactness_despite(left)
            # A problem that the copy lacks is new, whatever was left. One that it has may come from what was left.
            answers = dict.fromkeys(wanted, CLEAN) | {p: r if is_exact(p) else _in_doubt(r) for p, r in past.items()}
            for change in left:  # The copy has these files as they are now.
                answers.pop(change.path, None)
            collector.learn(wanted, answers, is_whole=is_whole and may_sweep and not left)
            self._context.journal.record_event(self._scope.resolved.key, "checked a copy of the past", list(past))
            self._wake.set()

    async def _is_called_again(self) -> bool:
        try:
            async with asyncio.timeout(_LINGER):
                return await self._called.wait()
        except TimeoutError:
            return False

    def _as_in_project(self, report: FileDiagnostics, copy: ProjectCopy) -> FileDiagnostics:
        diagnostics = tuple(evolve(d, message=copy.as_in_project(d.message)) for d in report.diagnostics)
        return self._publisher.classify(evolve(report, diagnostics=diagnostics))


def _in_doubt(report: FileDiagnostics) -> FileDiagnostics:
    return evolve(report, diagnostics=tuple(evolve(d, maybe_old=True) for d in report.diagnostics))


def _on_copy(
    resolved: ResolvedServer, copy: ProjectCopy, wanted: Sequence[str], languages: Languages
) -> ResolvedServer:
    server, root = resolved.server, copy.counterpart(resolved.root)
    if root is None or not root.is_dir():  # The server's folder is new, or has been renamed.
        above = folders_above((copy.root / wanted[0]).parent, copy.root) if wanted else ()
        root = [*marked(above, server.outer_roots), *marked(above, server.roots), copy.root][0]
    # A declared build would compile all of its dependencies again for each copy.
    cache = cache_folder(resolved) / "past" if server.declared and server.writes else copy.cache
    return evolve(on_copy(resolved, copy, languages), root=root, cache=cache)


def _files_in_command(resolved: ResolvedServer) -> set[str]:
    files = (Path(os.path.normpath(resolved.root / word)) for word in resolved.server.command)
    return {
        file.relative_to(resolved.workspace).as_posix() for file in files if file.is_relative_to(resolved.workspace)
    }
