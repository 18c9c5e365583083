"""Interleaved rounds, and a row of the table."""

import time
from statistics import median

from attrs import frozen


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def medians(rounds, *contenders):
    """Each takes the round's number, and returns seconds. The first round is practice, and the order alternates."""
    times = [[] for _ in contenders]
    for number in range(rounds + 1):
        for contender, own in list(zip(contenders, times, strict=True))[:: -1 if number % 2 else 1]:
            own.append(contender(number))
    return [median(own[1:]) for own in times]


@frozen
class Row:
    work: str
    ours: float
    reference_name: str
    reference: float
    factor: float
    plus: float = 0
    remark: str = ""

    @property
    def limit(self):
        return self.reference * self.factor + self.plus

    @property
    def is_met(self):
        return self.ours <= self.limit

    def __str__(self):
        goal = " + ".join(filter(None, (self.factor and f"{self.factor:g}x", self.plus and milliseconds(self.plus))))
        cells = (
            *(self.work, milliseconds(self.ours), f"{self.reference_name}, {milliseconds(self.reference)}"),
            *(f"{self.ours / self.reference:.2g}x", goal if self.is_met else f"{goal}, **missed**"),
        )
        return f"| {' | '.join(cells)} |" + (f"\n    {self.remark}" if self.remark else "")


def milliseconds(seconds):
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms"
