"""Tells new problems from old ones, by comparing a result with the baseline.

Where the past of a file is unknown, a problem on a line that the conversation wrote is new, and any other is possibly
old.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

from attrs import evolve, frozen

from passive_lsp.core.baseline import Baseline
from passive_lsp.core.diagnostic import CLEAN, Diagnostic, DiagnosticKind, FileDiagnostics, Severity, split_lines
from passive_lsp.core.matching import gist, pair, pair_by_rule_and_line, pair_on_same_code
from passive_lsp.core.registry import Registry, ResultKey


@frozen
class Novelty:
    """Judges results against one baseline, which it only reads."""

    _past: Baseline

    def lacking(self, key: ResultKey, report: FileDiagnostics) -> set[str]:
        """The files that the server must be asked about, as they were, before *report* can be judged."""
        support = self._past.servers.get(key.server)
        if support is None or not (report := report.without_dropped()).diagnostics:
            return set()
        if self._is_unknowable(key.path):
            return set()
        layout, others = _layout_and_others(report)
        if layout and not others.diagnostics:
            is_plain = any(self._is_written(d, report) for d in layout)
            if is_plain or not self._is_open_question(former := self._past.former(key)):
                return set()
            return {former.path}
        if self._is_open_question(key):
            # Without a rewind the past is costly to learn, and errors in lines that were just written need none.
            is_costly = support.rewind == "none" and not support.has_quick_copy
            are_new = (d.severity is Severity.ERROR and self._is_written(d, report) for d in report.diagnostics)
            return set() if is_costly and all(are_new) else {key.path}
        if key in self._past.outdated and support.rewind == "project":
            return {key.path}
        if donors := set(filter(self._is_open_question, self._donors(key, report))):
            return {donor.path for donor in donors}
        if support.rewind == "none" or key in self._past.asked or key in self._past.unknown:
            return set()
        doubtful = [d for d in report.diagnostics if self._sweep_may_miss(key, d)]
        return {key.path} if doubtful and set(doubtful) - pair(self._past.of(key) or CLEAN, report).keys() else set()

    def new_problems(self, key: ResultKey, report: FileDiagnostics, registry: Registry) -> list[Diagnostic]:
        """The problems in *report* that are not known to be old."""
        if self._is_unknowable(key.path):
            return [evolve(d, maybe_old=True) for d in report.diagnostics]
        layout, others = _layout_and_others(report)
        if layout:
            return [*self._new_layout(key, layout, report), *self.new_problems(key, others, registry)]
        if not report.diagnostics or self._is_laid_out_with_old_findings(key, report):
            return []
        origins = self._origins(key, report, registry)
        if len(origins) < len(report.diagnostics):
            origins |= self._on_other_side(key, report.without(origins))
            origins |= self._reverted(key, report.without(origins))
        is_in_doubt = self._doubt_test(key, report, registry)
        return [
            evolve(d, maybe_old=True) if d in origins or is_in_doubt(d) else d
            for d in report.diagnostics
            if d not in origins or origins[d].maybe_old
        ]

    def _new_layout(self, key: ResultKey, found: list[Diagnostic], report: FileDiagnostics) -> list[Diagnostic]:
        """One finding stands for its file. If that was not formatted before, only the conversation's lines count."""
        past = self._past.of(self._past.former(key))
        was_formatted = past is not None and not _layout_and_others(past)[0]
        return [d for d in found if self._is_written(d, report)][:1] or found[:1] * was_formatted

    def _is_laid_out_with_old_findings(self, key: ResultKey, report: FileDiagnostics) -> bool:
        """After a formatter, this spares the comparison of the two texts. Matching would give the same answer."""
        if (
            key.path not in self._past.edits
            or key in self._past.removed
            or not self._past.moved.is_only_laid_out(key.path)
        ):
            return False
        old = Counter(d.finding for d in self._past.unfixed(key).diagnostics if not d.maybe_old)
        return Counter(d.finding for d in report.diagnostics) <= old

    def _is_open_question(self, key: ResultKey) -> bool:
        return self._past.of(key) is None and key not in self._past.unknown and not self._is_unknowable(key.path)

    def _sweep_may_miss(self, key: ResultKey, diagnostic: Diagnostic) -> bool:
        """Sweeps pass over some files and some kinds of finding, which show once the file is open."""
        change, support = self._past.edits.get(key.path), self._past.servers[key.server]
        if change and not change.before:
            return False
        if support.is_open_only(diagnostic):
            return True
        was_covered = key in self._past.reports and bool(self._past.reports[key].diagnostics)
        is_on_old_line = not was_covered and change is not None and diagnostic.text_line in change.kept_lines
        return support.rewind == "project" and is_on_old_line

    def _is_written(self, diagnostic: Diagnostic, report: FileDiagnostics) -> bool:
        """Whether the conversation wrote the problem's line, and did not just move it, rename in it or lay it out."""
        if not self._past.edits.wrote(diagnostic.path, diagnostic.text_line):
            return False
        if diagnostic.kind is DiagnosticKind.SYNTAX:
            return True
        return not (self._past.moved.is_only_laid_out(diagnostic.path) or self._came_from(diagnostic, report))

    def _came_from(self, diagnostic: Diagnostic, report: FileDiagnostics) -> list[str]:
        return self._past.moved.that_lost(self._past.moved.outline(report.line_of(diagnostic)))

    def _doubt_test(self, key: ResultKey, report: FileDiagnostics, registry: Registry) -> Callable[[Diagnostic], bool]:
        """Make the test of whether a problem that no old one explains may have been there all the same."""
        support = self._past.servers.get(key.server)
        if support is None:
            return lambda _: False

        @cache
        def was_stopped(*, is_error: bool) -> bool:
            """A build that had errors at the start may have stopped before its lints, or at a file's syntax."""
            if any(d.kind is DiagnosticKind.SYNTAX for d in (self._past.of(key) or CLEAN).diagnostics):
                return True
            own = ((other, _errors(old)) for other, old in self._past.reports.items() if other.server == key.server)
            if is_error and support.errors_hide_errors:
                # Nothing tells which pass an error is from, so any old error that is gone may have hidden some.
                return any(errors - _errors(registry.fresh(other) or CLEAN) for other, errors in own if errors)
            return not is_error and any(errors for _, errors in own)

        def is_in_doubt(d: Diagnostic) -> bool:
            if self._past.of(key) is None:
                return not self._is_written(d, report)
            if self._past.edits.wrote(d.path, d.text_line):
                return any(self._past.of(ResultKey(key.server, path)) is None for path in self._came_from(d, report))
            if key.server in self._past.assumed and not self._past.edits.changes:
                return True  # The edit that hid it has been taken back.
            if key in self._past.unknown and support.is_open_only(d):
                return True
            return support.errors_hide_others and was_stopped(is_error=d.severity is Severity.ERROR)

        return is_in_doubt

    def _is_unknowable(self, path: str) -> bool:
        return (change := self._past.edits.get(path)) is not None and not change.known

    def _donors(self, key: ResultKey, report: FileDiagnostics) -> set[ResultKey]:
        """The files in which the problems of *report* may have been, before code was moved or renamed."""
        if key.path not in self._past.edits or (key.server in self._past.swept and not self._past.unseen):
            return set()
        former = self._past.former(key)
        paired = pair_on_same_code(self._past.of(former) or CLEAN, report)
        lost_by = (self._came_from(d, report) for d in report.diagnostics if d not in paired)
        return {former, *(ResultKey(key.server, path) for paths in lost_by for path in paths)}

    def _origins(self, key: ResultKey, report: FileDiagnostics, registry: Registry) -> dict[Diagnostic, Diagnostic]:
        """Map problems to their old selves: first on the same line, then on a moved one, then by wording alone."""
        old = self._past.unfixed(former := self._past.former(key))
        origins = pair_on_same_code(old, report)
        if len(origins) == len(report.diagnostics):
            return origins
        taken = set(origins.values())
        if key.path in self._past.edits:
            lines = {
                *self._past.moved.outlines(report, (d for d in report.diagnostics if d not in origins)).values(),
                *self._past.moved.outlines(old, (d for d in old.diagnostics if d not in taken)).values(),
            }
            for now, then, is_sure in self._moves(key, report, lines, registry):
                taken.add(then)
                if now.path == key.path:
                    origins[now] = then if is_sure else evolve(then, maybe_old=True)
        taken.update(self._past.removed.get(former, ()))
        for now, then in pair_by_rule_and_line(old.without(taken), report.without(origins)).items():
            origins[now] = then if now.finding == then.finding else evolve(then, maybe_old=True)
            taken.add(then)
        return origins | pair(old.without(taken), report.without(origins))

    def _on_other_side(self, key: ResultKey, report: FileDiagnostics) -> dict[Diagnostic, Diagnostic]:
        """Map the problems on lines that were kept from the other side of a conflict to their old selves."""
        if key.path not in self._past.edits.other_sides:
            return {}
        if key in self._past.other_sides:
            return pair_on_same_code(self._past.other_sides[key], report)
        lines = set(map(gist, split_lines(self._past.edits.other_sides[key.path])))
        written = (d for d in report.diagnostics if self._past.edits.wrote(d.path, d.text_line))
        kept = (d for d in written if d.kind is not DiagnosticKind.SYNTAX and gist(report.line_of(d)) in lines)
        return {d: evolve(d, maybe_old=True) for d in kept}

    def _reverted(self, key: ResultKey, report: FileDiagnostics) -> dict[Diagnostic, Diagnostic]:
        """A fix that was never committed can be taken back. In a file that is as it was, that makes nothing new."""
        if key not in self._past.fixed or key.path in self._past.edits or self._past.edits.origins:
            return {}
        old = self._past.reports[key]
        back = pair_on_same_code(old.without(set(old.diagnostics) - self._past.fixed[key]), report)
        return {now: evolve(then, maybe_old=bool(self._past.edits.changes)) for now, then in back.items()}

    def _moves(
        self, key: ResultKey, report: FileDiagnostics, lines: set[str], registry: Registry
    ) -> Iterator[tuple[Diagnostic, Diagnostic, bool]]:
        """Pair the problems on these moved lines in every file, so that an old one explains only one of its copies.

        Yields each problem, its old self, and whether the two also read alike.
        """
        moved = self._past.moved
        lines = set(filter(moved.that_lost, lines))
        donors = {path for line in lines for path in moved.that_lost(line)}
        stayed: set[Diagnostic] = set()
        arrived: dict[Diagnostic, str] = {}
        for path in sorted(donors.union(*map(moved.that_gained, lines)), key=moved.rank):
            other = ResultKey(key.server, path)
            now = report if other == key else registry.latest(other) or CLEAN
            if self._past.edits.changes[path].after is not None:
                paired = pair_on_same_code(self._past.unfixed(self._past.former(other)), now)
                stayed.update(paired.values())
                written = (d for d in now.diagnostics if d not in paired and self._past.edits.wrote(path, d.text_line))
                arrived |= moved.outlines(now, written)
        spare: dict[Diagnostic, str] = {}
        for path in sorted(donors):
            old = self._past.unfixed(ResultKey(key.server, path))
            kept = self._past.edits.changes[path].lines_still_there
            left = (d for d in old.diagnostics if d not in stayed and d.text_line not in kept)
            spare |= {d: line for d, line in moved.outlines(old, left).items() if line in lines}
        homes = {path: self._past.former(ResultKey(key.server, path)).path for path in {d.path for d in arrived}}
        return moved.pair(spare, arrived, homes)


def _layout_and_others(report: FileDiagnostics) -> tuple[list[Diagnostic], FileDiagnostics]:
    layout = [d for d in report.diagnostics if d.kind is DiagnosticKind.LAYOUT]
    return layout, report.without(set(layout)) if layout else report


def _errors(report: FileDiagnostics) -> Counter[object]:
    return Counter(d.finding for d in report.diagnostics if d.severity is Severity.ERROR)
