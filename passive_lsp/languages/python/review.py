"""The doubts about a Python checker's findings: modules that are not installed, and what it cannot know."""

import keyword
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

import tomli

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.diagnostic import (
    Diagnostic,
    DiagnosticKind,
    Doubt,
    Effect,
    FileDiagnostics,
    as_gap,
    doubted,
    search_finding,
    split_lines,
)
from passive_lsp.core.render import escaped
from passive_lsp.files.content import REPLACEMENT, bytes_if_not_utf8
from passive_lsp.files.scanner import Scanner
from passive_lsp.language import NOT_CHOSEN, Review
from passive_lsp.languages import PythonFields
from passive_lsp.languages.python.dynamic_code import ClassIndex, definition_of_attribute, doubt_on_types

NO_ENVIRONMENT = Doubt(
    Effect.REPLACED,
    "there is no Python environment",
    "No Python environment was found, so unresolved third-party imports are not listed.",
)
_DECLARED_BY_SCRIPT = Doubt(Effect.DROPPED, "the script declares that dependency, which is not installed here")
_OTHER_VERSION = Doubt(Effect.UNSURE, "the script may get another version of that dependency than is installed here")
_SCRIPT_BLOCK = re.compile(r"(?m)^# /// script\n((?:#(?: .*)?\n)+)# ///$")
_MISSING_MEMBER = re.compile(r"Module `\.*([\w.]+)` has no member")
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import) +(\w+)[^(#\n]*(?:\([^)]*\))?")


class PythonReview(Review):
    """Owns what is known of the project's own modules and classes."""

    def __init__(self, resolved: ResolvedServer, scanner: Scanner) -> None:
        super().__init__(resolved, scanner)
        self._classes, self._fields = ClassIndex(scanner), resolved.server.fields_of(PythonFields)
        # A module that was deleted stays the project's own, since no installation can bring it back.
        self._changed: set[str] = set()
        self._deleted: set[str] = set()
        self._files_of = cache(lambda module: _holding(module, scanner.paths))
        self._misread_file = cache(self._find_misread_file)

    def take_change(self, path: str) -> None:
        self._classes.take_change(path)
        self._files_of.cache_clear()
        self._misread_file.cache_clear()
        if self._fields.missing_module:
            self._changed.update(self._names_of(path))
            (self._deleted.discard if path in self.scanner.paths else self._deleted.add)(path)

    def missed_definition(self, diagnostic: Diagnostic) -> str:
        return definition_of_attribute(diagnostic)

    def doubt(self, report: FileDiagnostics) -> Iterable[Diagnostic]:
        # The project's own command lacks a script's dependencies in CI too.
        heeds_scripts = self._fields.missing_module and not self.resolved.server.declared
        declared = script_dependencies(report.text or "") if heeds_scripts else set()
        found = [self._reviewed(d, report, declared) for d in report.diagnostics]
        if any(NO_ENVIRONMENT in d.doubts for d in found):
            return [
                doubted(d, NO_ENVIRONMENT) if search_finding(self._fields.follows_missing_module, d) else d
                for d in found
            ]
        return found

    def _reviewed(self, d: Diagnostic, report: FileDiagnostics, declared: set[str]) -> Diagnostic:
        """*declared* are a script's own dependencies, which are not installed here."""
        is_chosen = self.resolved.chosen
        if path := self._misread_by(d, report):
            return as_gap(d, escaped(f"{path} is not in UTF-8, so it and its uses are not fully checked."))
        module = self._missing_module(d)
        if top := self._missing_package(module):
            if top.lower() in declared:
                return doubted(d, _DECLARED_BY_SCRIPT)
            if declared:  # It may still come with one of them, as `yaml` comes with PyYAML.
                unknown = f"{d.path} imports `{top}`, which none of its own dependencies is named after"
                return as_gap(d, escaped(f"{unknown}. They are not installed here, so that import is not checked."))
            return doubted(d, NO_ENVIRONMENT if not self.resolved.packages else None if is_chosen else NOT_CHOSEN)
        if module and not is_chosen and self._may_be_on_path(module):
            return doubted(d, NOT_CHOSEN)
        if d.kind is not DiagnosticKind.PLAIN:
            return d
        if declared and names_from(declared, report.text or "").intersection(re.findall(r'[`"](\w+)', d.message)):
            return doubted(d, _OTHER_VERSION if is_chosen else NOT_CHOSEN)
        if is_chosen or not self.resolved.server.certain:
            return d
        return doubted(d, doubt_on_types(d, report, self._classes))

    def _misread_by(self, d: Diagnostic, report: FileDiagnostics) -> str:
        """The file whose encoding causes the finding. Python can read any that is declared, but checkers cannot."""
        may_be_a_split_name = d.kind is DiagnosticKind.SYNTAX or search_finding(self._fields.undefined_name, d)
        if may_be_a_split_name and REPLACEMENT in (report.text or "") and REPLACEMENT in report.line_of(d):
            return d.path if bytes_if_not_utf8(self.resolved.workspace / d.path) else ""
        member = _MISSING_MEMBER.match(d.message)
        return self._misread_file(member[1]) if member else ""

    def _find_misread_file(self, module: str) -> str:
        files = self._files_of(module)
        return files[0] if files and all(bytes_if_not_utf8(self.resolved.workspace / path) for path in files) else ""

    def _missing_module(self, diagnostic: Diagnostic) -> str:
        missing = search_finding(self._fields.missing_module, diagnostic)
        return missing[missing.lastindex or 0] if missing else ""

    def _may_be_on_path(self, module: str) -> bool:
        """A script, pytest or `PYTHONPATH` can add any folder to `sys.path`. A module that moved has likely left it."""
        return bool(self._files_of(module)) and not _holding(module, self._deleted)

    def _missing_package(self, module: str) -> str:
        """The top-level name of the unresolved module, if only an installation can bring it."""
        top = module.partition(".")[0]
        return "" if not top or top in sys.stdlib_module_names or top in self._changed or top in self._listed else top

    @cached_property
    def _listed(self) -> set[str]:
        paths = filter(self.resolved.server.depends_on, self.scanner.paths)
        return {name for path in paths for name in self._names_of(path)}

    def _names_of(self, path: str) -> Iterator[str]:
        """The file, or a folder above it, can be imported at top level if it is in no package."""
        while path:
            path, _, name = path.rpartition("/")
            if f"{path}/__init__.py" not in self.scanner.paths:
                yield name.partition(".")[0]


def _holding(module: str, paths: Iterable[str]) -> list[str]:
    """The files that are this module when seen from some folder."""
    name = module.replace(".", "/")
    endings = f"/{name}.py", f"/{name}/__init__.py"
    return [path for path in paths if f"/{path}".endswith(endings)]


def script_dependencies(text: str) -> set[str]:
    """The names in a script's PEP 723 block, in lower case and with underscores, as modules spell them."""
    if "# /// script" not in text or not (block := _SCRIPT_BLOCK.search("\n".join(split_lines(text)))):
        return set()
    try:
        listed = tomli.loads(re.sub(r"(?m)^# ?", "", block[1])).get("dependencies")
    except (ValueError, RecursionError):
        return set()
    names = (re.match(r"\s*([\w.-]+)", str(entry)) for entry in listed) if isinstance(listed, list) else ()
    return {re.sub(r"[-_.]+", "_", name[1]).lower() for name in names if name}


def names_from(modules: set[str], text: str) -> set[str]:
    """The names in the statements that import from these top-level modules."""
    statements = (found[0] for found in _IMPORT.finditer(text) if found[1].lower() in modules)
    return {name for one in statements for name in re.findall(r"\w+", one) if not keyword.iskeyword(name)}
