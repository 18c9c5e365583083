"""Collects one conversation's baseline from one server.

While the conversation has changed nothing that the server reads, whatever the server says is the baseline. After
that it takes a rewind or a copy. An answer counts for a file only if every change that could show in it was undone.
"""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence

from attrs import frozen

from passive_lsp.core.baseline import Baseline
from passive_lsp.core.diagnostic import WHOLE_CHECK, Diagnostic, DiagnosticKind, FileDiagnostics, Severity
from passive_lsp.core.diff import surviving_lines
from passive_lsp.core.edits import Change, Edits
from passive_lsp.core.registry import ResultKey
from passive_lsp.core.tracker import ProblemTracker
from passive_lsp.engine.checking.past.rewind import Rewind, shadowing_files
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
                self._baseline.mark_asked(key)
        if is_swept:
            self._baseline.mark_swept(self._key)

    def learn_clean_files(self, *, is_swept: bool) -> None:
        """With no exact rewind and no copy, an untouched file that is clean now is taken to have been clean."""
        baseline, rewind = self._baseline, self._scope.server.rewind
        if rewind == "project" or self.is_swept or not self._scope.is_changed_by(self.edits):
            return
        present = self._present()
        if any(self._may_hide_others(d) for report in present.values() for d in report.diagnostics):
            return
        clean = (key for key, report in present.items() if not report.diagnostics and baseline.of(key) is None)
        baseline.assume_clean(self._key, (key.path for key in clean if key.path not in self.edits or rewind == "none"))
        if is_swept:
            baseline.mark_swept(self._key, unseen=baseline.edits.changes)

    def judge(self) -> bool:
        """Judge the server's results for one slice of time. Returns whether any are left for another."""
        self._tracker.catch_up(self._key)
        return any(key.server == self._key for key in self._tracker.postponed)

    def find_fixes(self) -> None:
        """Another configuration or a failed build can hide an old problem that nobody has fixed."""
        if not self._tracker.may_have_fixes or any(map(self._scope.changes_config, self.edits)):
            return
        present = self._present().values() if self._scope.server.errors_hide_others else ()
        if not any(self._may_hide_others(d) for report in present for d in report.diagnostics):
            self._tracker.find_fixes(self._key)

    def wanted(self) -> list[str]:
        """The files whose past must be known before the server's current results can be judged."""
        return sorted(self._tracker.lacking(self._key))

    def queries(self) -> list[Rewind]:
        """The next rewinds. Many files get several at once, since each round of them ends with a scan."""
        wanted = self.wanted()
        queries: list[Rewind] = []
        while (done := sum(len(query.paths) for query in queries)) < max(len(wanted) // 2, bool(wanted)):
            queries.append(self._query_for(wanted[done:]))
        return queries

    async def left_by_rewind(self, query: Rewind) -> list[Change]:
        """The conversation's changes that the server still sees while it answers *query*."""
        scope, edits = self._scope, self.edits
        config = list(filter(scope.changes_config, edits))
        if scope.server.reach == "file":
            return config
        sources = [change for change in edits if scope.is_source(change.path)]
        if scope.server.rewind != "project":  # It reads imports from the disk.
            return [*config, *sources]
        # Whatever text it is shown, a server goes on finding a deleted file missing, and a new one there.
        shadowing = await self._shadowing_files()
        undone = {c.path for c in sources if c.path in query.old_texts and c.after is not None} - shadowing
        return [*config, *(change for change in sources if change.path not in undone)]

    def is_shown_whole(self, query: Rewind) -> bool:
        """Whether the rewind shows the server the earlier text of each changed file that it asks about."""
        return all(path in query.old_texts or not (path in self.edits or path == WHOLE_CHECK) for path in query.paths)

    def left_by_copy(self) -> list[Change]:
        scope = self._scope
        left = (change for change in self.edits if not _is_undone_in_copy(change))
        return [change for change in left if scope.is_source(change.path) or scope.changes_config(change)]

    async def exactness_despite(self, left: Sequence[Change]) -> Callable[[str], bool]:
        """Make the test of whether an answer about a file is exact, although these changes were not undone."""
        scope = self._scope
        if any(map(scope.changes_config, left)):
            return lambda path: False
        if not left or scope.server.reach == "file":
            return lambda path: True
        reached = await asyncio.to_thread(scope.dependents.reach_of, left, list(self.edits))
        paths = {change.path for change in left}
        return lambda path: paths == {path} or (reached is not None and path not in reached)

    def learn_from_rewind(
        self, query: Rewind, past: Mapping[str, FileDiagnostics], is_exact: Callable[[str], bool]
    ) -> None:
        """*past* is the server's answer to *query*. A file in which no change can show is its own past."""
        server, registry = self._scope.server, self._tracker.registry
        is_rewound = server.rewind == "project" and bool(query.old_texts)
        answers = {path: report for path, report in past.items() if path in query.old_texts or path not in self.edits}
        for path in () if is_rewound else query.paths:
            if path not in self.edits and (present := registry.fresh(ResultKey(self._key, path))):
                answers[path] = present
        # A result for a closed file lacks what the server finds only in open ones, so it may be asked about again.
        closed = [p for p in answers if p not in past and server.open_only and not self._has_open_only(answers[p])]
        is_whole = query.sweep and bool(past) and all(map(is_exact, self._scope.files()))
        exact = {path: report for path, report in answers.items() if is_exact(path)}
        self.learn(query.paths, exact, is_whole=is_whole, closed=query.paths if query.sweep else closed)

    def learn(
        self, asked: Sequence[str], past: Mapping[str, FileDiagnostics], *, is_whole: bool, closed: Collection[str] = ()
    ) -> None:
        """Take the answers in *past*. The other files that were *asked* about have an unknown past."""
        if self.is_outdated:
            return
        baseline, closed = self._baseline, set(closed)
        for key in (ResultKey(self._key, path) for path in past):
            baseline.learn(key, self._without_told(key, past[key.path]))
        for key in (ResultKey(self._key, path) for path in asked):
            if key.path not in past:
                baseline.give_up_on(key)
            elif key.path not in closed:
                baseline.mark_asked(key)
        if is_whole:
            baseline.mark_swept(self._key)

    def _query_for(self, wanted: Sequence[str]) -> Rewind:
        server, edits = self._scope.server, self._baseline.edits
        paths = wanted[: max(server.max_open // 4, 1)]
        candidates = edits if server.rewind == "project" else filter(None, map(edits.get, paths))
        changes = [c for c in candidates if c.known and server.language_of(c.path) and self._scope.is_source(c.path)]
        if server.rewind == "project" and len(changes) <= server.max_open * 3 // 4:
            sweep = len(wanted) > _WORTH_A_SWEEP and server.sweep != "none" and self._key not in self._baseline.swept
            return Rewind(wanted if sweep else paths, {c.path: c.before or "" for c in changes}, sweep)
        old_texts = {c.path: c.before or "" for c in changes if c.path in paths and server.rewind != "none"}
        return Rewind(paths, old_texts, sweep=False)

    async def _shadowing_files(self) -> set[str]:
        edits = dict(self.edits.changes)
        created = {path for path, change in edits.items() if change.before is None and self._scope.is_source(path)}
        if not created:
            return set()
        return await asyncio.to_thread(
            shadowing_files, created, edits, self._scope.listed, self._scope.dependents.words
        )

    def _may_hide_others(self, diagnostic: Diagnostic) -> bool:
        stops_build = self._scope.server.errors_hide_others and diagnostic.severity is Severity.ERROR
        return stops_build or diagnostic.kind is DiagnosticKind.SYNTAX

    def _has_open_only(self, report: FileDiagnostics) -> bool:
        return any(map(self._baseline.servers[self._key].is_open_only, report.diagnostics))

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
