"""The classifier, which applies the settings, the table and a language's review to what a server found.

It only describes findings: their kind, their weight and the doubts about them. `core/verdict.py` decides.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from attrs import evolve, frozen

from passive_lsp.catalog.markers import file_of, folders_above, read_marker
from passive_lsp.catalog.resolved import ResolvedServer, Route
from passive_lsp.catalog.router import Router
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.settings import Settings
from passive_lsp.core.diagnostic import (
    WHOLE_CHECK,
    Diagnostic,
    DiagnosticKind,
    Doubt,
    Effect,
    FileDiagnostics,
    Severity,
    Weight,
    doubted,
    search_finding,
)
from passive_lsp.core.rivals import Role
from passive_lsp.files.content import text_or_none
from passive_lsp.language import NOT_CHOSEN, Review
from passive_lsp.log import log

_OVERRULED = Doubt(Effect.DROPPED, "the project's own checker decides such matters")
_UNCHECKED = Doubt(Effect.UNSURE, "the project does not run its own checker on this file")
_MAY_BE_UNREAD = Doubt(Effect.UNSURE, "the project's own commands may not read that file")
_PROVISIONAL = Doubt(Effect.PROVISIONAL, "the project's own checker has the last word on it")


def role_of(server: ServerConfig) -> Role:
    name = server.last_word_on or server.role or server.name
    return Role(name, has_last_word=bool(server.last_word_on), is_declared=server.declared is not None)


def is_overruled(resolved: ResolvedServer, route: Route) -> bool:
    """Whether this is a default server, and the project has chosen another checker for its role."""
    return not resolved.chosen and route.last_word is not None and route.last_word.last_word_on == resolved.server.role


@frozen(slots=False)
class DiagnosticClassifier:
    """The classifier for one of a server's results."""

    resolved: ResolvedServer
    settings: Settings
    review: Review
    router: Router
    version: str = ""

    def classify(self, report: FileDiagnostics) -> FileDiagnostics:
        kept = tuple(self._described(d) for d in report.diagnostics if not self.why_muted(d))
        if kept and kept[0].path != WHOLE_CHECK:
            text = text_or_none(self.resolved.workspace / kept[0].path) if report.text is None else report.text
            kept = tuple(self._doubted(FileDiagnostics(kept, text)))
        if dropped := len(report.diagnostics) - len(kept):
            path = report.diagnostics[0].path
            log().debug("diagnostics.dropped", server=self.resolved.key, path=path, count=dropped, reason="muted")
        return evolve(report, diagnostics=kept)

    def why_muted(self, diagnostic: Diagnostic) -> str:
        if not diagnostic.severity.at_least(self.resolved.server.severity or self.settings.severity):
            return "dropped, below the `severity` setting"
        return "dropped by an `ignore` rule" if any(rule.mutes(diagnostic) for rule in self.settings.ignore) else ""

    def _described(self, diagnostic: Diagnostic) -> Diagnostic:
        server, d = self.resolved.server, diagnostic
        if server.trim:
            d = evolve(d, message=re.sub(server.trim, "", d.message))
        if server.declared:
            d = evolve(
                d, at_stop=server.declared.at_stop, weight=Weight.PASSES if server.declared.may_fail else d.weight
            )
            if d.path == WHOLE_CHECK:
                return d
            if search_finding(server.declared.layout, d):
                return evolve(d, kind=DiagnosticKind.LAYOUT, message="is not formatted", code="")
        if server.settings_of and not (self.resolved.chosen and d.path in map(file_of, server.roots)):
            d = doubted(d, _MAY_BE_UNREAD)
        if self._fails_though_mild(d):
            d = evolve(d, weight=Weight.FAILS)
        if search_finding(server.syntax, d):
            return evolve(d, kind=DiagnosticKind.SYNTAX)
        if search_finding(server.unused, d):
            return evolve(d, kind=DiagnosticKind.UNUSED)
        is_certain = self.resolved.chosen or not server.certain or search_finding(server.certain, d)
        return d if is_certain else doubted(d, evolve(NOT_CHOSEN, definition=self.review.missed_definition(d)))

    def _fails_though_mild(self, diagnostic: Diagnostic) -> bool:
        """Whether a warning or a hint fails the tool's own command. That passes over a script without a suffix."""
        is_mild = diagnostic.weight is Weight.BY_SEVERITY and diagnostic.severity is not Severity.ERROR
        if not (is_mild and self.resolved.chosen) or self.resolved.server.is_script(diagnostic.path):
            return False
        return diagnostic.severity.at_least(self._least_that_fails)

    @cached_property
    def _least_that_fails(self) -> Severity:
        for folder in folders_above(self.resolved.root, self.resolved.workspace):
            for condition, severity in self.resolved.server.fails_on_if.items():
                marker, _, pattern = condition.partition("=")
                value = self.version if marker == "${version}" else read_marker(folder, marker)
                if value is not None and re.search(pattern, str(value), re.IGNORECASE):
                    return severity
        return self.resolved.server.fails_on

    def _doubted(self, report: FileDiagnostics) -> Iterator[Diagnostic]:
        """Add the language's doubts, and those from a checker that the project chose in place of this server.

        A comment that silences that checker silences this server too. If that checker cannot run, the findings that
        nothing doubts stay as they are.
        """
        server, route = self.resolved.server, self.router.route(path := report.diagnostics[0].path)
        if not server.declared and (doubt := self.router.doubt_on(self.resolved, path)):
            for d in self.review.doubt(report):  # A linter's syntax error may only show that it lacks a parser.
                yield doubted(d, _UNCHECKED if server.role and d.kind is DiagnosticKind.SYNTAX else doubt)
            return
        if not (route.last_word and is_overruled(self.resolved, route)):
            yield from self.review.doubt(report)
            return
        is_file_silenced = _matches(route.last_word.silenced_file, report.text or "")
        for d in report.diagnostics if route.is_last_word_running else self.review.doubt(report):
            lines = "\n".join(report.lines[d.text_line - 1 : d.cell_offset + d.end_line])
            is_syntax = d.kind is DiagnosticKind.SYNTAX
            if not is_syntax and (is_file_silenced or _matches(route.last_word.silenced_line, lines)):
                yield evolve(d, doubts=(_OVERRULED,))
            elif route.is_last_word_running:
                is_early = is_syntax or search_finding(self.resolved.server.provisional, d)
                early = _PROVISIONAL if route.is_last_word_heard else _UNCHECKED
                yield doubted(d, early if is_early else _OVERRULED)
            else:
                yield doubted(d, _OVERRULED) if any(one.effect is Effect.UNSURE for one in d.doubts) else d


def _matches(pattern: str, text: str) -> bool:
    return bool(pattern and re.search(pattern, text))
