"""Proof for C and C++: a header is judged as the files that include it see it.

clangd compiles a header on its own, which no build does. For an includer, it gives only the first error of a header
and skips the bodies of its functions. So it is shown a copy of the includer with the header's text in place.
"""

import asyncio
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any
from zlib import crc32

from lsprotocol import types

from passive_lsp.catalog.markers import folders_above, marked
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.files.content import text_or_none
from passive_lsp.files.walker import Walker
from passive_lsp.languages import LANGUAGES
from passive_lsp.languages.c.compile_database import DATABASE, CompileCommand, CompileDatabase, read_commands
from passive_lsp.languages.c.gcc import ask_gcc, may_be_clangs_own
from passive_lsp.languages.c.includes import (
    NOT_REACHED,
    Expansion,
    IncludeGraph,
    Unit,
    defined_macros,
    is_header,
    tested_macros,
)
from passive_lsp.lsp.proofs.base import EmitItems, ask_each
from passive_lsp.lsp.proofs.publish import Publish
from passive_lsp.system.paths import relative_name

_MOST_SEARCHED = 200  # includers
_MOST_TRIED = 4  # includers
_BUILD_FILES = ("CMakeLists.txt", "meson.build")
_NOT_FOUND = "pp_file_not_found"
_OTHER_BUILD = re.compile(f"{_NOT_FOUND}|pp_hash_error")
_LACKS_CONTEXT = re.compile(f"{_OTHER_BUILD.pattern}|undeclared|unknown_type|no_template|incomplete|implicit")
_OBJECTIVE_C = re.compile(r"(?m)^\s*(#\s*(import|include)\s*[<\"]|@(interface|implementation|import)\b)")
_UNKNOWN_FLAG = re.compile("^drv_|^-Wunknown-warning-option$|^-Wignored-optimization-argument$")
_ONLY_IN_A_SOURCE_FILE = re.compile("-includes$|-outside-header$")


class Includers(Publish):
    """A result on guessed flags has no errors, so it holds no stop. Its file is marked as not covered."""

    accepts_pushes = False  # A push about a header is about the header on its own.

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        resolved, documents = self.session.resolved, self.session.documents
        build = _Build(resolved, {path: document.text for path, document in documents.open.items()})
        unsettled: dict[str, list[Any]] = {}

        def take(path: str, items: list[Any]) -> None:
            self.mark(path, "")
            if path.endswith(".m") and build.real(path) not in build.commands:
                items = items if _OBJECTIVE_C.search(documents.open[path].text) else []  # MATLAB has this suffix too.
            if "UnusedIncludes" not in build.settings:  # A later header may need it, and no compiler minds.
                items = [item for item in items if _code(item) != "unused-includes"]
            if isinstance(resolved.build, CompileDatabase) and resolved.build.uses_gcc(resolved.workspace / path):
                items = [item for item in items if not _UNKNOWN_FLAG.search(_code(item))]
            has_findings = any(not self._is(resolved.server.unused, item) for item in items)
            has_choices = is_header(path) and tested_macros(documents.open[path].text)
            has_command = not is_header(path) and build.real(path) in build.commands
            if _may_differ(items) if has_command else has_findings or has_choices:
                unsettled[path] = items
            else:
                answer(path, items)

        await super().prove(paths, take)
        await ask_each(list(unsettled), lambda path: self._judge(path, unsettled[path], build), answer)

    async def _judge(self, path: str, alone: list[Any], build: "_Build") -> list[Any]:
        """*alone* is what the server found in the file on its own."""
        if not is_header(path) and (command := build.commands.get(build.real(path))):
            return await self._unrefuted(command, path, alone, build)
        if await asyncio.to_thread(build.lacks_database, alone):
            return await self._on_its_own(path, alone, build)
        judged: dict[frozenset[str], list[Any]] = {}
        for unit, choice in await asyncio.to_thread(build.includers, path):
            if choice not in judged and (items := await self._seen_from(unit, path, alone, build)) is not None:
                judged[choice] = await self._unrefuted(unit.command, path, items, build)
        if not judged:
            return await self._on_its_own(path, alone, build)
        # Only on its own can the server tell which of a header's includes it needs, and only if it compiles.
        unused = [] if any(map(_is_error, alone)) else [one for one in alone if _code(one) == "unused-includes"]
        found = (item for items in (*judged.values(), unused) for item in items)
        return list({(repr(item["range"]), _headline(item)): item for item in found}.values())

    async def _unrefuted(
        self, command: CompileCommand | None, path: str, items: list[Any], build: "_Build"
    ) -> list[Any]:
        """Leave out the errors that the project's own GCC does not have. It can judge only the texts on disk."""
        if self.session.resolved.untrusted_folder or not (command and command.is_gcc and _may_differ(items)):
            return items
        is_on_disk = await asyncio.to_thread(lambda: build.is_on_disk)
        if not (is_on_disk and (gcc := await ask_gcc(command, path, self.session.variables))):
            return items
        found = [item for item in items if _code(item) != _NOT_FOUND]
        refuted = gcc.refuted({_line(item) for item in found if _is_error(item)})
        kept = [item for item in found if not (_is_error(item) and _line(item) in refuted)]
        if len(found) < len(items) and not any(map(_is_error, kept)):  # Clang may give up at a header that it lacks.
            kept += (_gcc_error(line, message) for line, message in gcc.errors.items())
        return kept

    async def _seen_from(self, unit: Unit, path: str, alone: list[Any], build: "_Build") -> list[Any] | None:
        """The header's diagnostics in this unit, or None if the unit cannot judge it."""
        header = build.real(path)
        expansion = await asyncio.to_thread(build.graph.expand, header, unit)
        inside, outside = [], []
        for item in await self._check_copy(unit, path, "\n".join(expansion.lines)):
            if item["range"]["start"]["line"] not in expansion.header_lines:
                outside.append(item)
            elif not _ONLY_IN_A_SOURCE_FILE.search(_code(item)):
                inside.append(_placed(item, expansion))
        if any(NOT_REACHED in item["message"] or _code(item) == _NOT_FOUND for item in outside):
            return None
        if any("redefinition" in _code(item) and f"{header}:" in item["message"] for item in inside):
            return None  # The unit also includes the header in a way that we cannot follow, as through a macro.
        # A brace that the header leaves open is missed only at the end of the includer.
        unclosed = {_headline(item) for item in outside if self._is(self.session.resolved.server.syntax, item)}
        return inside + [item for item in alone if _headline(item) in unclosed - set(map(_headline, inside))]

    async def _check_copy(self, unit: Unit, path: str, text: str) -> list[Any]:
        """The copy is never on disk. It is named as a neighbour of the unit, so that `.clangd` applies alike."""
        session, workspace, source = self.session, self.session.resolved.workspace, Path(unit.file)
        folder = source.parent.relative_to(workspace) if source.is_relative_to(workspace) else Path(path).parent
        copy = (folder / f"{source.stem}.{crc32(path.encode(errors='replace')):x}{source.suffix}").as_posix()
        if unit.command:
            arguments = unit.command.without_forced_includes()[0]
            command = {"workingDirectory": unit.command.directory, "compilationCommand": arguments}
            settings = {"compilationDatabaseChanges": {str(workspace / copy): command}}
            params = types.DidChangeConfigurationParams(settings)
            session.connection.notify(types.WORKSPACE_DID_CHANGE_CONFIGURATION, params)
        session.documents.show(copy, text)
        version, published = session.documents.open[copy].version, session.handlers.published
        try:
            await session.until(lambda: copy in published and published[copy].version == version)
            return published[copy].items
        finally:
            session.forget_files([copy])
            session.documents.close(copy)

    async def _on_its_own(self, path: str, items: list[Any], build: "_Build") -> list[Any]:
        errors = list(filter(_is_error, items))
        signs = _LACKS_CONTEXT if is_header(path) else _OTHER_BUILD
        lacks_database = await asyncio.to_thread(build.lacks_database, errors)
        if lacks_database:
            cause = f"no {DATABASE} was found (configuring the build can write one)"
        elif is_header(path):
            cause = "no file that compiles in this build includes it"
        elif build.database:
            cause = f"it is not in {build.database}"
        else:
            return items
        if sign := next((item for item in errors if signs.search(_code(item))), None):
            self.mark(path, f"{cause}, and on its own it gives: {_headline(sign)}")
            return []
        if not (build.database or lacks_database):
            return items
        if errors:
            self.mark(path, f"{cause}, so its flags are guessed and its errors are given as warnings")
        used = (item for item in items if not self._is(self.session.resolved.server.unused, item))
        return [item | {"severity": types.DiagnosticSeverity.Warning} if _is_error(item) else item for item in used]

    @staticmethod
    def _is(pattern: str, item: Any) -> bool:
        return bool(pattern and re.search(pattern, f"{item.get('source')}({_code(item)}): {item['message']}"))


class _Build:
    """What one check knows of the files that the project compiles. Its methods read files, and so may block."""

    def __init__(self, resolved: ResolvedServer, shown: Mapping[str, str]) -> None:
        self._resolved, self._shown = resolved, shown
        self._file = resolved.build.file if isinstance(resolved.build, CompileDatabase) else None
        is_list = self._file is not None and self._file.name == DATABASE
        self.database = relative_name(self._file, resolved.workspace) if self._file and is_list else ""
        """The name of the list of commands, if the flags are not the same for all files."""
        self.commands = read_commands(self._file) if self._file and is_list else {}
        files = (folder / ".clangd" for folder in folders_above(resolved.root, resolved.workspace))
        self.settings = "\n".join(filter(None, map(text_or_none, files)))
        """The text of the project's `.clangd` files."""
        self.graph = IncludeGraph({self.real(path): text for path, text in shown.items()})

    def real(self, path: str) -> str:
        return os.path.realpath(self._resolved.workspace / path)

    @cached_property
    def is_on_disk(self) -> bool:
        """Whether the server is shown the saved files, rather than earlier texts."""
        return all(text_or_none(self._resolved.workspace / path) == text for path, text in self._shown.items())

    def includers(self, path: str) -> list[tuple[Unit, frozenset[str]]]:
        """The units to try, each with those of the macros that the header tests which it defines."""
        header = self.real(path)
        tested = tested_macros(self.graph.text(header))
        others = sorted((unit for unit in self._units() if unit.file != header), key=lambda u: _distance(u, header))
        by_choice: dict[frozenset[str], list[Unit]] = {}
        for unit in islice(self.graph.includers(header, others), _MOST_SEARCHED if tested else _MOST_TRIED):
            by_choice.setdefault(frozenset(tested & defined_macros(self.graph.text(unit.file))), []).append(unit)
        chosen = islice(by_choice.items(), _MOST_TRIED)
        return [(unit, choice) for choice, units in chosen for unit in units[:_MOST_TRIED]]

    def lacks_database(self, items: list[Any]) -> bool:
        """Whether the project evidently has flags that we do not know. A plain folder of files needs none."""
        if self._file:
            return False
        if marked([self._resolved.root], _BUILD_FILES) or "CompilationDatabase" in self.settings:
            return True
        missed = tuple(f"/{name}" for item in items for name in re.findall("'(.+)' file not found", _headline(item)))
        return bool(missed) and any(file.endswith(missed) for file in self._listed)

    def _units(self) -> Iterator[Unit]:
        if self.database:
            units = (Unit(file, command) for file, command in self.commands.items())
        else:
            flags = tuple(map(str.strip, (text_or_none(self._file) or "").splitlines())) if self._file else ()
            shared = CompileCommand(str(self._file.parent), ("clang", *filter(None, flags))) if self._file else None
            units = (Unit(file, shared) for file in self._listed)
        server = self._resolved.server
        return (unit for unit in units if server.language_by_name(unit.file) and not is_header(unit.file))

    @cached_property
    def _listed(self) -> list[str]:
        root = os.path.realpath(self._resolved.root)
        return [f"{root}/{path}" for path in Walker(Path(root), LANGUAGES.places, lambda path: False).files()]


def _distance(unit: Unit, header: str) -> tuple[bool, int, str]:
    """The source file of the same name comes first, then the nearest."""
    is_namesake = PurePosixPath(unit.file).stem == PurePosixPath(header).stem
    return not is_namesake, -len(set(Path(unit.file).parents).intersection(Path(header).parents)), unit.file


def _placed(item: Any, expansion: Expansion) -> dict[str, Any]:
    start, end = item["range"]["start"], item["range"]["end"]
    ends = start, end if end["line"] in expansion.header_lines else start
    start, end = (one | {"line": expansion.header_lines[one["line"]]} for one in ends)
    kept = {key: item[key] for key in ("severity", "source", "code", "message") if key in item}
    return kept | {"range": {"start": start, "end": end}}


def _may_differ(items: list[Any]) -> bool:
    return any(_is_error(item) and may_be_clangs_own(_code(item), _headline(item)) for item in items)


def _gcc_error(line: int, message: str) -> dict[str, Any]:
    start = {"line": line - 1, "character": 0}
    severity = types.DiagnosticSeverity.Error
    return {"range": {"start": start, "end": start}, "severity": severity, "source": "gcc", "message": message}


def _line(item: Any) -> int:
    return int(item["range"]["start"]["line"]) + 1


def _is_error(item: Any) -> bool:
    return bool(item.get("severity") == types.DiagnosticSeverity.Error)


def _code(item: Any) -> str:
    return str(item.get("code", ""))


def _headline(item: Any) -> str:
    return re.sub(r" \(fix(es)? available\)", "", str(item["message"]).partition("\n")[0])
