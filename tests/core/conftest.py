"""A toy server: `code  #E message` is an error at that code, and `#W`, `#S` (syntax) and so on are the other kinds."""

import re

import pytest
from attrs import evolve
from cachetools import LRUCache

from passive_lsp.core.baseline import Baseline
from passive_lsp.core.caps import Caps
from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind, Doubt, Effect, FileDiagnostics
from passive_lsp.core.drafter import AttachmentDrafter
from passive_lsp.core.edits import Change
from passive_lsp.core.problems import TrackedProblems
from passive_lsp.core.registry import Registry, ResultKey
from passive_lsp.core.tracker import ProblemTracker

MARKS = {
    "E": ("error", DiagnosticKind.PLAIN),
    "W": ("warning", DiagnosticKind.PLAIN),
    "H": ("hint", DiagnosticKind.PLAIN),
    "S": ("error", DiagnosticKind.SYNTAX),
    "U": ("error", DiagnosticKind.UNUSED),
    "V": ("warning", DiagnosticKind.UNUSED),
    "D": ("error", DiagnosticKind.PLAIN, Doubt(Effect.UNSURE, "it is doubtful", definition="^defined")),
    "N": ("error", DiagnosticKind.PLAIN, Doubt(Effect.REPLACED, "it is unknown", "No environment.")),
}


def read_marks(marked, path="a.py"):
    lines, diagnostics = [], []
    for number, line in enumerate(marked.split("\n"), 1):
        code, *marks = re.split(r" *#(?=[A-Z] )", line)
        lines.append(code)
        column = len(code) - len(code.lstrip()) + 1
        for mark in marks:
            severity, kind, *doubts = MARKS[mark[0]]
            found = Diagnostic(path=path, line=number, column=column, severity=severity, kind=kind, message=mark[2:])
            diagnostics.append(evolve(found, doubts=tuple(doubts)))
    return FileDiagnostics(tuple(diagnostics), "\n".join(lines))


class Chat:
    """One conversation's core, fed as the engine feeds it. Files are given by name, without `.py`."""

    def __init__(self, old=None, max_per_file=10, max_chars=6000):
        self.registry = Registry()
        self.baseline = Baseline(swept={"toy"})
        tracker = ProblemTracker(self.registry, TrackedProblems(LRUCache(500)), lambda d: True, self.baseline)
        caps = Caps(max_per_file=max_per_file, max_total=30, max_chars=max_chars)
        self.drafter = AttachmentDrafter(tracker, caps, max_tries=5)
        self.texts = {}
        for name, marked in (old or {}).items():
            report = read_marks(marked, f"{name}.py")
            self.texts[name] = report.text
            self.baseline.learn(ResultKey("toy", f"{name}.py"), report)
        self.publish(**old or {})

    def publish(self, server="toy", **files):
        for name, marked in files.items():
            report = read_marks(marked or "", f"{name}.py")
            self.registry.publish(server, f"{name}.py", report.diagnostics, report.text)
        return self

    def edit(self, **files):
        for name, marked in files.items():
            text = marked and read_marks(marked).text
            self.baseline.edits.record(Change(f"{name}.py", self.texts.get(name), text))
            self.texts[name] = text
            self.drafter.make_due_again(f"{name}.py")
        return self.publish(**files)

    def drain(self):
        draft = self.drafter.draft_turn()
        return draft and draft.deliver()

    def stop(self):
        self.drafter.tracker.catch_up()
        draft = self.drafter.draft_stop()
        return draft and draft.deliver()

    def check_turn(self, *lines):
        return self._check(self.drain(), lines)

    def check_stop(self, *lines):
        return self._check(self.stop(), lines)

    def _check(self, attachment, lines):
        assert (attachment and attachment.text) == ("Diagnostics: " + "\n".join(lines) if lines else None)
        return attachment


@pytest.fixture
def start():
    return Chat


@pytest.fixture
def report():
    return read_marks
