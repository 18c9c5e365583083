"""Finds IPython's own syntax in a cell, and gives Python to stand in for it.

Invariant: a stand-in has as many lines as its magic, and the code that a magic runs keeps its columns.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

# The body of any other cell magic is in another language, or is not run.
_RUN_AS_PYTHON = frozenset(["capture", "debug", "ipytest", "prun", "pypy", "python", "python3", "time", "timeit"])
_CELL_MAGIC = re.compile(r"\A(?:\s*#.*\n)*\s*%%(\w*).*")
# IPython runs these without their percent sign, unless the name is a variable.
_BARE_MAGIC = re.compile(
    r"""\s*(?:(?:ls|lsmagic|pwd|who|whos)\s*\Z|(?:alias|autoreload|cat|cd|conda|config|cp|env|history|load|load_ext
    |ls|mamba|matplotlib|mkdir|mv|pip|pylab|reload_ext|reset|rm|run|set_env|store|time|timeit|uv)
    [ \t]+(?!(?:if|in|is|and|or|not)\b)(?:[\w"'~$]|[-./]+(?![\s=])|[./]+$))""",
    re.VERBOSE | re.MULTILINE,
)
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
    r"|%aimport\s+([\w, ]+)"
)
_DEFINING_ANY = re.compile(r"\s*%(?:run|pylab|load|loadpy|store\s+-r\s*$)(?!\w)")
IPYTHON_NAME = re.compile(r"display|get_ipython|In|Out|__IPYTHON__|_{1,3}|_i{1,3}|_i?\d+|_[iod]h")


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
        return bool(_DEFINING_ANY.match(self.text))


def python_part(source: str) -> str:
    """The cell without what is not Python. A cell magic's own line stays, since it may define a name."""
    if (magic := _CELL_MAGIC.match(source)) and magic[1] not in _RUN_AS_PYTHON:
        return magic[0]
    return "%" + source.strip().partition("\n")[0] if _BARE_MAGIC.match(source) else source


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


def _read(found: re.Match[str], line: int) -> Magic:
    text, indent = found[0], found["indent"]
    if timed := _TIMED.match(text):
        return Magic(line, text, f"{indent}pass;".ljust(timed.end()) + text[timed.end() :], hides_code=True)
    padding = "\n" * text.count("\n")
    if cell_magic := _CELL_MAGIC.match(text):
        return Magic(line, text, padding, hides_code=cell_magic[1] not in _RUN_AS_PYTHON)
    return Magic(line, text, indent + (f'{found["target"]}eval("")' if found["target"] else "pass") + padding)


def _next_statement(source: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(source, start):
        if token[0] == "\n" and depth <= 0:
            return token.end()
        depth += (token[0] in "([{") - (token[0] in ")]}")
    return len(source)
