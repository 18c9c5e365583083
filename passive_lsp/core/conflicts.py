"""Reports a file with git's conflict markers as that, in place of what a parser makes of them."""

import re

from attrs import evolve

from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind, FileDiagnostics, split_lines
from passive_lsp.core.notebook import locate

_MARKER = re.compile(r"(<{7,}|>{7,})(?: |$)|(={7,})$")
_MESSAGE = "Unresolved merge conflict: git left conflict markers in this file."


def with_conflict_named(report: FileDiagnostics, text: str | None) -> FileDiagnostics:
    """Markers that the checker does not stumble over are in a string or a comment, and are left alone."""
    if not report.diagnostics or not text or "<<<<<<<" not in text:
        return report
    lines = enumerate(split_lines(text), 1)
    markers = {number: line[0] for number, line in lines if _MARKER.match(line)}
    first = next((number for number, sign in markers.items() if sign == "<"), None)
    if first is None or not re.search("<.*=.*>", "".join(markers.values())):
        return report
    if not any(d.text_line in markers or d.kind is DiagnosticKind.SYNTAX for d in report.diagnostics):
        return report
    path = report.diagnostics[0].path
    conflict = Diagnostic(
        path=path, line=first, end_column=8, source="git", code="conflict", message=_MESSAGE, kind=DiagnosticKind.SYNTAX
    )
    if report.diagnostics[0].cell:
        cell, line = locate(text, first)
        conflict = evolve(conflict, cell=cell.number, cell_offset=cell.offset, line=line, end_line=line)
    return evolve(report, diagnostics=(conflict,))
