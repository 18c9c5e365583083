"""The layout of `site-packages`, and what manifests and lock files say about its packages."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from passive_lsp.files.content import text_or_none
from passive_lsp.files.places import PackageLayout, Placement, Requirements
from passive_lsp.files.walker import entries_in
from passive_lsp.languages.places import PYTHON
from passive_lsp.languages.python.editable_installs import pth_lines
from passive_lsp.system.links import is_link

_METADATA = re.compile(r"([^-]+)-([^-]+)(?:-.*)?\.(?:dist|egg)-info")
_MODULE = re.compile(r"([^\W\d]\w*)(?:-stubs)?(?:\.pyi?|\..*(?:so|pyd))?")
_RECORDED = re.compile(r"(?m)^([^/,\n]+)[^,\n]*\.(?:pyi?|so|pyd),")
_BOUND = r"(?:[<>=!~]=|[<>]) *\d[\w.*]*"
_REQUIREMENT = re.compile(rf"\b[A-Za-z][\w.-]*(?:\[[\w ,.-]*\])? *{_BOUND}(?: *, *{_BOUND})*")
_EDITABLE = re.compile(r'"editable":\s*true')
_IMPORT = re.compile(rb"\n(?:from|import) (\w+)")
_FINDER_MAPPING = re.compile(r"^MAPPING\b.*", re.MULTILINE)
_MAPPED_PATH = re.compile(r": '([^']+)'")


class SitePackages(PackageLayout):
    """A distribution has its normalized name. A module is listed too, by its own name and without a version."""

    declarations = PYTHON.declarations

    def versions(self, folder: Path) -> dict[str, str]:
        names = sorted(entries_in(folder))
        modules = {found[1]: "" for found in map(_MODULE.fullmatch, names) if found and found[1] != "__pycache__"}
        return modules | {canonicalize_name(found[1]): found[2] for found in map(_METADATA.fullmatch, names) if found}

    def modules(self, folder: Path, name: str) -> Iterable[str]:
        """An editable install has none, since its files are followed."""
        tops = set()
        for found in filter(None, map(_METADATA.fullmatch, entries_in(folder))):
            if canonicalize_name(found[1]) == name:
                if _EDITABLE.search(text_or_none(folder / found[0] / "direct_url.json") or ""):
                    return ()
                tops.update(_RECORDED.findall(text_or_none(folder / found[0] / "RECORD") or ""))
        modules = {found[1] for found in map(_MODULE.fullmatch, tops) if found} or {name.replace("-", "_")}
        return [f"{module}.py" for module in sorted(modules)]

    def requirements(self, file_name: str, text: str) -> Requirements:
        try:
            if file_name.endswith(".lock") or file_name.startswith("pylock."):
                return _locked(json.loads(text) if file_name == "Pipfile.lock" else tomli.loads(text))
            if file_name.startswith(("setup.", "environment.")):
                return _specified(_REQUIREMENT.findall(re.sub(r"(?m)^( *- [\w.-]+)=(\d[\d.]*)", r"\1==\2.*", text)))
            return _specified(_declared(tomli.loads(text)) if file_name.endswith(".toml") else text.splitlines())
        except (AttributeError, KeyError, TypeError, RecursionError) as error:
            raise ValueError(f"{file_name} does not have the usual form") from error

    def changeable(self, folder: Path, imported: Collection[str]) -> Iterator[str]:
        """A `.pth` file lists folders. setuptools may write a finder instead, whose mapping is read, never run."""
        for name, entry in sorted(entries_in(folder).items()):
            named: list[str] = []
            if name.endswith(".pth"):
                named = pth_lines(entry.path)
            elif name.startswith("__editable__") and name.endswith("_finder.py"):
                named = _MAPPED_PATH.findall("".join(_FINDER_MAPPING.findall(text_or_none(entry.path) or "")))
            elif is_link(entry):
                named = [name]
            for path in (os.path.normpath(folder / one) for one in named):
                if os.path.exists(path) and "site-packages" not in Path(os.path.realpath(path)).parts:  # noqa: PTH110
                    yield path

    def imported_files(self, folder: Path, project: Iterable[bytes]) -> Iterator[Path]:
        imported = {name.decode() for text in project for name in _IMPORT.findall(b"\n" + text)}
        tops = [folder / name for name in sorted(imported)]
        yield from (top.with_suffix(suffix) for top in tops for suffix in (".py", ".pyi"))
        for depth in range(4):
            yield from (file for top in tops for file in top.glob("*/" * depth + "*.py*") if file.suffix != ".pyc")

    def in_copy(self, path: str, real: os.DirEntry[str]) -> Placement | None:
        return Placement.SHARED


def _locked(lock: Any) -> Requirements:
    """A lock file names every package, so it allows none that it lacks. The project itself may have no version."""
    versions = defaultdict(set)
    for package in (*lock.get("package", ()), *lock.get("packages", ())):
        versions[str(canonicalize_name(package["name"]))].add(package.get("version"))
    for name, package in {**lock.get("default", {}), **lock.get("develop", {})}.items():
        versions[canonicalize_name(name)].add(package["version"].lstrip("=") if "version" in package else None)
    return lambda name, version: None if not versions or None in versions[name] else version in versions[name]


def _declared(pyproject: Any) -> list[str]:
    project = pyproject.get("project", {})
    groups = (*project.get("optional-dependencies", {}).values(), *pyproject.get("dependency-groups", {}).values())
    return [line for group in (project.get("dependencies", ()), *groups) for line in group if isinstance(line, str)]


def _specified(lines: Iterable[str]) -> Requirements:
    """Several lines for one package are for several systems, so any of them may allow a version."""
    wanted: defaultdict[str, list[SpecifierSet]] = defaultdict(list)
    for line in lines:
        with suppress(InvalidRequirement):
            requirement = Requirement(re.split(r"\s(?:#|--)|\\$", line)[0].strip())
            wanted[canonicalize_name(requirement.name)].append(requirement.specifier)

    def allows(name: str, version: str) -> bool | None:
        with suppress(ValueError):
            return any(one.contains(version, prereleases=True) for one in wanted[name]) if name in wanted else None
        return None

    return allows
