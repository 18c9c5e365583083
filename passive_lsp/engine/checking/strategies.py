"""What a checker checks after a change: single files, files with their dependents, or the whole project.

Invariant: a guess decides only in which stage a file is checked. Every result that a change could alter expires.
"""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import islice

from attrs import frozen

from passive_lsp.catalog.declaration import SCOPE
from passive_lsp.core.diagnostic import WHOLE_CHECK
from passive_lsp.core.edits import Change
from passive_lsp.dependents import AffectedFiles
from passive_lsp.engine.checking.publisher import ResultPublisher
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.checking.work_queue import BATCH_FILES, MAX_CHANGED_FILES, Stage, WorkQueue
from passive_lsp.engine.context import EngineContext
from passive_lsp.engine.missing_result import Cause
from passive_lsp.files.content import MISNAMED, is_misnamed

_MOST_PARSED = 8  # files


@frozen
class Strategy:
    """Expires one server's results and fills its queue. It has no state of its own."""

    _context: EngineContext
    _scope: ServerScope
    _queue: WorkQueue
    _publisher: ResultPublisher

    def expire(self, changed: Collection[str]) -> None:
        """Withhold the results that a change to these files puts in question."""
        self._publisher.expire_all()
        self.queue_new_problems()
        self._queue.drop(Stage.REST, Stage.SPARE)

    def expire_everything(self) -> None:
        Strategy.expire(self, ())
        self._add_sweep(Stage.LIKELY)

    def queue_new_problems(self) -> None:
        self._queue.add(Stage.AFFECTED, sorted(self._context.followed_paths(self._scope.resolved.key)))

    def queue_changes(self, changes: Sequence[Change]) -> None:
        scope, own = self._scope, self._context.edited_paths()
        config = list(filter(scope.changes_config, changes))
        sources = [change for change in changes if scope.is_source(change.path)]
        if len(sources) > MAX_CHANGED_FILES and not self._sweeps_instead(sources):
            sources.sort(key=lambda change: (change.after is None, change.path not in own))
            left = (c.path for c in sources[MAX_CHANGED_FILES:] if c.path in own and scope.owns(c.path))
            limit = f"more than the limit of {MAX_CHANGED_FILES:,} files changed at once"
            self._queue.fail(left, Cause.FILE_FAILED, limit)
            del sources[MAX_CHANGED_FILES:]
        self._queue.await_results(change.path for change in (*config, *sources))
        if self._sweeps_instead(sources):
            self._add_sweep(Stage.EDITED)
            return
        self._queue.add(Stage.EDITED, (change.path for change in sources if scope.owns(change.path)))
        if config:
            self._add_sweep(Stage.AFFECTED)
        if sources or config:
            self._queue_effects(sources, is_reconfigured=bool(config))

    def queue_unknown_changes(self, paths: Sequence[str]) -> None:
        """These files have no texts to compare, or the server does not check them. They may show anywhere."""
        self._queue.await_results(paths)
        self._queue_effects([Change(path, None, "", known=False) for path in paths[:BATCH_FILES]])

    def queue_edited(self, stage: Stage, first: Iterable[str] = ()) -> None:
        """Queue the files that conversations have edited, to be checked again."""
        own = filter(self._scope.owns, [*first, *self._context.edited_paths()])
        edited = dict.fromkeys(islice(own, MAX_CHANGED_FILES))
        if self._sweeps_instead(edited):
            self._add_sweep(stage)
        else:
            self._queue.add(stage, edited)
        if stage is Stage.EDITED:
            self._queue.await_results([*edited, *self._queue.files[Stage.AFFECTED]])

    def queue_rest(self) -> None:
        """Queue all that remains to be checked before a stop."""
        self._add_sweep(Stage.REST)

    def queue_warm_up(self) -> None:
        scope = self._scope
        self._add_sweep(Stage.SPARE)
        if scope.server.sweep == "none" and (most := scope.server.warm_files):
            # The first files are mostly configuration, for which a server loads another project than for the sources.
            files = scope.files()
            middle = files[len(files) // 2 :][:1]
            self._queue.add(Stage.SPARE, [*middle, *files] if len(files) <= most else middle)

    def queue_read(self, path: str) -> None:
        """The agent has read this file, and may edit it next."""
        if self._scope.server.sweep == "none" and not self._scope.server.is_command:
            self._queue.add(Stage.SPARE, [path])

    def _queue_effects(self, changes: Sequence[Change], *, is_reconfigured: bool = False) -> None:
        """Queue the other files in which these changes can show."""

    def _sweeps_instead(self, files: Collection[object]) -> bool:
        """Whether one request about the whole project is quicker than one for each of these files."""
        return len(files) > BATCH_FILES and self._scope.server.sweep == "workspace"

    def _add_sweep(self, stage: Stage) -> None:
        if self._scope.server.sweep != "none" and not self._publisher.is_swept:
            self._queue.add_sweep(stage)


class SingleFiles(Strategy):
    """For a linter, and for a server of which only the first word on an edited file is heard."""

    def expire(self, changed: Collection[str]) -> None:
        self._publisher.expire(changed)
        if self._scope.server.reads_imports or self._scope.server.reach == "project":
            self._publisher.expire(self._context.followed_paths(self._scope.resolved.key))
            self.queue_new_problems()
        if self._scope.server.declared:
            self._publisher.expire([WHOLE_CHECK])
            self._queue.add(Stage.AFFECTED, {WHOLE_CHECK} & self._context.followed_paths(self._scope.resolved.key))
        self._queue.drop(Stage.SPARE)

    def queue_rest(self) -> None:
        """Other settings can change a declared check's answer for any file, and it fails if a target is gone."""
        edits = (change for state in self._context.conversations for change in state.edits)
        if (declared := self._scope.server.declared) and any(
            self._scope.changes_config(change) or (change.after is None and self._lacks_one_of(declared.targets))
            for change in edits
        ):
            self._queue.add(Stage.REST, [WHOLE_CHECK])

    def _lacks_one_of(self, targets: Iterable[str]) -> bool:
        return not all((self._scope.resolved.root / one).exists() for one in targets if one != SCOPE)

    def queue_warm_up(self) -> None:
        if self._scope.server.reach == "file":
            super().queue_warm_up()


class WholeProject(Strategy):
    """For a build or a command, each run of which covers every file."""

    def _queue_effects(self, changes: Sequence[Change], *, is_reconfigured: bool = False) -> None:
        self._add_sweep(Stage.AFFECTED)


class WithDependents(Strategy):
    """For a server that is asked file by file: first about what names the change, and then about the rest."""

    def queue_rest(self) -> None:
        if self._scope.server.sweep != "none":
            super().queue_rest()
        else:
            self._queue.add_task(Stage.REST, self._queue_importers)

    def queue_warm_up(self) -> None:
        super().queue_warm_up()
        self._queue.add_task(Stage.SPARE, self._read_index)

    def queue_read(self, path: str) -> None:
        super().queue_read(path)
        if self._scope.server.sweep == "none" and self._scope.server.warm_callers:
            self._queue.add_task(Stage.SPARE, partial(self._queue_callers, path))

    def _queue_effects(self, changes: Sequence[Change], *, is_reconfigured: bool = False) -> None:
        if is_reconfigured and self._scope.server.sweep == "none":
            self._queue.add(Stage.AFFECTED, self._scope.files())
        if changes:
            self._queue.add_task(Stage.AFFECTED, partial(self._queue_affected, changes))
        self.queue_rest()

    async def _queue_affected(self, changes: Sequence[Change]) -> None:
        scope, dependents = self._scope, self._scope.dependents

        def search() -> AffectedFiles:
            is_few = len(changes) <= _MOST_PARSED
            spreading = [change for change in changes if not (is_few and scope.may_keep_interface(change))]
            return dependents.of(spreading) if spreading else AffectedFiles([], may_go_further=False)

        is_quick = len(changes) == 1 and dependents.words.is_read  # Waking a thread would take longer.
        affected = search() if is_quick else await asyncio.to_thread(search)
        self._add_found(Stage.AFFECTED, affected.paths)
        if self._sweeps_instead(self._queue.files[Stage.AFFECTED]):
            self._add_sweep(Stage.AFFECTED)
        elif affected.may_go_further:
            self._add_sweep(Stage.LIKELY)

    async def _queue_importers(self) -> None:
        if edited := list(filter(self._scope.is_source, self._context.edited_paths())):
            self._add_found(Stage.REST, await asyncio.to_thread(self._scope.dependents.importers, edited))

    async def _queue_callers(self, path: str) -> None:
        callers = await asyncio.to_thread(self._scope.dependents.likely_callers, path)
        self._queue.add(Stage.SPARE, callers[: self._scope.server.warm_callers])

    async def _read_index(self) -> None:
        """Read the word index a little at a time, so that the first edit need not wait for it."""
        if await asyncio.to_thread(self._scope.dependents.words.read_some, BATCH_FILES):
            self._queue.add_task(Stage.SPARE, self._read_index)

    def _add_found(self, stage: Stage, paths: Sequence[str]) -> None:
        self._queue.fail(filter(is_misnamed, paths), Cause.FILE_FAILED, MISNAMED)
        self._queue.add(stage, paths)


class AtStop(SingleFiles):
    """For a slow command or a formatter. Changes only expire its results, and no turn waits for it."""

    def expire(self, changed: Collection[str]) -> None:
        if self._scope.server.reach == "file":
            self._publisher.expire([*changed, WHOLE_CHECK])
        else:
            self._publisher.expire_all()
        self._queue.drop_work()

    def expire_everything(self) -> None:
        self._publisher.expire_all()
        self._queue.drop_work()

    def queue_rest(self) -> None:
        if self._scope.server.reach == "project":
            self._add_sweep(Stage.REST)
            return
        super().queue_rest()
        paths = [*self._context.edited_paths(), *sorted(self._context.followed_paths(self._scope.resolved.key))]
        self._queue.add(Stage.REST, filter(self._scope.owns, paths))

    def queue_new_problems(self) -> None:
        pass

    def queue_changes(self, changes: Sequence[Change]) -> None:
        pass

    def queue_unknown_changes(self, paths: Sequence[str]) -> None:
        pass

    def queue_edited(self, stage: Stage, first: Iterable[str] = ()) -> None:
        pass

    def queue_warm_up(self) -> None:
        pass

    def queue_read(self, path: str) -> None:
        """A run before the first edit fills the tool's cache, and spares a later one on a copy of the past."""
        if self._scope.server.reach == "project" and not any(map(self._scope.is_source, self._context.edited_paths())):
            self._add_sweep(Stage.SPARE)


def strategy_of(scope: ServerScope) -> type[Strategy]:
    if scope.server.runs_at_stop:
        return AtStop
    if scope.server.reach == "file":
        return SingleFiles
    if scope.server.sweep == "pushed":
        return WholeProject
    return SingleFiles if scope.is_overruled else WithDependents
