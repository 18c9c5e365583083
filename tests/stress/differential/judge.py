"""Compares what a conversation says with what the checker says, and keeps the score."""

from collections import Counter

from tests.stress.differential.oracle import EITHER, NEW, OLD

FAULTS = STALE, LOST, OLD_AS_NEW, FALSE_HOLD, UNCHECKED = (
    "stale findings",
    "new errors lost",
    "old errors called certainly new",
    "stops held falsely",
    "files left unchecked at a stop",
)


class Judge:
    """Owns one episode's tally, and the record of which errors the agent has heard of."""

    def __init__(self):
        self.tally = Counter()
        self.faults = []
        self._told, self._seen = set(), set()
        self._ages = {}

    def note_truth(self, ages):
        """*ages* has every finding that the checker gives for the disk as it is now."""
        # An error that was told as new stays so, even if git then brings the same one.
        self._ages = {f: EITHER if age == OLD and f.identity in self._told else age for f, age in ages.items()}
        for finding, age in self._ages.items():
            self._count_once(f"errors that were {age}", finding)

    def hear(self, diagnostics, *, is_told=True, holds_stop=False):
        faults = len(self.faults)
        for diagnostic in diagnostics:
            finding = next((one for one in self._ages if _is_same(one, diagnostic)), None)
            if finding is None:
                self._fault(STALE, diagnostic)
            elif self._ages[finding] == OLD and not diagnostic.maybe_old:
                self._fault(OLD_AS_NEW, finding)
            elif diagnostic.maybe_old:
                self._count_once(f"errors that were {self._ages[finding]}, listed as maybe_old", finding)
            if finding and is_told and self._ages[finding] != OLD:
                self._told.add(finding.identity)
        if holds_stop:
            self.tally["stops held"] += 1
            if len(self.faults) > faults:
                self._fault(FALSE_HOLD, "for the above")

    def forget_fixed(self):
        """Call this once the product has had the time to notice. An error that comes back must be told again."""
        self._told &= {finding.identity for finding in self._ages}

    def finish_stop(self, unchecked):
        self.tally["stops"] += 1
        for finding, age in self._ages.items():
            if age == NEW and finding.identity not in self._told:
                self._fault(LOST, finding)
        for item in unchecked:
            self._fault(UNCHECKED, item)

    def _count_once(self, name, finding):
        self.tally[name] += (name, finding.identity) not in self._seen
        self._seen.add((name, finding.identity))

    def _fault(self, kind, what):
        self.tally[kind] += 1
        self.faults.append(f"{kind}: {what}")


def _is_same(finding, diagnostic):
    """A command line prints the first line of a message, to which ty may add the label of the place."""
    place = diagnostic.path, diagnostic.line, diagnostic.column, diagnostic.code
    return finding[:4] == place and finding.message.startswith(diagnostic.message.partition("\n")[0])
