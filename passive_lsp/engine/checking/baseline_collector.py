"""Collects one conversation's baseline from one server.

While the conversation has changed nothing that the server reads, whatever the server says is the baseline. After
that it takes a rewind: the server is shown the changed files as they were, and asked again.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from attrs import evolve, frozen

from passive_lsp.core.baseline import Baseline
from passive_lsp.core.changed_symbols import introduced_names
from passive_lsp.core.diagnostic import CLEAN, Diagnostic, DiagnosticKind, FileDiagnostics, Severity
from passive_lsp.core.diff import surviving_lines
from passive_lsp.core.edits import Change, Edits
from passive_lsp.core.partial_baseline import PartialBaseline
from passive_lsp.core.registry import ResultKey
from passive_lsp.core.tracker import ProblemTracker
from passive_lsp.engine.checking.baseline_query import BaselineQuery
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.state import ConversationState

_WORTH_A_SWEEP = 24  # files


@frozen
class BaselineCollector:
    """Turns a server's answers into entries of a `Baseline`. It has no state of its own."""

    _scope: ServerScope
    _tracker: ProblemTracker
    _baseline: Baseline
    _renewals: int

    @classmethod
    def of(cls, scope: ServerScope, state: ConversationState) -> "BaselineCollector | None":
        """None if the `baseline` setting is off."""
        return cls(scope, state.tracker, state.baseline, state.baseline.renewals) if state.baseline else None

    @property
    def is_outdated(self) -> bool:
        """Whether the baseline was renewed after this collector planned its queries."""
        return self._renewals != self._baseline.renewals

    @property
    def edits(self) -> Edits:
        return self._baseline.edits

    @property
    def is_swept(self) -> bool:
        return self._key in self._baseline.swept

    def has_same_past(self, other: "BaselineCollector") -> bool:
        return self._baseline is other._baseline and self._renewals == other._renewals

    def earlier_texts(self) -> dict[str, str | None]:
        """The changed files as they were, with None for those that did not exist.

        These texts go to disk, so an input is among them only if the server reads it.
        """
        scope = self._scope

        def is_needed(path: str) -> bool:
            return not scope.is_input(path) or scope.server.depends_on(path) or scope.may_read(path)

        undone = filter(_is_undone_in_copy, self.edits)
        return {c.path: c.before for c in undone if c.before is None or is_needed(c.path) or scope.changes_config(c)}

    @property
    def _key(self) -> str:
        return self._scope.resolved.key

    def can_learn_from_present(self, *, is_swept: bool) -> bool:
        if self._key in self._baseline.swept or self._scope.is_changed_by(self._baseline.edits):
            return False
        return is_swept or any(key not in self._baseline.reports for key in self._present())

    def learn_from_present(self, *, is_swept: bool) -> None:
        """Call this only when a scan has just shown that the results are about the untouched project."""
        for key, report in self._present().items():
            self._baseline.learn(key, self._without_told(key, report))
            if not is_swept:
                self._baseline.note_asked(key)
        if is_swept:
            self._baseline.note_swept(self._key)

    def learn_clean_files(self, *, is_swept: bool) -> None:
        """With no exact rewind and no copy, an untouched file that is clean now is taken to have been clean."""
        baseline, rewind = self._baseline, self._scope.server.rewind
        if rewind == "project" or self.is_swept:
            return
        present = self._present()
        if any(self._may_hide_others(d) for report in present.values() for d in report.diagnostics):
            return
        has_learnt = False
        for key, report in present.items():
            if not report.diagnostics and (key.path not in baseline.edits or rewind == "none"):
                has_learnt |= baseline.of(key) is None
                baseline.learn(key, CLEAN)
        if has_learnt or is_swept:
            self._note_masked_names(change for change in baseline.edits if self._scope.is_source(change.path))
        if is_swept:
            baseline.note_swept(self._key, unseen=baseline.edits.changes)

    def wanted(self) -> list[str]:
        """The files whose past must be known before the server's current results can be judged."""
        reports = ((key, self._tracker.registry.fresh(key)) for key in self._tracker.unjudged(self._key))
        return sorted({path for key, report in reports if report for path in self._baseline.lacking(key, report)})

    def queries(self) -> list[BaselineQuery]:
        """The next rewinds. Many files get several at once, since each round of them ends with a scan."""
        wanted = self.wanted()
        queries: list[BaselineQuery] = []
        while (done := sum(len(query.paths) for query in queries)) < max(len(wanted) // 2, bool(wanted)):
            queries.append(self._query_for(wanted[done:]))
        return queries

    def is_exact(self, query: BaselineQuery, shadowing: Collection[str]) -> bool:
        """Whether the rewind undoes all that the conversation has done to this server's inputs."""
        return self._not_undone(query, shadowing, has_answers=True).is_exact

    def has_baseline(self, query: BaselineQuery) -> bool:
        return all(self._baseline.of(ResultKey(self._key, path)) is not None for path in query.paths)

    def explains(self, query: BaselineQuery, past: Mapping[str, FileDiagnostics]) -> bool:
        """Whether the baseline already holds every problem that a rewind has found."""
        keys = (ResultKey(self._key, path) for path in query.paths)
        return all(key.path in past and not self._baseline.unexplained(key, past[key.path]) for key in keys)

    def learn_from_copy(self, asked: Sequence[str], past: Mapping[str, FileDiagnostics], *, is_whole: bool) -> None:
        """*past* is about a copy of the earlier project."""
        if self.is_outdated:
            return
        remaining = [c for c in self.edits if not _is_undone_in_copy(c) and self._scope.is_source(c.path)]
        partial = PartialBaseline.despite(
            remaining, config_changed=False, shadowing=self._scope.imports_unread(remaining)
        )
        for path in dict.fromkeys([*asked, *past]):
            key, report = ResultKey(self._key, path), past.get(path, CLEAN)
            if not partial.is_exact:
                report = partial.old_problems(path, report, rewound=path not in partial.changes)
                report = report if self._baseline.of(key) is None else self._beside_warm_up(path, report, partial)
            self._baseline.learn(key, self._without_told(key, report))
        for path in asked:
            self._baseline.note_asked(ResultKey(self._key, path))
        if is_whole:
            self._baseline.note_swept(self._key)

    def learn(self, query: BaselineQuery, past: Mapping[str, FileDiagnostics], shadowing: Collection[str]) -> None:
        """*past* is the server's answer to *query*. For a file that it lacks, the current result is used."""
        baseline = self._baseline
        partial = self._not_undone(query, shadowing, has_answers=bool(past))
        self._note_masked_names(partial.changes.values())
        for path in dict.fromkeys([*query.paths, *(past if query.sweep else ())]):
            key = ResultKey(self._key, path)
            present = self._tracker.registry.fresh(key) or CLEAN
            report = past.get(path, present)
            if not partial.is_exact:
                report = partial.old_problems(path, report, rewound=path in past and path in query.old_texts)
                if baseline.of(key) is not None:
                    report = self._beside_warm_up(path, report, partial)
            baseline.learn(key, self._without_told(key, report))
            was_seen_closed = path not in past and path not in baseline.edits and self._scope.server.open_only
            if not query.sweep and (not was_seen_closed or any(map(self._is_open_only, present.diagnostics))):
                baseline.note_asked(key)
        if query.sweep and past and partial.is_exact:
            baseline.note_swept(self._key)

    def _query_for(self, wanted: Sequence[str]) -> BaselineQuery:
        server, edits = self._scope.server, self._baseline.edits
        paths = wanted[: max(server.max_open // 4, 1)]
        candidates = edits if server.rewind == "project" else filter(None, map(edits.get, paths))
        changes = [c for c in candidates if c.known and server.language_of(c.path) and self._scope.is_source(c.path)]
        if server.rewind == "project" and len(changes) <= server.max_open * 3 // 4:
            sweep = len(wanted) > _WORTH_A_SWEEP and server.sweep != "none" and self._key not in self._baseline.swept
            return BaselineQuery(wanted if sweep else paths, {c.path: c.before or "" for c in changes}, sweep)
        old_texts = {c.path: c.before or "" for c in changes if c.path in paths and server.rewind != "none"}
        return BaselineQuery(paths, old_texts, sweep=False)

    def _not_undone(self, query: BaselineQuery, shadowing: Collection[str], *, has_answers: bool) -> PartialBaseline:
        """The conversation's changes that the server still sees while it answers *query*."""
        scope, edits = self._scope, self._baseline.edits
        is_whole = scope.server.rewind == "project" and has_answers
        # Whatever text it is shown, a server goes on finding a deleted file missing, and a new one there.
        shown = (c for c in edits if is_whole and c.path in query.old_texts)
        undone = {c.path for c in shown if c.after is not None and c.path not in shadowing}
        in_reach = edits if scope.server.reach == "project" else filter(None, map(edits.get, query.paths))
        remaining = [change for change in in_reach if change.path not in undone and scope.is_source(change.path)]
        return PartialBaseline.despite(
            remaining,
            config_changed=any(map(scope.changes_config, edits)),
            spreading=scope.server.reach == "project",
            shadowing=bool(shadowing) or scope.imports_unread(remaining),
        )

    def _beside_warm_up(self, path: str, report: FileDiagnostics, partial: PartialBaseline) -> FileDiagnostics:
        """Prefer the warm-up's baseline to uncertain results. Those are kept only if the warm-up could not see them."""
        kept = (
            evolve(d, maybe_old=d.maybe_old and partial.is_named_in(report.code_near(d), but=path))
            for d in report.diagnostics
            if not d.maybe_old or self._is_open_only(d)
        )
        return FileDiagnostics(tuple(kept), report.text)

    def _may_hide_others(self, diagnostic: Diagnostic) -> bool:
        stops_build = self._scope.server.errors_hide_others and diagnostic.severity is Severity.ERROR
        return stops_build or diagnostic.kind is DiagnosticKind.SYNTAX

    def _is_open_only(self, diagnostic: Diagnostic) -> bool:
        return self._baseline.servers[self._key].is_open_only(diagnostic)

    def _note_masked_names(self, not_undone: Iterable[Change]) -> None:
        if self._scope.server.reach == "project":
            self._baseline.note_masked(name for change in not_undone for name in introduced_names(change))

    def _without_told(self, key: ResultKey, report: FileDiagnostics) -> FileDiagnostics:
        """A problem that was told as new stays new, even if other people's changes have been mixed in since."""
        standing = self._tracker.tracked.standing.get(key)
        if not (standing and standing.text and report.text):
            return report
        moved = surviving_lines(report.text, standing.text)
        told = {(p.diagnostic.text_line, p.told) for p in standing.problems if not p.diagnostic.maybe_old}
        untold = (d for d in report.diagnostics if (moved.get(d.text_line), d.finding) not in told)
        return FileDiagnostics(tuple(untold), report.text)

    def _present(self) -> dict[ResultKey, FileDiagnostics]:
        registry = self._tracker.registry
        keys = (ResultKey(self._key, path) for path in registry.paths_of(self._key) if self._scope.exists(path))
        return {key: report for key in keys if (report := registry.fresh(key)) is not None}


def _is_undone_in_copy(change: Change) -> bool:
    """The copy's server reads files outside the project where they are, and so as they are now."""
    return change.known and not change.path.startswith("../")
