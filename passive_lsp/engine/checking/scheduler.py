"""Chooses a checker's next job. Invariant: choosing changes nothing."""

from enum import IntEnum, auto

from attrs import frozen

from passive_lsp.engine.checking.work_queue import BATCH_FILES, Stage, WorkQueue


class Job(IntEnum):
    """What a checker can do, from the most urgent to the least."""

    REPLACE_SERVER = auto()
    CHECK_EDITED = auto()
    LEARN_BASELINE = auto()
    RUN_REQUEST = auto()
    URGENT_SWEEP = auto()
    FIND_AFFECTED = auto()
    CHECK_AFFECTED = auto()
    SWEEP = auto()
    FIND_IMPORTERS = auto()
    CHECK_BACKGROUND = auto()
    START_SERVER = auto()
    READ_INDEX = auto()
    FIND_CALLERS = auto()
    STOP_SERVER = auto()
    NONE = auto()

    @property
    def is_awaited(self) -> bool:
        """Whether a turn after an edit waits for this job. The less urgent ones run behind the turn."""
        return self <= Job.CHECK_AFFECTED


@frozen(kw_only=True)
class Situation:
    """What the choice depends on, besides the queue."""

    needs_restart: bool = False
    needs_baseline: bool = False
    has_request: bool = False
    sweeps_in_one_request: bool = False
    should_stop: bool = False


def next_job(queue: WorkQueue, situation: Situation) -> Job:
    many_affected = len(queue.files[Stage.AFFECTED]) > BATCH_FILES
    is_sweep_quicker = queue.needs_sweep and situation.sweeps_in_one_request and many_affected
    is_due = {
        Job.REPLACE_SERVER: situation.needs_restart,
        Job.CHECK_EDITED: queue.files[Stage.EDITED],
        Job.LEARN_BASELINE: situation.needs_baseline,
        Job.RUN_REQUEST: situation.has_request,
        Job.URGENT_SWEEP: queue.is_sweep_urgent or is_sweep_quicker,
        Job.FIND_AFFECTED: queue.unsearched,
        Job.CHECK_AFFECTED: queue.files[Stage.AFFECTED],
        Job.SWEEP: queue.needs_sweep,
        Job.FIND_IMPORTERS: queue.imported,
        Job.CHECK_BACKGROUND: queue.files[Stage.BACKGROUND],
        Job.START_SERVER: queue.needs_start,
        Job.READ_INDEX: queue.needs_index,
        Job.FIND_CALLERS: queue.read,
        Job.STOP_SERVER: situation.should_stop,
    }
    return min((job for job, due in is_due.items() if due), default=Job.NONE)
