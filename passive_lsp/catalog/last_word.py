"""Weighs a default server's findings in a project whose own checker is another one."""

import re
from collections.abc import Iterator

from attrs import evolve

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.route import Route
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind, FileDiagnostics, Weight, search_finding
from passive_lsp.core.rivals import Role


def role_of(server: ServerConfig) -> Role:
    return Role(server.last_word_on or server.role or server.name, has_last_word=bool(server.last_word_on))


def is_overruled(resolved: ResolvedServer, route: Route) -> bool:
    """Whether this is a default server, and the project has chosen another checker for its role."""
    return not resolved.chosen and route.last_word is not None and route.last_word.last_word_on == resolved.server.role


def weighed_beneath(
    last_word: ServerConfig, resolved: ResolvedServer, route: Route, report: FileDiagnostics
) -> Iterator[Diagnostic]:
    """Weigh the findings of a default server, where *last_word* is the checker that the project chose.

    A comment that silences that checker silences these findings too. If that checker cannot run, the findings that
    are nearly always real keep their weight.
    """
    is_file_silenced = _matches(last_word.silenced_file, report.text or "")
    for d in report.diagnostics:
        lines = "\n".join(report.lines[d.text_line - 1 : d.cell_offset + d.end_line])
        is_syntax = d.kind is DiagnosticKind.SYNTAX
        if not is_syntax and (is_file_silenced or _matches(last_word.silenced_line, lines)):
            weight = Weight.OVERRULED
        elif route.is_last_word_running:
            is_early = is_syntax or search_finding(resolved.server.provisional, d)
            weight = Weight.PROVISIONAL if is_early else Weight.OVERRULED
        else:
            weight = Weight.OVERRULED if d.kind is DiagnosticKind.DOUBTFUL else d.weight
        yield evolve(d, weight=weight)


def _matches(pattern: str, text: str) -> bool:
    return bool(pattern and re.search(pattern, text))
