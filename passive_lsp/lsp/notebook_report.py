"""Gives a notebook's diagnostics their cells, and drops those that IPython makes untrue."""

import os
from pathlib import Path

from attrs import evolve

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics, search_finding
from passive_lsp.core.magics import IPYTHON_NAME, magics_in
from passive_lsp.core.notebook import cells_of, locate


def in_cells(report: FileDiagnostics, resolved: ResolvedServer) -> FileDiagnostics:
    """*report* has the lines of the joined text."""
    if not (text := report.text):
        return report
    server = resolved.server
    magics = [(cell.offset + 1, magic) for cell in cells_of(text) for magic in magics_in(cell.source)]
    stand_ins = {
        first + line: magic.hides_code and server.reach == "project"
        for first, magic in magics
        if magic.hides_code or server.notebooks != "cells"
        for line in magic.lines
    }

    def is_true(d: Diagnostic) -> bool:
        # The code that `%time` runs can break like any other. A linter's own command never reads it.
        if not stand_ins.get(d.line, True) or search_finding(server.not_in_notebooks, d):
            return False
        if not resolved.chosen and (missing := search_finding(server.missing_module, d)):
            return not _lies_beside(resolved.workspace / d.path, missing[missing.lastindex or 0])
        if not search_finding(server.undefined_name, d):
            return True
        name = report.line_of(d)[d.column - 1 : d.end_column - 1]
        return not IPYTHON_NAME.fullmatch(name) and not any(
            name in magic.defined_names or (magic.may_define_any_name and first + magic.line < d.line)
            for first, magic in magics
        )

    return evolve(report, diagnostics=tuple(_in_cell(d, text) for d in report.diagnostics if is_true(d)))


def _in_cell(d: Diagnostic, text: str) -> Diagnostic:
    cell, line = locate(text, d.line)
    end_line, end_column = d.end_line - cell.offset, d.end_column
    if end_line > cell.length:
        end_line, end_column = cell.length, len(cell.source.rpartition("\n")[2]) + 1
    column = d.column if line == d.line - cell.offset else end_column
    end_line, end_column = max((end_line, end_column), (line, column))
    place = evolve(d, line=line, column=column, end_line=end_line, end_column=end_column)
    return evolve(place, cell=cell.number, cell_offset=cell.offset)


def _lies_beside(notebook: Path, module: str) -> bool:
    """Jupyter runs a notebook in its own folder, where ty does not look for modules."""
    place = f"{notebook.parent}/{module.replace('.', '/')}"
    return not module.startswith(".") and (os.path.isdir(place) or os.path.isfile(f"{place}.py"))  # noqa: PTH112, PTH113 - Path's can raise
