"""Reads the paths and positions that callers give."""

import os
import re
from pathlib import Path

from attrs import frozen

from passive_lsp.catalog.router import Router
from passive_lsp.core.diagnostic import split_lines
from passive_lsp.core.render import escaped, one_line
from passive_lsp.files.content import Unreadable, read_source
from passive_lsp.tools.answer import ToolError

StrPath = str | os.PathLike[str]

NAME = re.compile(r"[\w$]+")
OUTSIDE, UNKNOWN_TYPE = "outside the root", "no server is known for this type of file"
POSITION = re.compile(r"(?P<path>.+?):(?P<line>\d{1,9})(?::(?P<spot>.+))?", re.DOTALL)


class BadPath(ToolError):
    def __init__(self, path: object, reason: str) -> None:
        super().__init__(f"{escaped(str(path))}: {reason}.")
        self.path, self.reason = str(path), reason


def inside(root: Path, path: StrPath) -> str:
    """Relative to the root, with every link followed. The root itself is `.`."""
    try:
        file = Path(os.path.realpath(root / path))
    except ValueError:
        raise BadPath(path, "not a possible file name") from None
    if not file.is_relative_to(root):
        raise BadPath(path, OUTSIDE)
    return file.relative_to(root).as_posix()


def source_of(root: Path, path: str) -> str:
    try:
        text = read_source(root / path)
    except Unreadable as error:
        raise BadPath(path, str(error)) from None
    if text is None:
        raise BadPath(path, "not a regular file" if os.path.lexists(root / path) else "no such file")
    return text


def why_unserved(router: Router, path: str) -> str:
    if obstacles := router.route(path).obstacles:
        return obstacles[0]
    servers = [server for server in router.servers() if server.language_of(path)]
    if router.is_out_of_scope(path):
        return "the checker's own configuration leaves it out"
    if server := next((server for server in servers if server.fallback), None):
        return f"{server.name} is not installed" + (server.install and f". Install it with `{server.install}`")
    return f"no server is chosen for it. `use` can name {servers[0].name}" if servers else UNKNOWN_TYPE


@frozen
class Position:
    """From 1, in characters."""

    path: str
    line: int
    column: int
    code: str
    """The whole line."""
    is_whole_line: bool = False

    @classmethod
    def read(cls, root: Path, spelt: str, *, line_will_do: bool = False) -> "Position":
        parts = POSITION.fullmatch(spelt)
        if not parts or not (parts["spot"] or line_will_do):
            raise ToolError(f"{spelt!r} is no position. Give path:line:column or path:line:name, as in app.py:3:total.")
        path, line, spot = inside(root, parts["path"]), int(parts["line"]), parts["spot"]
        lines = split_lines(source_of(root, path))
        if not 1 <= line <= len(lines):
            raise ToolError(
                f"{escaped(path)} has no line {line}. Its lines go from 1 to {len(lines) - (not lines[-1])}."
            )
        code = lines[line - 1]
        if not spot:
            return cls(path, line, len(code) - len(code.lstrip()) + 1, code, is_whole_line=True)
        if (column := _column(code, spot)) is None:
            missing = f"column {spot}" if spot.isdecimal() else repr(spot)
            raise ToolError(f"{escaped(path)}:{line} has no {missing}. It reads: {one_line(code, 200)}")
        return cls(path, line, column, code)

    @property
    def name(self) -> str:
        return next((word[0] for word in NAME.finditer(self.code) if word.start() < self.column <= word.end() + 1), "")

    def __str__(self) -> str:
        return f"{escaped(self.path)}:{self.line}:{self.column}"


def _column(code: str, spot: str) -> int | None:
    if spot.isdecimal():
        return int(spot) if len(spot) < 10 and 1 <= int(spot) <= len(code) + 1 else None
    # Of `shop.total` or `Cart::new` the last part is meant.
    last = [*NAME.finditer(spot)][-1:]
    found = re.search(rf"(?<![\w$]){re.escape(spot)}(?![\w$])", code)
    return found.start() + last[0].start() + 1 if found and last else None
