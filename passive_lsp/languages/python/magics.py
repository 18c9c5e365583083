"""IPython's own syntax in a notebook: the Python that stands in for it, and the findings that it makes untrue.

Invariant: a stand-in has as many lines as its magic, and the code that a magic runs keeps its columns.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics, search_finding
from passive_lsp.core.notebook import cells_of
from passive_lsp.files.notebook_file import CELL_MAGIC, RUN_AS_PYTHON
from passive_lsp.languages import PythonFields

_MAGIC = re.compile(
    r"(?P<indent>[ \t]*)(?:[%!?/,;]|[\w.*]+\?\??[ \t]*$|(?P<target>[\w.,*()\[\]'\" \t]+=[ \t]*)[%!](?!=))(?:.*\\\n)*.*",
    re.MULTILINE,
)
_TIMED = re.compile(r"[ \t]*%time[ \t]+(?!(?:for|while|if|with|def|class|try|async)\b)(?=[\w(\[])(?!.*=[ \t]*[%!])")
_TOKEN = re.compile(
    r"""\#[^\n]*|\\.|[()\[\]{}\n]
    |'''(?:\\.|[^\\])*?(?:'''|\Z)|\"\"\"(?:\\.|[^\\])*?(?:\"\"\"|\Z)|'(?:\\.|[^\\'\n])*'?|"(?:\\.|[^\\"\n])*"?""",
    re.VERBOSE | re.DOTALL,
)
_DEFINING = re.compile(
    r"%%capture(?:\s+--\S+)*\s+(\w+)|%store\s+-r\s+([\w ]+)|--(?:out|err|proc)[ =](\w+)|\s-[ov]\s+(\w+)|(\w+)\s*<<"
    r"|%aimport\s+([\w, ]+)|%%timeit\s+(.+)"
)
_DEFINING_ANY = re.compile(r"\s*%(?:run|pylab|load|loadpy|store\s+-r\s*$)(?!\w)")
# The other cell magics that come with IPython. An extension's may put any name into the notebook.
_OWN_CELL_MAGICS = frozenset({
    "", "HTML", "SVG", "bash", "cmd", "file", "html", "javascript", "js", "latex", "markdown", "perl", "python2",
    "ruby", "script", "sh", "svg", "sx", "system", "writefile",
})  # fmt: skip
_IPYTHON_NAME = re.compile(r"display|get_ipython|In|Out|__IPYTHON__|_{1,3}|_i{1,3}|_i?\d+|_[iod]h")


class Magic(NamedTuple):
    """One use of IPython's syntax."""

    line: int
    """It counts from 0 within the cell."""
    text: str
    stand_in: str
    hides_code: bool = False
    """Whether a server that knows notebooks would miss Python code because of it."""

    @property
    def lines(self) -> range:
        return range(self.line, self.line + self.text.count("\n") + 1)

    @property
    def defined_names(self) -> set[str]:
        return set(re.findall(r"\w+", " ".join(map(" ".join, _DEFINING.findall(self.text)))))

    @property
    def may_define_any_name(self) -> bool:
        if cell_magic := CELL_MAGIC.match(self.text):
            return cell_magic[1] not in RUN_AS_PYTHON | _OWN_CELL_MAGICS
        return bool(_DEFINING_ANY.match(self.text))


def magics_in(source: str) -> Iterator[Magic]:
    """Only the start of a statement counts: a line inside brackets or a string may begin with `%` too."""
    start = 0
    while start < len(source):
        if found := _MAGIC.match(source, start):
            yield _read(found, source.count("\n", 0, start))
        start = found.end() + 1 if found else _next_statement(source, start)


def as_python(source: str, *, knows_notebooks: bool) -> str:
    """The cell with stand-ins for the magics that a server cannot read."""
    lines = source.split("\n")
    for magic in magics_in(source):
        if magic.hides_code or not knows_notebooks:
            lines[magic.line : magic.lines.stop] = magic.stand_in.split("\n")
    return "\n".join(lines)


def count_magics(source: str) -> int:
    return len([*magics_in(source)])


def true_in_notebook(report: FileDiagnostics, resolved: ResolvedServer) -> Iterator[Diagnostic]:
    """*report* has the lines of the joined text."""
    server, own, text = resolved.server, resolved.server.fields_of(PythonFields), report.text or ""
    magics = [(cell.offset + 1, magic) for cell in cells_of(text) for magic in magics_in(cell.source)]
    stand_ins = {
        first + line: magic.hides_code and server.reach == "project"
        for first, magic in magics
        if magic.hides_code or server.notebooks != "cells"
        for line in magic.lines
    }

    def is_true(d: Diagnostic) -> bool:
        # The code that `%time` runs can break like any other. A linter's own command never reads it.
        if not stand_ins.get(d.line, True) or search_finding(own.not_in_notebooks, d):
            return False
        if not resolved.chosen and (missing := search_finding(own.missing_module, d)):
            return not _lies_beside(resolved.workspace / d.path, missing[missing.lastindex or 0])
        if not search_finding(own.undefined_name, d):
            return True
        name = report.line_of(d)[d.column - 1 : d.end_column - 1]
        return not _IPYTHON_NAME.fullmatch(name) and not any(
            name in magic.defined_names or (magic.may_define_any_name and first + magic.line < d.line)
            for first, magic in magics
        )

    return filter(is_true, report.diagnostics)


def _read(found: re.Match[str], line: int) -> Magic:
    text, indent = found[0], found["indent"]
    if timed := _TIMED.match(text):
        return Magic(line, text, f"{indent}pass;".ljust(timed.end()) + text[timed.end() :], hides_code=True)
    padding = "\n" * text.count("\n")
    if cell_magic := CELL_MAGIC.match(text):
        return Magic(line, text, padding, hides_code=cell_magic[1] not in RUN_AS_PYTHON)
    return Magic(line, text, indent + (f'{found["target"]}eval("")' if found["target"] else "pass") + padding)


def _next_statement(source: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(source, start):
        if token[0] == "\n" and depth <= 0:
            return token.end()
        depth += (token[0] in "([{") - (token[0] in ")]}")
    return len(source)


def _lies_beside(notebook: Path, module: str) -> bool:
    """Jupyter runs a notebook in its own folder, where ty does not look for modules."""
    place = f"{notebook.parent}/{module.replace('.', '/')}"
    return not module.startswith(".") and (os.path.isdir(place) or os.path.isfile(f"{place}.py"))  # noqa: PTH112, PTH113 - Path's can raise
