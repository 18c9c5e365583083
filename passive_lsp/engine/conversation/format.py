"""The stored form of a conversation. `docs/daemon.md` describes it.

Invariant: a record is whole in itself: the memory, and the snapshot of the tree that this memory last saw.
Every stored name is written out here, so that renaming an attribute or an enum member cannot change a record.
"""

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind, FileDiagnostics, Severity
from passive_lsp.core.edits import Change, Edits
from passive_lsp.core.problems import FileProblems, Problem
from passive_lsp.core.registry import ResultKey
from passive_lsp.engine.state import ConversationState
from passive_lsp.files.previous_text import Blob
from passive_lsp.files.snapshot import Snapshot

FORMAT_VERSION = 1

_T = TypeVar("_T")
_KINDS = {
    "PLAIN": DiagnosticKind.PLAIN,
    "SYNTAX": DiagnosticKind.SYNTAX,
    "UNUSED": DiagnosticKind.UNUSED,
    "DOUBTFUL": DiagnosticKind.DOUBTFUL,
    "NO_ENVIRONMENT": DiagnosticKind.NO_ENVIRONMENT,
}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}


class Writer(Protocol):
    """Large values that seldom change are stored apart, once, and named in the record."""

    def text(self, text: str | None) -> str | None: ...
    def part(self, value: _T, encode: Callable[[_T], object]) -> str: ...


class Reader(Protocol):
    def text(self, name: str | None) -> str | None: ...
    def part(self, name: str) -> Any: ...


def encode(
    memory: ConversationState, snapshot: Snapshot, environments: Mapping[str, str], out: Writer
) -> dict[str, Any]:
    builder, tracked, baseline = memory.builder, memory.tracker.tracked, memory.baseline

    def changes(edits: Edits) -> list[object]:
        return [[c.path, out.text(c.before), out.text(c.after), c.known] for c in edits]

    def report(report: FileDiagnostics) -> object:
        return {"text": out.text(report.text), "diagnostics": list(map(_diagnostic, report.diagnostics))}

    def contents(base: Mapping[str, str | Blob]) -> object:
        return {path: out.text(held) if isinstance(held, str) else held for path, held in base.items()}

    return {
        "version": FORMAT_VERSION,
        "name": memory.name,
        "parent": memory.parent,
        "tree": {
            "base": out.part(snapshot.base, contents),
            "since": {path: out.text(text) for path, text in snapshot.since.items()},
            "git_steps": snapshot.git_steps,
        },
        "environments": environments,
        "edits": changes(memory.edits),
        "recent": changes(memory.recent),
        "committed": {digest: out.text(text) for digest, text in memory.edits.committed.items()},
        "renames": memory.edits.renames,
        "baseline": baseline
        and {
            "reports": [[key.server, key.path, out.part(old, report)] for key, old in baseline.reports.items()],
            "swept": sorted(baseline.swept),
            "unseen": sorted([key.server, key.path] for key in baseline.unseen),
            "asked": sorted([key.server, key.path] for key in baseline.asked),
            "masked": sorted(baseline.masked),
        },
        "standing": [
            [key.server, key.path, out.text(s.text), list(map(_problem, s.problems))]
            for key, s in tracked.standing.items()
        ],
        "gone": list(map(_problem, tracked.gone)),
        "remembered": list(tracked.hashes),
        "turn": builder.turn,
        "edited_in_turn": builder.edited_in_turn,
        "said": sorted(builder.said),
        "failures_told": sorted(memory.failures_told),
        "awaited": sorted(memory.awaited),
        "unreadable": memory.unreadable,
    }


def restore(record: Mapping[str, Any], memory: ConversationState, source: Reader) -> tuple[Snapshot, dict[str, str]]:
    """Fill a new *memory*. Returns the tree and the environments as it last saw them."""
    if record["version"] != FORMAT_VERSION:
        raise ValueError(f"its format is version {record['version']}, and this release reads {FORMAT_VERSION}")
    builder, tracked, text = memory.builder, memory.tracker.tracked, source.text
    memory.parent = record["parent"]
    for edits, name in ((memory.edits, "edits"), (memory.recent, "recent")):
        edits.changes = {path: Change(path, text(old), text(new), known) for path, old, new, known in record[name]}
    memory.edits.committed = {digest: text(name) for digest, name in record["committed"].items()}
    memory.edits.renames = dict(record["renames"])
    if (baseline := memory.baseline) and (stored := record["baseline"]):
        for server, path, name in stored["reports"]:
            old = source.part(name)
            baseline.reports[ResultKey(server, path)] = FileDiagnostics(
                tuple(map(_to_diagnostic, old["diagnostics"])), text(old["text"])
            )
        baseline.swept, baseline.masked = set(stored["swept"]), set(stored.get("masked", ()))
        baseline.unseen, baseline.asked = ({ResultKey(*key) for key in stored[name]} for name in ("unseen", "asked"))
    for server, path, name, problems in record["standing"]:
        tracked.standing[ResultKey(server, path)] = FileProblems(text(name), list(map(_to_problem, problems)))
    tracked.gone = list(map(_to_problem, record["gone"]))
    for problem in tracked:  # hashes differ from one process to the next, so they are made again
        if not problem.due and problem.diagnostic.path in record["remembered"]:
            tracked.record(problem, problem.diagnostic)
    builder.turn, builder.edited_in_turn = int(record["turn"]), dict(record["edited_in_turn"])
    builder.said = set(record["said"])
    memory.failures_told = {(path, reason) for path, reason in record["failures_told"]}
    memory.awaited, memory.unreadable = set(record["awaited"]), dict(record["unreadable"])
    tree = record["tree"]
    base = {
        p: tuple(held) if isinstance(held, list) else text(held) or "" for p, held in source.part(tree["base"]).items()
    }
    since = {path: text(name) for path, name in tree["since"].items()}
    return Snapshot(base, since, int(tree["git_steps"])), dict(record["environments"])


def _diagnostic(d: Diagnostic) -> list[object]:
    place = [d.path, d.line, d.column, d.end_line, d.end_column]
    return [*place, d.severity.value, d.source, d.code, d.message, d.maybe_old, _KIND_NAMES[d.kind]]


def _to_diagnostic(values: list[Any]) -> Diagnostic:
    path, line, column, end_line, end_column, severity, source, code, message, maybe_old, kind = values
    return Diagnostic(
        path=path,
        line=line,
        column=column,
        end_line=end_line,
        end_column=end_column,
        severity=Severity(severity),
        source=source,
        code=code,
        message=message,
        maybe_old=maybe_old,
        kind=_KINDS[kind],
    )


def _problem(problem: Problem) -> dict[str, object]:
    return {
        "server": problem.server,
        "diagnostic": _diagnostic(problem.diagnostic),
        "code_line": problem.code_line,
        "told": problem.told,
        "due": problem.due,
        "held_a_stop": problem.held_a_stop,
        "dismissed": problem.dismissed,
        "tries": problem.tries,
        "was_edited": problem.was_edited,
        "was_explained": problem.was_explained,
        "tripped": problem.tripped,
    }


def _to_problem(stored: dict[str, Any]) -> Problem:
    return Problem(
        server=stored["server"],
        diagnostic=_to_diagnostic(stored["diagnostic"]),
        code_line=stored["code_line"],
        told=stored["told"] and tuple(stored["told"]),
        due=stored["due"],
        held_a_stop=stored["held_a_stop"],
        dismissed=stored["dismissed"],
        tries=stored["tries"],
        was_edited=stored["was_edited"],
        was_explained=stored["was_explained"],
        tripped=stored["tripped"],
    )
