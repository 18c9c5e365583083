"""Bounds the time that a turn spends on telling new problems from old ones."""

import time

OVERTIME = 0.25  # seconds


class JudgingTime:
    """Lasts until a turn's deadline, and a little longer, so that a turn which has waited in full still gets on.

    The overtime is counted in this thread's CPU time, so a busy machine does not use it up.
    """

    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        self._overtime_ends: float | None = None

    def extend(self, deadline: float) -> None:
        self._deadline, self._overtime_ends = deadline, None

    def is_left(self) -> bool:
        if time.monotonic() < self._deadline:
            return True
        if self._overtime_ends is None:
            self._overtime_ends = time.thread_time() + OVERTIME
            return True
        return time.thread_time() < self._overtime_ends
