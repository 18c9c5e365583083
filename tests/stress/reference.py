"""What an agent must and must not be told about a project in the scripted server's language.

It shares no code with the package or the server, and it judges the text that a model would read.
"""

import re
from collections import Counter
from typing import NamedTuple

FILES = [f"mod{letter}.x" for letter in "abcde"]  # no more than a text names before it says "and N more"
HOMES = {f"name{letter}{number}": f"mod{letter}.x" for letter in "abcde" for number in (1, 2)}
_PLACE = r"(\w+\.x):(\d+):\d+"


class Problem(NamedTuple):
    path: str
    message: str

    @property
    def sources(self):
        """The files whose edits can cause it."""
        return {self.path, HOMES.get(self.message.split()[0], self.path)}


class Listed(NamedTuple):
    path: str
    line: int
    message: str | None  # a repeat has none
    in_doubt: bool = False


def problems_in(files):
    """Each with its line. The editor never puts one message into a file twice."""
    provided = {line.split()[1] for lines in files.values() for line in lines if line.startswith("has ")}
    found = {}
    for path, lines in files.items():
        for number, line in enumerate(lines, 1):
            match line.split():
                case ["error:" | "warning:", message]:
                    found[Problem(path, message)] = number
                case ["needs", name, *_] if name not in provided:
                    found[Problem(path, f"{name} is missing")] = number
    return found


class Heard:
    def __init__(self, text):
        self.listed, self.pending, self.failed, self.fixed = [], set(), set(), 0
        for line in text.removeprefix("Diagnostics: ").splitlines():
            if found := re.fullmatch(rf"{_PLACE} (?:error|warning) \w+: (.*?)( \(may be older.*)?", line):
                self.listed.append(Listed(found[1], int(found[2]), found[3], bool(found[4])))
            elif line.startswith("  also at "):
                like = self.listed[-1]
                self.listed += [like._replace(path=path, line=int(at)) for path, at in re.findall(_PLACE, line)]
            elif line.startswith("Still there: "):
                for path, numbers in re.findall(r"(\w+\.x):(\d+(?:,\d+)*)", line):
                    self.listed += [Listed(path, int(number), None) for number in numbers.split(",")]
            elif found := re.match(r"(Still checking|Not checked): (.*?) \(", line):
                (self.failed if found[1] == "Not checked" else self.pending).update(found[2].split(", "))
            elif found := re.match(r"Fixed (\d+);", line):
                self.fixed = int(found[1])
            elif not re.match(r"\d+ new |Older, not listed", line):
                raise ValueError(f"The reference model cannot read {line!r}.")


class Reference:
    def __init__(self, files):
        self.present = problems_in(files)
        self.old = set(self.present)
        self.told = set()
        self.may_repeat = set()
        self.fixes_told = 0
        """How many of the told problems that are absent now were counted as fixed; a text does not say which."""
        self.not_checked = set()
        """A failure is said once, so it excuses silence on a file until the agent has seen that file checked."""
        self.still_checking = set()
        """So is a check that is running. It excuses silence until the next calm, by whose end all must be told."""
        self.tally = Counter()

    @property
    def awaits_results(self):
        return any(one.sources.isdisjoint(self.not_checked) for one in self.present.keys() - self.old - self.told)

    def edit(self, path, files):
        before, self.present = self.present, problems_in(files)
        returned = self.told & (self.present.keys() - before.keys())
        self.fixes_told = max(self.fixes_told - len(returned), 0)
        self.may_repeat |= {problem for problem in self.told if problem.path == path or problem not in self.present}

    def judge(self, text, *, confirmed=True):
        """Yields each broken promise. A text whose receipt was not *confirmed* may come again."""
        heard = Heard(text)
        self.not_checked -= {listed.path for listed in heard.listed}
        self.not_checked |= heard.failed
        self.still_checking |= heard.pending
        at = {(problem.path, line): problem for problem, line in self.present.items()}
        for listed in heard.listed:
            problem = at.get((listed.path, listed.line))
            if problem is None or listed.message not in (None, problem.message):
                yield f"stale: {listed}"
            else:
                yield from self._judge_listed(problem, listed, confirmed)
        absent = self.told - self.present.keys()
        if self.fixes_told + heard.fixed > len(absent):
            yield f"called fixed: {heard.fixed}, after {self.fixes_told}, of {sorted(absent)}"
        if confirmed:
            self.fixes_told += heard.fixed
            if self.fixes_told >= len(absent):
                self.told -= absent
                self.fixes_told = 0
        for problem in sorted(self.present.keys() - self.old - self.told):
            if problem.sources.isdisjoint(self.still_checking | self.not_checked):
                yield f"lost, or silence that is not clean: {problem}"
        self.tally.update(fixes=heard.fixed, pending=bool(heard.pending), failed=bool(heard.failed), silent=not text)

    def _judge_listed(self, problem, listed, confirmed):
        is_repeat = listed.message is None
        if problem in self.old and not (listed.in_doubt or (is_repeat and problem in self.told)):
            yield f"old as new: {problem}"
        if problem in self.told and problem not in self.may_repeat:
            yield f"repeated without an edit: {problem}"
        if is_repeat and problem not in self.told:
            yield f"called a repeat, but not known to the agent: {problem}"
        self.told.add(problem)
        (self.may_repeat.discard if confirmed else self.may_repeat.add)(problem)
        self.tally.update(places=1, old_in_doubt=listed.in_doubt and problem in self.old)
