"""What one server still has to check, and who waits for it."""

from collections.abc import Awaitable, Callable, Collection, Iterable
from enum import IntEnum, auto
from itertools import islice

from attrs import define, field

from passive_lsp.engine.missing_result import Cause, MissingResult

MAX_CHANGED_FILES = 5000
BATCH_FILES = 64

Task = Callable[[], Awaitable[object]]
"""Work that checks nothing itself, such as a search for more files to check. An edit may cancel it half-way."""


class Stage(IntEnum):
    """How soon queued work is done."""

    EDITED = auto()
    """The changed files. A turn waits for them."""
    AFFECTED = auto()
    """The files that name what changed, or have a new problem that it may have fixed. A turn waits for them too."""
    LIKELY = auto()
    """A sweep after a change that probably shows elsewhere. A turn waits for it if it is quick."""
    REST = auto()
    """All else in which the edits could show. It is done while the model thinks, and a stop waits for it."""
    SPARE = auto()
    """The warm-up, for which nobody waits."""
    DONE = auto()


@define
class WorkQueue:
    """Owns one checker's pending work, and the list of files whose check failed. Only its methods write it.

    Within a stage the sweep comes first, then the files, and then the tasks.
    """

    files: dict[Stage, dict[str, None]] = field(factory=lambda: {stage: {} for stage in Stage})
    """Each stage's files, as an ordered set."""
    tasks: dict[Stage, list[Task]] = field(factory=lambda: {stage: [] for stage in Stage})
    sweep: Stage | None = None
    """The stage at which the whole project is to be checked, if it is."""
    reached: Stage = Stage.DONE
    """The work of all earlier stages is done, and the past of its results is known."""
    unfinished: set[str] = field(factory=set)
    """The changed files for which silence would not yet mean clean."""
    is_awaited_by_stop: bool = False
    """The work up to `Stage.REST` concerns a conversation's own changes."""
    failed: dict[str, MissingResult] = field(factory=dict)
    """A file leaves this list when it is edited, or gets an answer after all."""
    _retried: set[str] = field(factory=set, init=False)

    @property
    def next_stage(self) -> Stage:
        return next(s for s in Stage if s is Stage.DONE or s is self.sweep or self.files[s] or self.tasks[s])

    def holds_edited(self, path: str) -> bool:
        """Whether this changed file has yet to be checked itself."""
        return path in self.files[Stage.EDITED] or self.sweep is Stage.EDITED

    def add(self, stage: Stage, paths: Iterable[str]) -> None:
        self.files[stage] |= dict.fromkeys(paths)
        self._reopen()

    def add_task(self, stage: Stage, task: Task) -> None:
        self.tasks[stage].append(task)
        self._reopen()

    def add_sweep(self, stage: Stage) -> None:
        self.sweep = min(stage, self.sweep or stage)
        self._reopen()

    def await_results(self, paths: Iterable[str]) -> None:
        self.unfinished.update(paths)

    def await_rest(self) -> None:
        self.is_awaited_by_stop = True

    def reach(self, stage: Stage) -> None:
        """The worker has nothing more urgent to do than this stage."""
        self.reached = stage
        if stage > Stage.AFFECTED:
            self.unfinished.clear()
        if stage > Stage.REST:
            self.is_awaited_by_stop = False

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

    def remove_task(self, stage: Stage, task: Task) -> None:
        """A change may have dropped it while it ran."""
        if self.tasks[stage] and self.tasks[stage][0] is task:
            del self.tasks[stage][0]

    def accept_answer(self, path: str) -> None:
        self.failed.pop(path, None)
        self.files[Stage.EDITED].pop(path, None)

    def finish_sweep(self, followed: Collection[str]) -> None:
        """A sweep has covered the affected files. Those with new problems stay, as it may have skipped them."""
        self.tasks[Stage.AFFECTED] = []
        self.files[Stage.AFFECTED] = {path: None for path in self.files[Stage.AFFECTED] if path in followed}
        self.drop_sweep()

    def drop_sweep(self) -> None:
        self.sweep = None

    def drop(self, *stages: Stage) -> None:
        for stage in stages:
            self.files[stage], self.tasks[stage] = {}, []

    def drop_work(self) -> None:
        self.drop(*Stage)
        self.drop_sweep()
        self.reach(Stage.DONE)

    def fail(self, paths: Iterable[str], cause: Cause, reason: str) -> None:
        self.failed |= {path: MissingResult(path, cause, reason) for path in paths}

    def forget_failures(self, paths: Iterable[str]) -> None:
        for path in list(paths):
            self.failed.pop(path, None)
            self._retried.discard(path)

    def retry_failed(self, is_checked: Callable[[str], bool]) -> None:
        """Each text gets only one more try, since a file may be the very thing that hangs the server."""
        again = list(filter(is_checked, sorted(self.failed.keys() - self._retried)))[:MAX_CHANGED_FILES]
        self._retried.update(again)
        self.add(Stage.EDITED, again)

    def _reopen(self) -> None:
        self.reached = min(self.reached, self.next_stage)
