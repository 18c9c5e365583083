"""The doubts about findings in scripts and components: missing packages, unseen components and generated types."""

from collections.abc import Iterable

from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind, FileDiagnostics, as_gap
from passive_lsp.core.render import escaped
from passive_lsp.language import Review
from passive_lsp.languages.node.generated_types import with_outdated_types_marked
from passive_lsp.languages.node.packages import MissingPackages
from passive_lsp.languages.node.unseen_components import with_unseen_components_marked


class NodeReview(Review):
    def doubt(self, report: FileDiagnostics) -> Iterable[Diagnostic]:
        workspace, text = self.resolved.workspace, report.text or ""
        if self.resolved.server.toolchain != "node":
            return report.diagnostics
        missing = MissingPackages(workspace, report.diagnostics[0].path, report)
        notices = ((d, d.kind is DiagnosticKind.PLAIN and missing.notice_for(d)) for d in report.diagnostics)
        found = tuple(as_gap(d, escaped(notice)) if notice else d for d, notice in notices)
        if self.resolved.builds:  # The generators have just run.
            return found
        if not self.resolved.server.declared:  # What the project's own command cannot read fails its CI too.
            found = with_unseen_components_marked(self.resolved, self.scanner.paths, FileDiagnostics(found, text))
        return with_outdated_types_marked(workspace, FileDiagnostics(found, text))
