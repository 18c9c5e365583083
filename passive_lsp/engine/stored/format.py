"""The stored form of a conversation. `docs/maintainers/formats.md` describes it.

Invariant: a record is complete in itself. It holds the conversation's state, and the snapshot that it last saw.
Every stored name is written out here, so that renaming an attribute or an enum member cannot change a record.
A record holds no text of a withheld file, and no value of an ignored one.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol

from attrs import evolve, frozen

from passive_lsp.core.authors.activity import AgentActivity
from passive_lsp.core.authors.change_log import ChangeLog, Step
from passive_lsp.core.baseline import Baseline
from passive_lsp.core.diagnostic import (
    Author,
    Diagnostic,
    DiagnosticKind,
    Doubt,
    Effect,
    FileDiagnostics,
    Severity,
    Weight,
)
from passive_lsp.core.editor.findings import EditorRemarks
from passive_lsp.core.edits import Edits
from passive_lsp.core.problems import FileProblems, Problem
from passive_lsp.core.registry import ResultKey
from passive_lsp.engine.state import ConversationState
from passive_lsp.engine.state_factory import StateFactory
from passive_lsp.engine.stored import step_format
from passive_lsp.engine.stored.step_format import Writer as Writer
from passive_lsp.files.git.position import GitPosition, Mark
from passive_lsp.files.secrets import Secrets
from passive_lsp.files.snapshot import Blob, Installed, Signature, Snapshot
from passive_lsp.migrations.conversations import upgraded_diagnostic, upgraded_record, with_notebooks

FORMAT_VERSION = 3

_KINDS = {
    "PLAIN": DiagnosticKind.PLAIN,
    "SYNTAX": DiagnosticKind.SYNTAX,
    "UNUSED": DiagnosticKind.UNUSED,
    "LAYOUT": DiagnosticKind.LAYOUT,
}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}
_WEIGHTS = {
    "BY_SEVERITY": Weight.BY_SEVERITY,
    "FAILS": Weight.FAILS,
    "PASSES": Weight.PASSES,
}
_WEIGHT_NAMES = {weight: name for name, weight in _WEIGHTS.items()}
_EFFECTS = {
    "UNSURE": Effect.UNSURE,
    "PROVISIONAL": Effect.PROVISIONAL,
    "REPLACED": Effect.REPLACED,
    "GAP": Effect.GAP,
    "DROPPED": Effect.DROPPED,
}
_EFFECT_NAMES = {effect: name for name, effect in _EFFECTS.items()}


class DamagedRecord(Exception):
    """A record cannot be read. The message says why."""


@frozen
class StoredConversation:
    """What a record holds."""

    state: ConversationState
    snapshot: Snapshot
    environments: Mapping[str, str]
    """A fingerprint of each server's installed packages."""


class Reader(Protocol):
    """Gives back what a `Writer` has named."""

    def text(self, name: str | None) -> str | None: ...
    def part(self, name: str) -> Any: ...


def encode(
    state: ConversationState, snapshot: Snapshot, environments: Mapping[str, str], out: Writer
) -> dict[str, Any]:
    drafter, tracked, baseline = state.drafter, state.tracker.tracked, state.baseline
    secrets = out.secrets

    def report(report: FileDiagnostics) -> object:
        return {"text": out.text(report.text), "diagnostics": [_redacted(d, secrets) for d in report.diagnostics]}

    def old_report(path: str, old: FileDiagnostics) -> str:
        return out.part(FileDiagnostics(old.diagnostics) if secrets.is_withheld(path) else old, report)

    def problems(listed: list[Problem]) -> list[object]:
        return [_problem(problem, secrets) for problem in listed]

    def contents(base: Mapping[str, str | Blob]) -> object:
        return {path: out.text(held) if isinstance(held, str) else held for path, held in base.items()}

    return {
        "version": FORMAT_VERSION,
        "name": state.name,
        "parent": next(iter(state.attribution.lineage[1:]), None),
        "tree": {
            "base": out.part(snapshot.base, contents),
            "since": {path: out.text(text) for path, text in snapshot.since.items()},
            **({"unkept": out.part(snapshot.unkept, dict)} if snapshot.unkept else {}),
            **({} if snapshot.ignored is None else {"ignored": out.part(snapshot.ignored, dict)}),
            **({} if snapshot.packages is None else {"packages": out.part(snapshot.packages, dict)}),
            "git_steps": snapshot.git_position.steps,
            "git_marks": {prefix: _mark(mark) for prefix, mark in snapshot.git_position.marks.items()},
        },
        "environments": environments,
        "edits": [step_format.change_row(change, out) for change in state.edits],
        "attribution": step_format.encode_attribution(state.attribution, out),
        "activity": [state.activity.is_working, state.activity.background],
        "holds": state.activity.holds,
        "committed": {digest: out.text(text) for digest, text in state.edits.committed.items()},
        "renames": state.edits.renames,
        "other_sides": {path: out.text(text) for path, text in state.edits.other_sides.items()},
        **({"commit_origins": sorted(state.edits.origins)} if state.edits.origins else {}),
        "baseline": baseline
        and {
            "reports": [[key.server, key.path, old_report(key.path, old)] for key, old in baseline.reports.items()],
            "swept": sorted(baseline.swept),
            "unseen": sorted([key.server, key.path] for key in baseline.unseen),
            "asked": sorted([key.server, key.path] for key in baseline.asked),
            "unknown": sorted([key.server, key.path] for key in baseline.unknown),
            "assumed": sorted(baseline.assumed),
            "fixed": _ranks_in_reports(baseline, baseline.fixed),
            "removed": _ranks_in_reports(baseline, baseline.removed),
        },
        "standing": [
            [key.server, key.path, out.text(None if secrets.is_withheld(key.path) else s.text), problems(s.problems)]
            for key, s in tracked.standing.items()
        ],
        "gone": problems(tracked.gone),
        "remembered": list(tracked.hashes),
        "turn": drafter.turn,
        "edited_in_turn": drafter.edited_in_turn,
        "said": sorted(drafter.said),
        "editor": [drafter.editor.open_files, drafter.editor.unsaved],
        "failures_told": sorted((path, secrets.redact(reason)) for path, reason in state.failures_told),
        "awaited": sorted(state.awaited),
        "unreadable": state.unreadable,
    }


def decode(record: Any, name: str, factory: StateFactory, source: Reader, now: Snapshot) -> StoredConversation:
    """*now* is the project as it is, which stands in for what an earlier version did not record."""
    with _as_damage():
        if record["version"] not in range(1, FORMAT_VERSION + 1):
            raise ValueError(
                f"its format is version {record['version']}, and this release reads up to {FORMAT_VERSION}"
            )
        state = _to_state(upgraded_record(record), name, factory, source)
        snapshot = with_notebooks(record, _to_snapshot(record["tree"], source), state.baseline, now)
        return StoredConversation(state, snapshot, dict(record["environments"]))


def encode_change_log(log: ChangeLog, out: Writer) -> dict[str, Any]:
    return step_format.encode_log(log, out)


def decode_change_log(record: Any, source: Reader) -> list[Step]:
    with _as_damage():
        return step_format.decode_log(record, source.text)


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise DamagedRecord(str(error)) from error


def _to_state(record: Any, name: str, factory: StateFactory, source: Reader) -> ConversationState:
    text = source.text
    changes = {row[0]: step_format.to_change(row, text) for row in record["edits"]}
    committed = {digest: text(part) for digest, part in record["committed"].items()}
    other_sides = {path: text(part) or "" for path, part in record.get("other_sides", {}).items()}
    edits = Edits(changes, committed, dict(record["renames"]), set(record.get("commit_origins", ())), other_sides)
    lineage = (name, record["parent"]) if record["parent"] else (name,)
    attribution = step_format.decode_attribution(record["attribution"], edits, lineage, text)
    baseline = _to_baseline(record["baseline"], factory.baseline(edits), source) if factory.settings.baseline else None
    standing = {
        ResultKey(server, path): FileProblems(text(part), list(map(_to_problem, problems)))
        for server, path, part, problems in record["standing"]
    }
    tracked = evolve(factory.tracked(), standing=standing, gone=list(map(_to_problem, record["gone"])))
    for problem in tracked:  # Hashes differ from one process to the next, so they are made again.
        if not problem.due and problem.diagnostic.path in record["remembered"]:
            tracked.record(problem, problem.diagnostic)
    drafter = evolve(
        factory.drafter(baseline, attribution, tracked),
        turn=int(record["turn"]),
        edited_in_turn=dict(record["edited_in_turn"]),
        said=set(record["said"]),
        editor=EditorRemarks(*record.get("editor", ())),
    )
    return ConversationState(
        drafter,
        attribution,
        evolve(AgentActivity(*record.get("activity", ())), holds=int(record.get("holds", 0))),
        awaited=set(record["awaited"]),
        unreadable=dict(record["unreadable"]),
        failures_told={(path, reason) for path, reason in record["failures_told"]},
    )


def _to_baseline(stored: Any, blank: Baseline, source: Reader) -> Baseline:
    def report(old: Any) -> FileDiagnostics:
        return FileDiagnostics(tuple(map(_to_diagnostic, old["diagnostics"])), source.text(old["text"]))

    if not stored:
        return blank
    reports = {ResultKey(server, path): report(source.part(part)) for server, path, part in stored["reports"]}

    def chosen(name: str) -> dict[ResultKey, frozenset[Diagnostic]]:
        rows = ((ResultKey(server, path), ranks) for server, path, ranks in stored.get(name, ()))
        return {key: frozenset(reports[key].diagnostics[rank] for rank in ranks) for key, ranks in rows}

    return evolve(
        blank,
        reports=reports,
        swept=set(stored["swept"]),
        unseen={ResultKey(*key) for key in stored["unseen"]},
        asked={ResultKey(*key) for key in stored["asked"]},
        unknown={ResultKey(*key) for key in stored.get("unknown", ())},
        assumed=set(stored.get("assumed", ())),
        fixed=chosen("fixed"),
        removed=chosen("removed"),
    )


def _ranks_in_reports(baseline: Baseline, chosen: Mapping[ResultKey, frozenset[Diagnostic]]) -> list[object]:
    reports = ((key, baseline.reports[key].diagnostics) for key in chosen if key in baseline.reports)
    return [[*key, [rank for rank, d in enumerate(old) if d in chosen[key]]] for key, old in reports]


def _to_snapshot(stored: Any, source: Reader) -> Snapshot:
    parts = source.part(stored["base"]).items()
    base = {path: tuple(held) if isinstance(held, list) else source.text(held) or "" for path, held in parts}
    since = {path: source.text(part) for path, part in stored["since"].items()}
    marks = {prefix: _to_mark(mark) for prefix, mark in stored.get("git_marks", {}).items()}
    unkept, ignored = (
        _to_signatures(source.part(stored[key])) if key in stored else None for key in ("unkept", "ignored")
    )
    packages = _to_packages(source.part(stored["packages"])) if "packages" in stored else None
    position = GitPosition(int(stored["git_steps"]), marks)
    return Snapshot(base, since, position, unkept=unkept or {}, ignored=ignored, packages=packages)


def _to_packages(stored: Any) -> dict[str, Installed]:
    return {folder: Installed(dict(versions), digest) for folder, (versions, digest) in stored.items()}


def _to_signatures(stored: Any) -> dict[str, Signature]:
    return {path: (size, modified, changed) for path, (size, modified, changed) in stored.items()}


def _mark(mark: Mark) -> list[object]:
    return [mark.commit, mark.branch, mark.incoming, mark.steps, mark.latest, mark.time]


def _to_mark(values: list[Any]) -> Mark:
    commit, branch, incoming, steps, latest, time = values
    return Mark(commit, branch, incoming and (incoming[0], incoming[1]), int(steps), tuple(latest), int(time))


def _redacted(d: Diagnostic, secrets: Secrets) -> list[object]:
    return _diagnostic(evolve(d, message=secrets.redact(d.message)))


def _diagnostic(d: Diagnostic) -> list[object]:
    place = [d.path, d.line, d.column, d.end_line, d.end_column]
    row: list[object] = [*place, d.severity.value, d.source, d.code, d.message, d.maybe_old, _KIND_NAMES[d.kind]]
    rare: dict[str, object] = {} if d.weight is Weight.BY_SEVERITY else {"weight": _WEIGHT_NAMES[d.weight]}
    if d.doubts:  # The rest of a doubt comes back with the next result, before which no problem is told.
        rare["doubts"] = [_EFFECT_NAMES[doubt.effect] for doubt in d.doubts]
    if d.cell:
        rare |= {"cell": d.cell, "cell_offset": d.cell_offset}
    if d.from_editor:
        rare["from_editor"] = True
    if d.at_stop:
        rare["at_stop"] = True
    return [*row, rare] if rare else row


def _to_diagnostic(values: list[Any]) -> Diagnostic:
    row = upgraded_diagnostic(values)
    path, line, column, end_line, end_column, severity, source, code, message, maybe_old, kind, rare = row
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
        weight=_WEIGHTS[rare.get("weight", "BY_SEVERITY")],
        doubts=tuple(Doubt(_EFFECTS[name], "it was in doubt when it was stored") for name in rare.get("doubts", ())),
        from_editor=rare.get("from_editor", False),
        at_stop=rare.get("at_stop", False),
        cell=rare.get("cell"),
        cell_offset=rare.get("cell_offset", 0),
    )


def _problem(problem: Problem, secrets: Secrets) -> dict[str, object]:
    return {
        "server": problem.server,
        "diagnostic": _redacted(problem.diagnostic, secrets),
        "code_line": "" if secrets.is_withheld(problem.diagnostic.path) else problem.code_line,
        "told": problem.told and [*problem.told[:-1], secrets.redact(problem.told[-1])],
        "due": problem.due,
        "held_a_stop": problem.held_a_stop,
        "dismissed": problem.dismissed,
        "tries": problem.tries,
        "was_edited": problem.was_edited,
        "was_explained": problem.was_explained,
        "tripped": problem.tripped,
        "blame": problem.span and [*problem.span, problem.cause.value, problem.is_muted],
    }


def _to_problem(stored: dict[str, Any]) -> Problem:
    after, by, cause, is_muted = stored.get("blame") or (0, 0, "own", False)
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
        span=(after, by),
        cause=Author(cause),
        is_muted=is_muted,
    )
