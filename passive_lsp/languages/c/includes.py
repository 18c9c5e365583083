"""Follows the `#include` lines of C and C++ files, and writes a source file out with a header in its place.

No condition is evaluated here. Every line that could include the header is expanded, and the compiler decides.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from attrs import define, field, frozen

from passive_lsp.core.diagnostic import split_lines
from passive_lsp.files.content import stamp_of, text_or_none
from passive_lsp.languages.c.compile_database import CompileCommand

NOT_REACHED = "PASSIVE_LSP_HEADER_NOT_REACHED"
_REACHED = "PASSIVE_LSP_REACHED"
_MOST_COPIES = 4
_DEEPEST = 100
# Comments and strings are matched so that what looks like a directive inside one is passed over.
_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(?P<fence>\w*)\(.*?\)(?P=fence)"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    r"""|^[ \t]*\#[ \t]*(?:(?:include|import)[ \t]*(?P<name>"[^"\n]+"|<[^>\n]+>)|(?P<once>pragma[ \t]+once\b))""",
    re.DOTALL | re.MULTILINE,
)
_DEFINED = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:el)?if(?:n?def)?\b((?:\\\r?\n|[^\n/])*)", re.MULTILINE)


class _Directive(NamedTuple):
    line: int
    end: int
    """The column at which it ends."""
    name: str
    """With its quotes or brackets. It is empty for `#pragma once`."""


@frozen
class Unit:
    """A source file that is compiled, by its real path."""

    file: str
    command: CompileCommand | None = None


@define
class Expansion:
    """The text of a unit in which a header stands in place of each line that includes it."""

    lines: list[str] = field(factory=list)
    header_lines: dict[int, int] = field(factory=dict)
    """For each line that came from the header, its number there. Both count from 0."""


def is_header(path: str) -> bool:
    return Path(path).suffix.lower().startswith(".h")


def defined_macros(text: str) -> set[str]:
    return set(_DEFINED.findall(text))


def tested_macros(text: str) -> set[str]:
    """The macros by which an includer can choose between parts of a header. Its guard is not one."""
    tested = [name for line in _CONDITION.findall(text) for name in re.findall(r"\b[A-Za-z_]\w*", line)]
    guard = set(tested[:1]).intersection(_DEFINED.findall(text)[:1])
    return set(tested) - guard - {"defined", "__cplusplus"}


class IncludeGraph:
    """Owns what one check has read of the files, so make a new one after a change. All paths are real ones."""

    def __init__(self, shown: Mapping[str, str]) -> None:
        """*shown* are texts that take the place of those on disk."""
        self._texts = dict(shown)
        self._found: dict[str, str | None] = {}

    def text(self, file: str) -> str:
        if file not in self._texts:
            self._texts[file] = text_or_none(file) or ""
        return self._texts[file]

    def includers(self, header: str, units: Iterable[Unit]) -> Iterator[Unit]:
        """Those of *units* that may include *header*, directly or not."""
        dead_ends: dict[Sequence[str], set[str]] = {}
        for unit in units:
            passed = dead_ends.setdefault(_folders(unit), set())
            if header in (reached := self._reach(unit, passed)):
                yield unit
            else:
                passed.update(reached)

    def expand(self, header: str, unit: Unit) -> Expansion:
        includes, leading = self._reach(unit, set()), {header}
        while more := {file for file, own in includes.items() if file not in leading and not leading.isdisjoint(own)}:
            leading |= more
        return _Expander(self, header, unit, leading).run()

    def resolve(self, name: str, includer: str, unit: Unit) -> str | None:
        """The file that an `#include` names, unless it is in the compiler's own folders."""
        beside = [os.path.dirname(includer)] if name.startswith('"') else []  # noqa: PTH120 - a Path is slow
        for folder in (*beside, *_folders(unit)):
            if (file := os.path.join(folder, name[1:-1])) not in self._found:  # noqa: PTH118
                self._found[file] = os.path.realpath(file) if stamp_of(file, follow_links=True) else None
            if found := self._found[file]:
                return found
        return None

    def _reach(self, unit: Unit, passed: set[str]) -> dict[str, list[str]]:
        """Each file that the unit leads to, with those that it includes."""
        reached: dict[str, list[str]] = {}
        waiting = [unit.file, *filter(None, (self.resolve(name, unit.file, unit) for name in _forced(unit)))]
        while waiting:
            if (file := waiting.pop()) not in reached and file not in passed:
                found = (self.resolve(one.name, file, unit) for one in _directives(self.text(file)) if one.name)
                reached[file] = list(filter(None, found))
                waiting += reached[file]
        return reached


class _Expander:
    """Writes one expansion. The files that are *leading* to the header are written out too."""

    def __init__(self, graph: IncludeGraph, header: str, unit: Unit, leading: set[str]) -> None:
        self._graph, self._header, self._unit = graph, header, unit
        self._leading = {file: number for number, file in enumerate(sorted(leading))}
        self._copies: Counter[str] = Counter()
        self._open = [unit.file]
        self._result = Expansion()

    def run(self) -> Expansion:
        for name in _forced(self._unit):
            self._include(name, "", None)
        self._copy(self._unit.file)
        self._result.lines += ["", f"#ifndef {_REACHED}", f"#error {NOT_REACHED}", "#endif", ""]
        return self._result

    def _copy(self, file: str) -> None:
        text = self._graph.text(file)
        directives = {one.line: one for one in _directives(text)}
        for number, line in enumerate(split_lines(text)):
            origin = number if file == self._header else None
            if (directive := directives.get(number)) is None:
                self._write(line, origin)
            elif directive.name:
                self._include(directive.name, line[directive.end :], origin)
            else:
                self._write(f"#define {self._guard(file)}{line[directive.end :]}", None)

    def _include(self, name: str, rest_of_line: str, origin: int | None) -> None:
        file = self._graph.resolve(name, self._open[-1], self._unit)
        # A name in quotes is looked for beside its includer, and the copy is somewhere else.
        directive = f'#include "{Path(file).as_posix()}"' if file and name.startswith('"') else f"#include {name}"
        if file is None or file not in self._leading:
            self._write(directive + rest_of_line, origin)
            return
        lines = self._result.lines
        lines.append(f"#ifndef {self._guard(file)}")
        if file in self._open or self._copies[file] >= _MOST_COPIES or len(self._open) > _DEEPEST:
            self._write(directive, origin)
        else:
            self._copies[file] += 1
            # These line markers keep the compiler from warning of what is unused, as it would in a source file.
            lines += [f"#define {_REACHED}"] * (file == self._header) + [f'# 1 "{Path(file).as_posix()}" 1']
            self._open.append(file)
            self._copy(file)
            self._open.pop()
            lines += ["", '# 1 "" 2']
        lines.append(f"#endif{rest_of_line}")

    def _guard(self, file: str) -> str:
        """The macro that stands in for the file's `#pragma once`."""
        return f"PASSIVE_LSP_ONCE_{self._leading.get(file, '')}"

    def _write(self, line: str, origin: int | None) -> None:
        if origin is not None:
            self._result.header_lines[len(self._result.lines)] = origin
        self._result.lines.append(line)


def _folders(unit: Unit) -> Sequence[str]:
    return unit.command.include_folders if unit.command else ()


def _forced(unit: Unit) -> list[str]:
    return [f'"{file}"' for file in unit.command.without_forced_includes()[1]] if unit.command else []


@lru_cache(maxsize=512)
def _directives(text: str) -> list[_Directive]:
    text = "\n".join(split_lines(text))
    found, line, counted = [], 0, 0
    for token in _TOKEN.finditer(text):
        if token["name"] or token["once"]:
            line, counted = line + text.count("\n", counted, token.start()), token.start()
            found.append(_Directive(line, len(token[0]), token["name"] or ""))
    return found
