"""The one function that says when a problem is told, and whether it holds a stop."""

from itertools import product

import pytest

from passive_lsp.core.diagnostic import Author, Diagnostic, DiagnosticKind, Doubt, Effect, Severity, Weight
from passive_lsp.core.edits import Change, Edits
from passive_lsp.core.verdict import History, Tell, standing_doubts, verdict_on

WARNING = {"severity": "warning"}
UNUSED = {"kind": DiagnosticKind.UNUSED}
CASES = {
    "an error": ({}, None, {}, Tell.NOW, True),
    "a syntax error": ({"kind": DiagnosticKind.SYNTAX}, None, {}, Tell.NOW, True),
    "a warning": (WARNING, None, {}, Tell.NOW, False),
    "a warning that fails its tool": (WARNING | {"weight": Weight.FAILS}, None, {}, Tell.NOW, True),
    "an error that its tool passes": ({"weight": Weight.PASSES}, None, {}, Tell.NOW, False),
    "possibly old": ({"maybe_old": True}, None, {}, Tell.NOW, False),
    "another's": ({}, None, {"cause": Author.OTHER}, Tell.NOW, False),
    "of unknown author": ({}, None, {"cause": Author.UNKNOWN}, Tell.NOW, False),
    "muted": ({}, None, {"is_muted": True}, Tell.NEVER, False),
    "dismissed": ({}, None, {"is_dismissed": True}, Tell.NEVER, False),
    "given up": ({}, None, {"is_given_up": True, "was_told": True}, Tell.IN_COUNTS, False),
    "unsure": ({}, Effect.UNSURE, {}, Tell.NOW, False),
    "provisional": ({}, Effect.PROVISIONAL, {}, Tell.NOW, False),
    "replaced by a note": ({}, Effect.REPLACED, {}, Tell.NEVER, False),
    "from a gap": ({}, Effect.GAP, {}, Tell.NEVER, False),
    "dropped": ({}, Effect.DROPPED, {}, Tell.NEVER, False),
    "unused, as an error": (UNUSED, None, {}, Tell.AT_STOP, True),
    "unused, and told at a stop": (UNUSED, None, {"was_told": True}, Tell.NOW, True),
    "unused, as a warning": (UNUSED | WARNING, None, {}, Tell.NEVER, False),
    "unused, and failing a linter": (UNUSED | WARNING | {"weight": Weight.FAILS}, None, {}, Tell.AT_STOP, True),
    "unused, and possibly old": (UNUSED | {"maybe_old": True}, None, {}, Tell.IN_COUNTS, False),
    "unused, and another's": (UNUSED, None, {"cause": Author.OTHER}, Tell.IN_COUNTS, False),
}


def found(**fields):
    return Diagnostic(**{"path": "use.py", "line": 1, "message": "Wrong."} | fields)


@pytest.mark.parametrize(("fields", "effect", "history", "tell", "holds"), CASES.values(), ids=CASES)
def test_the_verdict(fields, effect, history, tell, holds):
    verdict = verdict_on(found(**fields), [Doubt(effect, "why")] if effect else [], History(**history))
    assert (verdict.tell, verdict.holds_stop) == (tell, holds)
    assert verdict.reason == "why" if effect else verdict.reason


def test_no_problem_in_doubt_holds_a_stop():
    for kind, weight, severity, effect, told in product(DiagnosticKind, Weight, Severity, Effect, (True, False)):
        diagnostic = found(kind=kind, weight=weight, severity=severity)
        assert not verdict_on(diagnostic, [Doubt(effect, "why")], History(was_told=told)).holds_stop


@pytest.mark.parametrize(
    ("doubt", "library", "stands_on"),
    [
        (Doubt(Effect.DROPPED, "why"), "def sum", [1, 2]),
        (Doubt(Effect.DROPPED, "why", definition="def total"), "def total\nmore", [1, 2]),
        (Doubt(Effect.DROPPED, "why", definition="def total"), "def sum", []),
        (Doubt(Effect.DROPPED, "why", definition="def total"), None, []),
        (Doubt(Effect.UNSURE, "why", definition="def total"), "def sum", [2]),
    ],
)
def test_what_refutes_a_doubt(doubt, library, stands_on):
    edits = Edits()
    edits.record(Change("lib.py", "def total", library))
    edits.record(Change("use.py", "kept", "kept\nwritten"))
    assert [line for line in (1, 2) if standing_doubts(found(line=line, doubts=(doubt,)), edits)] == stands_on
