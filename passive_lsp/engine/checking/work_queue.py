"""What one server still has to check."""

from collections.abc import Callable, Collection, Iterable
from enum import Enum, auto
from itertools import islice

from attrs import define, field

from passive_lsp.catalog.server import ServerConfig
from passive_lsp.core.edits import Change
from passive_lsp.engine.checking.dependents import AffectedFiles
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.missing_result import Cause, MissingResult

MAX_CHANGED_FILES = 5000
BATCH_FILES = 64


class Stage(Enum):
    """Why a file is queued for a check."""

    EDITED = auto()
    AFFECTED = auto()
    """It names something that changed, or has a new problem that a change may have fixed."""
    BACKGROUND = auto()
    """It is checked to warm the server up, or imports a file edited before a stop. Any edit clears this stage."""


@define
class WorkQueue:
    """Owns one checker's pending work, and the list of files whose check failed. Only its methods write it."""

    files: dict[Stage, dict[str, None]] = field(factory=lambda: {stage: {} for stage in Stage})
    """Each stage's files, as an ordered set."""
    unsearched: list[Change] = field(factory=list)
    """The changes whose affected files have not been looked up yet."""
    imported: set[str] = field(factory=set)
    """The edited files whose importers a stop wants checked."""
    needs_sweep: bool = False
    is_sweep_urgent: bool = False
    """The turn waits for the sweep, since the change could show anywhere."""
    is_awaited_by_stop: bool = False
    """A change may show anywhere, so a stop waits for all of the work, and not only for what a turn waits for."""
    read: list[str] = field(factory=list)
    """The files that the agent has read, whose importers should be warmed up."""
    needs_start: bool = False
    """The server should start even if there is nothing to check."""
    needs_index: bool = False
    """The word index should be read now, so that the first edit need not wait for it."""
    unfinished: set[str] = field(factory=set)
    """The changed files for which silence would not yet mean clean."""
    unfinished_inputs: set[str] = field(factory=set)
    """Those of them that the server reads, but does not report on."""
    failed: dict[str, MissingResult] = field(factory=dict)
    """A file leaves this list when it is edited, or gets an answer after all."""
    _retried: set[str] = field(factory=set, init=False)

    @property
    def is_finding_effects(self) -> bool:
        """Whether work is left that a turn waits for."""
        return bool(self.files[Stage.EDITED] or self.unsearched or self.files[Stage.AFFECTED] or self.is_sweep_urgent)

    def add(self, stage: Stage, paths: Iterable[str]) -> None:
        self.files[stage] |= dict.fromkeys(paths)

    def add_changes(self, changes: list[Change], scope: ServerScope, *, is_swept: bool, own: Collection[str]) -> None:
        """*own* are the files that a conversation has edited, as against those that git or a person brought."""
        server = scope.server
        config = list(filter(scope.changes_config, changes))
        sources = [change for change in changes if scope.is_source(change.path)]
        if len(sources) > MAX_CHANGED_FILES:
            sources.sort(key=lambda change: (change.after is None, change.path not in own))
            left = (c.path for c in sources[MAX_CHANGED_FILES:] if c.path in own and scope.owns(c.path))
            self.fail(left, Cause.FILE_FAILED, f"more than the limit of {MAX_CHANGED_FILES:,} files changed at once")
            del sources[MAX_CHANGED_FILES:]
        self.unfinished.update(change.path for change in (*config, *sources))
        self.add(Stage.EDITED, (change.path for change in sources if scope.owns(change.path)))
        if (sources or config) and server.sweep != "none" and not is_swept:
            # Where the affected files are looked up, that search says whether a sweep is needed.
            self.needs_sweep |= bool(config) or not _searches_for_names(server)
            self.is_sweep_urgent |= bool(config) or server.sweep == "pushed"
        if _searches_for_names(server):
            self.unsearched += [change for change in sources if not scope.is_local(change)]
            if config and server.sweep == "none":
                self.add(Stage.AFFECTED, scope.files())

    def add_after_restart(self, edited: Iterable[str], scope: ServerScope) -> None:
        self.add(Stage.EDITED, islice(filter(scope.owns, edited), MAX_CHANGED_FILES))
        self.unfinished.update(self.files[Stage.EDITED], self.files[Stage.AFFECTED])

    def await_affected(self, edited: Iterable[str]) -> None:
        """Turns wait for the affected files, although no change in the queue leads to them from the *edited* ones."""
        if self.files[Stage.AFFECTED]:
            self.unfinished.update(edited, self.files[Stage.AFFECTED])

    def add_after_inputs(
        self, inputs: list[str], unplaced: list[str], edited: Iterable[str], scope: ServerScope
    ) -> None:
        """Inputs mostly change for the sake of the *edited* files. The *unplaced* ones have no texts to compare."""
        self.unfinished.update(unplaced)
        self.unfinished_inputs.update(inputs, unplaced)
        self.is_awaited_by_stop = True
        self.add(Stage.AFFECTED, islice(filter(scope.owns, edited), MAX_CHANGED_FILES))
        if _searches_for_names(scope.server):
            self.unsearched += [Change(path, None, "", known=False) for path in unplaced[:BATCH_FILES]]
        self.needs_sweep |= scope.server.sweep != "none"
        self.is_sweep_urgent |= scope.server.sweep == "pushed"

    def add_warm_up(self, scope: ServerScope, *, is_swept: bool) -> None:
        self.needs_start = True
        if scope.is_overruled:
            return
        self.needs_index = _searches_for_names(scope.server)
        if scope.server.sweep != "none":
            self.needs_sweep = not is_swept
        elif most := scope.server.warm_files:
            # The first files are mostly configuration, for which a server loads another project than for the sources.
            files = scope.files()
            middle = files[len(files) // 2 :][:1]
            self.add(Stage.BACKGROUND, [*middle, *files] if len(files) <= most else middle)

    def add_read(self, path: str, server: ServerConfig) -> None:
        self.add(Stage.BACKGROUND, [path])
        if server.warm_callers:
            self.read.append(path)

    def add_sweep(self) -> None:
        self.needs_sweep = True

    def add_wide_check(self, paths: Iterable[str], server: ServerConfig, *, lacks_sweep: bool) -> None:
        """A server sweeps if it can. Otherwise it checks whatever may import these files."""
        self.is_awaited_by_stop = True
        self.needs_sweep |= lacks_sweep
        if server.sweep == "none" and server.reach == "project":
            self.imported.update(paths)

    def note_edits(self, paths: Iterable[str]) -> None:
        """A new text deserves a new try."""
        for path in paths:
            self.failed.pop(path, None)
            self._retried.discard(path)

    def drop_background(self) -> None:
        self.files[Stage.BACKGROUND].clear()
        self.read = []

    def next_batch(self, stage: Stage, size: int, needs_check: Callable[[str], bool]) -> list[str]:
        """The first files of a stage that need a check. Those before them that need none are removed."""
        while batch := list(islice(self.files[stage], size)):
            if not (needless := [path for path in batch if not needs_check(path)]):
                break
            self.remove(stage, needless)
        return batch

    def remove(self, stage: Stage, paths: Iterable[str]) -> None:
        for path in paths:
            self.files[stage].pop(path, None)

    def note_answer(self, path: str) -> None:
        self.failed.pop(path, None)
        self.files[Stage.EDITED].pop(path, None)

    def note_searched(self, count: int, affected: AffectedFiles, *, lacks_sweep: bool) -> None:
        """The first *count* of the unsearched changes have been looked up."""
        del self.unsearched[:count]
        self.add(Stage.AFFECTED, affected.paths)
        self.needs_sweep |= affected.may_go_further and lacks_sweep

    def take_imported(self) -> set[str]:
        imported, self.imported = self.imported, set()
        return imported

    def take_read(self) -> list[str]:
        read, self.read = self.read, []
        return read

    def note_swept(self, followed: Collection[str]) -> None:
        """A sweep has covered the affected files. Those with new problems stay, as it may have skipped them."""
        self.unsearched.clear()
        self.files[Stage.AFFECTED] = {path: None for path in self.files[Stage.AFFECTED] if path in followed}
        self.drop_sweep()

    def drop_sweep(self) -> None:
        self.needs_sweep = self.is_sweep_urgent = False

    def note_started(self) -> None:
        self.needs_start = False

    def note_indexed(self) -> None:
        self.needs_index = False

    def note_effects_found(self) -> None:
        self.unfinished.clear()
        self.unfinished_inputs.clear()

    def note_idle(self) -> None:
        self.is_awaited_by_stop = False

    def fail(self, paths: Iterable[str], cause: Cause, reason: str) -> None:
        self.failed |= {path: MissingResult(path, cause, reason) for path in paths}

    def retry_failed(self, scope: ServerScope) -> None:
        """Each text gets only one more try, since a file may be the very thing that hangs the server."""
        again = list(filter(scope.owns, sorted(self.failed.keys() - self._retried)))[:MAX_CHANGED_FILES]
        self._retried.update(again)
        self.add(Stage.EDITED, again)

    def drop_work(self) -> None:
        for paths in self.files.values():
            paths.clear()
        self.unsearched, self.imported, self.read = [], set(), []
        self.note_effects_found()
        self.needs_sweep = self.is_sweep_urgent = self.needs_start = self.needs_index = False

    def drop_everything(self) -> None:
        self.drop_work()
        self.failed.clear()
        self._retried.clear()


def _searches_for_names(server: ServerConfig) -> bool:
    """Whether we must find the affected files ourselves."""
    return server.reach == "project" and server.sweep != "pushed"
