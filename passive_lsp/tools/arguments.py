"""Reads the paths and positions that callers give."""

import os
import re
from pathlib import Path

from passive_lsp.catalog.install_hints import install_advice
from passive_lsp.catalog.router import Router
from passive_lsp.core.diagnostic import split_lines
from passive_lsp.core.notebook import Cell, cells_of, is_notebook
from passive_lsp.core.render import escaped, file_or_cell, one_line, some
from passive_lsp.files.content import MISNAMED, Unreadable, is_misnamed, read_source
from passive_lsp.files.root import native_path
from passive_lsp.queries import IDENTIFIER, Position
from passive_lsp.system.paths import StrPath, path_from_root
from passive_lsp.system.spelling import folded
from passive_lsp.tools.answer import ToolError

OUTSIDE = "outside the root"
POSITION = re.compile(
    r"(?P<path>.+?)(?:(?<=(?i:\.ipynb)) cell (?P<cell>\d{1,9}))?:(?P<line>\d{1,9})(?::(?P<column_or_name>.+))?",
    re.DOTALL,
)


class BadPath(ToolError):
    """A path cannot be used. The error holds the path and the reason separately, for lists of skipped files."""

    def __init__(self, path: object, reason: str) -> None:
        super().__init__(f"{escaped(str(path))}: {reason}.")
        self.path, self.reason = str(path), reason


def path_in_root(root: Path, path: StrPath) -> str:
    """As `path_from_root`, but a path that cannot be used raises `BadPath`."""
    try:
        inside = path_from_root(root, native_path(os.fspath(path)))
    except ValueError:
        raise BadPath(path, "not a possible file name") from None
    if inside is None:
        raise BadPath(path, OUTSIDE)
    return inside


def new_name_in_root(root: Path, old: str, new: StrPath) -> str:
    """As `path_in_root`. But that may give *old* itself, if only the spelling of a file's name changes."""
    found, name = path_in_root(root, new), Path(new).name
    folder, slash, found_name = found.rpartition("/")
    is_same_file = found == old and folded(name) == folded(found_name)
    return folder + slash + name if is_same_file else found


def require_text(root: Path, path: str) -> str:
    """Return the text of a source file, or raise `BadPath` with the reason why it cannot be read."""
    if is_misnamed(path):
        raise BadPath(path, MISNAMED)
    try:
        text = read_source(root / path)
    except Unreadable as error:
        raise BadPath(path, str(error)) from None
    if text is None:
        raise BadPath(path, "not a regular file" if os.path.lexists(root / path) else "no such file")
    return text


def has_unknown_type(router: Router, path: str) -> bool:
    """Say whether the only reason why the file has no server is that none is known for its language."""
    if router.route(path).obstacles or router.is_out_of_scope(path):
        return False
    return not any(server.language_of(path) for server in router.servers())


def why_no_server(router: Router, path: str) -> str:
    if has_unknown_type(router, path):
        return "no server is known for this type of file"
    if obstacles := router.route(path).obstacles:
        return obstacles[0]
    servers = [server for server in router.servers() if server.language_of(path)]
    if router.is_out_of_scope(path):
        return "the checker's own configuration leaves it out"
    if server := next((server for server in servers if server.fallback), None):
        return f"{server.name} is not installed" + (server.install and f". {install_advice(server)}")
    return f"no server is chosen for it. `use` can name {servers[0].name}"


def parse_position(root: Path, text: str, *, allow_whole_line: bool = False) -> Position:
    """Parse `path:line:column` or `path:line:name`. With *allow_whole_line*, `path:line` is accepted too."""
    parts = POSITION.fullmatch(text)
    if not parts or not (parts["column_or_name"] or allow_whole_line):
        raise ToolError(f"{text!r} is no position. Give path:line:column or path:line:name, as in app.py:3:total.")
    path, line, column_or_name = path_in_root(root, parts["path"]), int(parts["line"]), parts["column_or_name"]
    source, number, offset = require_text(root, path), None, 0
    if is_notebook(path):
        number, offset, source = _cell(path, source, parts["cell"])
    lines, where = split_lines(source), file_or_cell(path, number)
    if not 1 <= line <= len(lines):
        raise ToolError(f"{where} has no line {line}. Its lines go from 1 to {len(lines) - (not lines[-1])}.")
    code = lines[line - 1]
    if not column_or_name:
        return Position(
            path, line, len(code) - len(code.lstrip()) + 1, code, is_whole_line=True, cell=number, cell_offset=offset
        )
    if (column := _column(code, column_or_name)) is None:
        missing = f"column {column_or_name}" if column_or_name.isdecimal() else repr(column_or_name)
        raise ToolError(f"{where}:{line} has no {missing}. It reads: {one_line(code, 200)}")
    return Position(path, line, column, code, cell=number, cell_offset=offset)


def _cell(path: str, text: str, number: str | None) -> Cell:
    cells = {cell.number: cell for cell in cells_of(text) if text}
    if number is None:
        raise ToolError(f"A position in a notebook names its cell, as in {escaped(path)} cell 2:1:total.")
    if int(number) not in cells:
        others = some(list(map(str, cells))) or "none"
        raise ToolError(f"{escaped(path)} has no Python code in cell {number}. Its Python cells are: {others}.")
    return cells[int(number)]


def _column(code: str, column_or_name: str) -> int | None:
    if column_or_name.isdecimal():
        return int(column_or_name) if len(column_or_name) < 10 and 1 <= int(column_or_name) <= len(code) + 1 else None
    # A qualified name such as `shop.total` or `Cart::new` points at its last part.
    last = [*IDENTIFIER.finditer(column_or_name)][-1:]
    found = re.search(rf"(?<![\w$]){re.escape(column_or_name)}(?![\w$])", code)
    return found.start() + last[0].start() + 1 if found and last else None
