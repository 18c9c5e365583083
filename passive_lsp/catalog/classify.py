"""Applies the settings and the table to what a server found: what is muted, and what kind each finding is."""

import re
from collections.abc import Collection, Iterable, Iterator

from attrs import evolve, frozen

from passive_lsp.catalog.failing_warnings import with_failures_marked
from passive_lsp.catalog.last_word import is_overruled, weighed_beneath
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.router import Router
from passive_lsp.catalog.settings import Settings
from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind, FileDiagnostics, search_finding
from passive_lsp.core.render import escaped
from passive_lsp.files.content import text_or_none
from passive_lsp.languages.node.generated_types import with_outdated_types_marked
from passive_lsp.languages.node.packages import MissingPackages
from passive_lsp.languages.node.unseen_components import with_unseen_components_marked
from passive_lsp.languages.python.modules import PythonModules
from passive_lsp.languages.python.script_metadata import names_from, script_dependencies
from passive_lsp.log import log


@frozen
class DiagnosticClassifier:
    """Mutes and classifies one server's diagnostics. It has no state of its own."""

    resolved: ResolvedServer
    settings: Settings
    modules: PythonModules
    router: Router
    listed: Collection[str] = ()
    """The workspace's files."""

    def classify(self, report: FileDiagnostics) -> FileDiagnostics:
        kept = tuple(self._classified(d) for d in report.diagnostics if not self.why_muted(d))
        if kept and self.resolved.server.toolchain in ("node", "python"):
            kept = self._with_declared_packages(kept, report.text)
        if kept:
            kept = self._weighed(FileDiagnostics(with_failures_marked(self.resolved, kept), report.text))
        if dropped := len(report.diagnostics) - len(kept):
            path = report.diagnostics[0].path
            log().debug("diagnostics.dropped", server=self.resolved.key, path=path, count=dropped, reason="muted")
        return evolve(report, diagnostics=kept)

    def why_muted(self, diagnostic: Diagnostic) -> str:
        if not diagnostic.severity.at_least(self.resolved.server.severity or self.settings.severity):
            return "dropped, below the `severity` setting"
        return "dropped by an `ignore` rule" if any(rule.mutes(diagnostic) for rule in self.settings.ignore) else ""

    def _weighed(self, report: FileDiagnostics) -> tuple[Diagnostic, ...]:
        """Play down what the project's own checker overrules, or what only follows from a missing environment."""
        found, server = report.diagnostics, self.resolved.server
        route = self.router.route(found[0].path)
        if route.last_word and is_overruled(self.resolved, route):
            text = text_or_none(self.resolved.workspace / found[0].path) if report.text is None else report.text
            return tuple(weighed_beneath(route.last_word, self.resolved, route, FileDiagnostics(found, text)))
        if server.follows_missing_module and any(d.kind is DiagnosticKind.NO_ENVIRONMENT for d in found):
            follow = {d for d in found if search_finding(server.follows_missing_module, d)}
            return tuple(evolve(d, kind=DiagnosticKind.NO_ENVIRONMENT) if d in follow else d for d in found)
        return found

    def _classified(self, diagnostic: Diagnostic) -> Diagnostic:
        if trim := self.resolved.server.trim:
            diagnostic = evolve(diagnostic, message=re.sub(trim, "", diagnostic.message))
        return evolve(diagnostic, kind=self._kind(diagnostic))

    def _with_declared_packages(self, found: tuple[Diagnostic, ...], text: str | None) -> tuple[Diagnostic, ...]:
        """What a file lacks only because its declared dependencies are not installed is no fault of the file's."""
        workspace, path = self.resolved.workspace, found[0].path
        if text is None:
            text = text_or_none(workspace / path) or ""
        if self.resolved.server.toolchain == "python":
            declared = script_dependencies(text)
            return tuple(self._in_script(found, declared, text)) if declared else found
        missing = MissingPackages(workspace, path, FileDiagnostics(found, text))
        may_follow = (DiagnosticKind.PLAIN, DiagnosticKind.DOUBTFUL)
        found = tuple(_replaced_by(missing.notice_for(d), d) if d.kind in may_follow else d for d in found)
        found = with_unseen_components_marked(self.resolved, self.listed, FileDiagnostics(found, text))
        return with_outdated_types_marked(workspace, FileDiagnostics(found, text))

    def _in_script(self, found: Iterable[Diagnostic], declared: set[str], text: str) -> Iterator[Diagnostic]:
        """Judge the imports of a script that declares its own dependencies, which are not installed here.

        An unresolved module that no dependency is named after is no error either: `yaml` comes with PyYAML.
        """
        # The project's environment may hold another version of a dependency than the script would get.
        unsure = set() if self.resolved.chosen else names_from(declared, text)
        for d in found:
            module = self._missing_module(d)
            if module is None or not self.modules.is_third_party(module):
                is_unsure = d.kind is DiagnosticKind.PLAIN and unsure.intersection(re.findall(r"`(\w+)", d.message))
                yield evolve(d, kind=DiagnosticKind.DOUBTFUL) if is_unsure else d
            elif (top := module.partition(".")[0]).lower() not in declared:
                unknown = f"{d.path} imports `{top}`, which none of its own dependencies is named after"
                yield _replaced_by(f"{unknown}. They are not installed here, so that import is not checked.", d)

    def _missing_module(self, diagnostic: Diagnostic) -> str | None:
        missing = search_finding(self.resolved.server.missing_module, diagnostic)
        return missing[missing.lastindex or 0] if missing else None

    def _kind(self, diagnostic: Diagnostic) -> DiagnosticKind:
        server = self.resolved.server
        if search_finding(server.syntax, diagnostic):
            return DiagnosticKind.SYNTAX
        if search_finding(server.unused, diagnostic):
            return DiagnosticKind.UNUSED
        if (module := self._missing_module(diagnostic)) is not None:
            if not self.modules.is_third_party(module):
                return DiagnosticKind.PLAIN
            if not self.resolved.packages:
                return DiagnosticKind.NO_ENVIRONMENT
            return DiagnosticKind.PLAIN if self.resolved.chosen else DiagnosticKind.DOUBTFUL
        is_sure = self.resolved.chosen or not server.certain or search_finding(server.certain, diagnostic)
        return DiagnosticKind.PLAIN if is_sure else DiagnosticKind.DOUBTFUL


def _replaced_by(notice: str, diagnostic: Diagnostic) -> Diagnostic:
    return evolve(diagnostic, message=escaped(notice), kind=DiagnosticKind.NOT_INSTALLED) if notice else diagnostic
