"""What the model heard during one feature, and whether that meets the goals."""

import re
from collections.abc import Iterator, Sequence
from statistics import median
from subprocess import CompletedProcess

from attrs import frozen

from passive_lsp import Attachment, Diagnostic
from passive_lsp.core.render import describe
from tests.benchmarks.features.script import Feature

MOST_REPEATS = 0.10
HEADER = (
    "| Project | Turns | Silent | Characters | Repeats | Turn, median | Turn, longest | Stop | Tests |\n"
    "| --- | --- | --- | --- | --- | --- | --- | --- | --- |"
)
_FINDING = re.compile(r"\S+:\d+:\d+ |  also at ")


@frozen
class Turn:
    action: str
    attachment: Attachment | None
    seconds: float

    @property
    def heard(self) -> str:
        return self.attachment.text if self.attachment else ""


@frozen
class Transcript:
    feature: Feature
    turns: Sequence[Turn]
    stop: Turn
    tests: CompletedProcess[str]
    standing: Sequence[Diagnostic]

    @property
    def characters(self) -> int:
        return sum(len(turn.heard) for turn in self.turns)

    @property
    def repeat_share(self) -> float:
        """Lines of repeats, and findings that come again word for word before all was said to be fixed."""
        earlier, repeated = set(), 0
        for line in (line for turn in self.turns for line in turn.heard.splitlines()):
            if "Still there: " in line or (line in earlier and _FINDING.match(line)):
                repeated += len(line)
            earlier.add(line)
            if "; none remain." in line:
                earlier.clear()
        return repeated / max(self.characters, 1)

    def misses(self) -> Iterator[str]:
        if self.stop.attachment:
            yield "the stop was held"
        if self.repeat_share >= MOST_REPEATS:
            yield f"{self.repeat_share:.1%} of the characters were repeats"
        if self.tests.returncode:
            yield "the project's tests failed"
        if not any(turn.attachment and turn.attachment.diagnostics for turn in self.turns):
            yield "no problem was reported, though the script breaks callers"

    def row(self) -> str:
        seconds = [turn.seconds for turn in self.turns]
        cells = [
            f"{self.feature.package} {self.feature.version}",
            len(self.turns),
            sum(turn.attachment is None for turn in self.turns),
            self.characters,
            f"{self.repeat_share:.1%}",
            f"{median(seconds):.2f} s",
            f"{max(seconds):.2f} s",
            f"{'held' if self.stop.attachment else 'free'}, {self.stop.seconds:.2f} s",
            "fail" if self.tests.returncode else "pass",
        ]
        return f"| {' | '.join(map(str, cells))} |"

    def text(self) -> str:
        parts = [f"{self.feature.package} {self.feature.version}: {self.feature.task}"]
        parts += [f"> {t.action} ({t.seconds:.2f} s)\n{t.heard}".rstrip() for t in (*self.turns, self.stop)]
        parts.append("\n".join([f"Standing at the end: {len(self.standing)}", *map(describe, self.standing)]))
        parts.append(f"$ {self.feature.tests.command}\n{self.tests.stdout}")
        return "\n\n".join(parts)
