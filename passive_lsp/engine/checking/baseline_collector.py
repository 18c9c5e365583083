"""Learns a conversation's baseline from one server.

While the conversation has changed nothing that the server sees, whatever it says is the baseline. After
that the server is *rewound*: shown the changed files as they were, and asked again.
"""

from collections.abc import Iterable, Mapping, Sequence

from attrs import evolve, frozen

from passive_lsp.catalog.locate import ResolvedServer
from passive_lsp.core.baseline import Baseline
from passive_lsp.core.changed_symbols import introduced_names
from passive_lsp.core.diagnostic import CLEAN, Diagnostic, DiagnosticKind, FileDiagnostics
from passive_lsp.core.diff import surviving_lines
from passive_lsp.core.edits import Change
from passive_lsp.core.partial_baseline import PartialBaseline, without_echoes
from passive_lsp.core.registry import ResultKey
from passive_lsp.core.tracker import ProblemTracker
from passive_lsp.engine.checking.baseline_query import BaselineQuery
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.state import ConversationState

_WORTH_A_SWEEP = 24  # files


@frozen
class BaselineCollector:
    resolved: ResolvedServer
    territory: ServerScope
    tracker: ProblemTracker
    baseline: Baseline

    @classmethod
    def of(cls, territory: ServerScope, memory: ConversationState) -> "BaselineCollector | None":
        return cls(territory.resolved, territory, memory.tracker, memory.baseline) if memory.baseline else None

    def lacking(self, key: ResultKey, report: FileDiagnostics) -> set[str]:
        """The files to rewind before *report* can be judged."""
        if lacking := self.baseline.lacking(key, report):
            return lacking
        if self.resolved.server.rewind == "none" or key in self.baseline.asked:
            return set()
        return {key.path} if any(map(self._sweep_may_have_missed, self.baseline.unexplained(key, report))) else set()

    def wanted(self) -> list[str]:
        self.tracker.notice_changes()
        own = (key for key in self.tracker.unjudged if key.server == self.resolved.key)
        reports = ((key, self.tracker.registry.fresh(key)) for key in own)
        return sorted({path for key, report in reports if report for path in self.lacking(key, report)})

    def can_learn_from_present(self, *, swept: bool) -> bool:
        if self.resolved.key in self.baseline.swept or self.territory.is_changed_by(self.baseline.edits):
            return False
        return swept or any(key not in self.baseline.reports for key in self._present())

    def learn_from_present(self, *, swept: bool) -> None:
        """To be called only when a scan has just shown that the results are about the untouched tree."""
        for key, report in self._present().items():
            self.baseline.learn(key, self._without_told(key, report))
            if not swept:
                self.baseline.asked.add(key)
        if swept:
            self.baseline.swept.add(self.resolved.key)

    def learn_what_is_clean(self, *, swept: bool) -> None:
        """Where a rewind cannot be exact, to have seen an untouched file clean is the best evidence there is."""
        if self.resolved.server.rewind == "project" or self.resolved.key in self.baseline.swept:
            return
        present = self._present()
        if any(d.kind is DiagnosticKind.SYNTAX for report in present.values() for d in report.diagnostics):
            return
        is_learning = False
        for key, report in present.items():
            if not report.diagnostics and (
                key.path not in self.baseline.edits or self.resolved.server.rewind == "none"
            ):
                is_learning |= self.baseline.of(key) is None
                self.baseline.learn(key, CLEAN)
        if is_learning or swept:
            self._note_masks(change for change in self.baseline.edits if self.territory.is_source(change.path))
        if swept:
            self.baseline.swept.add(self.resolved.key)
            self.baseline.unseen |= {ResultKey(self.resolved.key, change.path) for change in self.baseline.edits}

    def plan(self, wanted: Sequence[str]) -> list[BaselineQuery]:
        """Several at once where many files are wanted, since each round ends with a scan of the whole tree."""
        rewinds = [self._plan_one(wanted)]
        while (done := sum(len(rewind.paths) for rewind in rewinds)) < len(wanted) // 2:
            rewinds.append(self._plan_one(wanted[done:]))
        return rewinds

    def _plan_one(self, wanted: Sequence[str]) -> BaselineQuery:
        server = self.resolved.server
        paths, edits = wanted[: max(server.max_open // 4, 1)], self.baseline.edits
        candidates = edits if server.rewind == "project" else filter(None, map(edits.get, paths))
        changes = [c for c in candidates if c.known and server.language_of(c.path)]
        changes = [change for change in changes if self.territory.is_source(change.path)]
        if server.rewind == "project" and len(changes) <= server.max_open * 3 // 4:
            texts = {change.path: change.before or "" for change in changes}
            sweep = (
                len(wanted) > _WORTH_A_SWEEP and server.sweep != "none" and self.resolved.key not in self.baseline.swept
            )
            return BaselineQuery(wanted if sweep else paths, texts, sweep)
        texts = {c.path: c.before or "" for c in changes if c.path in paths and server.rewind != "none"}
        return BaselineQuery(paths, texts, sweep=False)

    def learn(self, rewind: BaselineQuery, past: Mapping[str, FileDiagnostics]) -> None:
        """*past* is what the server said under *rewind*; for a file that it leaves out, the present must do."""
        server, edits = self.resolved.server, self.baseline.edits
        is_whole = server.rewind == "project" and bool(past)
        # A server goes on finding a deleted file missing, whatever text it is shown for it.
        undone = {c.path for c in edits if is_whole and c.path in rewind.texts and c.after is not None}
        in_reach = edits if server.reach == "project" else filter(None, map(edits.get, rewind.paths))
        partial_baseline = PartialBaseline.despite(
            (change for change in in_reach if change.path not in undone and self.territory.is_source(change.path)),
            config_changed=any(map(self.territory.changes_config, edits)),
            spreading=server.reach == "project",
        )
        self._note_masks(partial_baseline.changes.values())
        for path in dict.fromkeys([*rewind.paths, *(past if rewind.sweep else ())]):
            key = ResultKey(self.resolved.key, path)
            present = self.tracker.registry.fresh(key) or CLEAN
            report = past.get(path, present)
            rewound = path in past and path in rewind.texts
            if rewound and server.proof == "auto":
                report = without_echoes(report, present)
            if not partial_baseline.is_exact:
                report = partial_baseline.old_problems(path, report, rewound=rewound)
                if self.baseline.of(key) is not None:
                    report = self._beside_warm_up(path, report, partial_baseline)
            self.baseline.learn(key, self._without_told(key, report))
            was_seen_closed = path not in past and path not in edits and server.open_only is not None
            if not rewind.sweep and (not was_seen_closed or any(map(self._is_open_only, present.diagnostics))):
                self.baseline.asked.add(key)
        if rewind.sweep and past and partial_baseline.is_exact:
            self.baseline.swept.add(self.resolved.key)

    def _beside_warm_up(self, path: str, report: FileDiagnostics, partial_baseline: PartialBaseline) -> FileDiagnostics:
        """A doubt does not overrule the warm-up, except in findings of a kind that the warm-up could not see."""
        kept = (
            evolve(d, maybe_old=d.maybe_old and partial_baseline.is_named_in(report.line_of(d), but=path))
            for d in report.diagnostics
            if not d.maybe_old or self._is_open_only(d)
        )
        return FileDiagnostics(tuple(kept), report.text)

    def _is_open_only(self, diagnostic: Diagnostic) -> bool:
        open_only = self.resolved.server.open_only
        return open_only is not None and open_only.at_least(diagnostic.severity)

    def _note_masks(self, not_undone: Iterable[Change]) -> None:
        if self.resolved.server.reach == "project":
            self.baseline.masked.update(*map(introduced_names, not_undone))

    def _without_told(self, key: ResultKey, report: FileDiagnostics) -> FileDiagnostics:
        """What was told as new stays new, though others' changes have since been mixed with the conversation's."""
        standing = self.tracker.tracked.standing.get(key)
        if not (standing and standing.text and report.text):
            return report
        moved = surviving_lines(report.text, standing.text)
        told = {(p.diagnostic.line, p.told) for p in standing.problems if not p.diagnostic.maybe_old}
        return FileDiagnostics(
            tuple(d for d in report.diagnostics if (moved.get(d.line), d.finding) not in told), report.text
        )

    def _sweep_may_have_missed(self, diagnostic: Diagnostic) -> bool:
        """Sweeps pass over some files and some kinds of finding, which show once the file is open."""
        change = self.baseline.edits.get(diagnostic.path)
        if self.baseline.edits.wrote(diagnostic.path, diagnostic.line) and not (change and change.before):
            return False
        if self._is_open_only(diagnostic):
            return True
        # After a partial rewind, an error that another file's edit caused here would pass for old.
        return self.resolved.server.rewind == "project" and change is not None and diagnostic.line in change.kept_lines

    def _present(self) -> dict[ResultKey, FileDiagnostics]:
        registry = self.tracker.registry
        keys = (ResultKey(self.resolved.key, path) for path in registry.paths_of(self.resolved.key))
        return {key: report for key in keys if (report := registry.fresh(key)) is not None}
