"""Applies the settings and the table to what a server found: what is muted, and what kind each finding is."""

import re

from attrs import evolve, frozen

from passive_lsp.catalog.locate import ResolvedServer
from passive_lsp.catalog.python_modules import PythonModules
from passive_lsp.catalog.settings import Settings
from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind, FileDiagnostics
from passive_lsp.log import log


@frozen
class DiagnosticClassifier:
    """Mutes and classifies one server's diagnostics. It has no state of its own."""

    resolved: ResolvedServer
    settings: Settings
    modules: PythonModules

    def classify(self, report: FileDiagnostics) -> FileDiagnostics:
        kept = tuple(self._classified(d) for d in report.diagnostics if not self.why_muted(d))
        if dropped := len(report.diagnostics) - len(kept):
            path = report.diagnostics[0].path
            log().debug("diagnostics.dropped", server=self.resolved.key, path=path, count=dropped, reason="muted")
        return evolve(report, diagnostics=kept)

    def why_muted(self, diagnostic: Diagnostic) -> str:
        if not diagnostic.severity.at_least(self.resolved.server.severity or self.settings.severity):
            return "dropped, below the `severity` setting"
        return "dropped by an `ignore` rule" if any(rule.mutes(diagnostic) for rule in self.settings.ignore) else ""

    def _classified(self, diagnostic: Diagnostic) -> Diagnostic:
        server = self.resolved.server
        message = re.sub(server.trim, "", diagnostic.message) if server.trim else diagnostic.message
        kind = self._kind(f"{diagnostic.source}({diagnostic.code}): {message}")
        return evolve(diagnostic, message=message, kind=kind)

    def _kind(self, finding: str) -> DiagnosticKind:
        server = self.resolved.server
        if _search(server.syntax, finding):
            return DiagnosticKind.SYNTAX
        if _search(server.unused, finding):
            return DiagnosticKind.UNUSED
        if missing := _search(server.missing_module, finding):
            if not self.modules.is_third_party(missing[missing.lastindex or 0]):
                return DiagnosticKind.PLAIN
            if not self.resolved.packages:
                return DiagnosticKind.NO_ENVIRONMENT
            return DiagnosticKind.PLAIN if self.resolved.chosen else DiagnosticKind.DOUBTFUL
        is_sure = self.resolved.chosen or not server.certain or _search(server.certain, finding)
        return DiagnosticKind.PLAIN if is_sure else DiagnosticKind.DOUBTFUL


def _search(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(pattern, text) if pattern else None
