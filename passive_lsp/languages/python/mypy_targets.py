"""A project's mypy settings, the files that mypy is given, and those in which a finding would fail the project's CI.

Settings are read by the rules of mypy's `config_parser`. Paths here are relative to mypy's root.
"""

import posixpath
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import field, frozen

from passive_lsp.catalog.markers import read_document, read_marker
from passive_lsp.catalog.path_filter import PathFilter

# mypy takes the first of these. The first two count even without a section of its own.
_PLACES = {"mypy.ini": "mypy", ".mypy.ini": "mypy", "pyproject.toml": "tool.mypy", "setup.cfg": "mypy"}
_OWN_FOLDER = r"^\$\{?MYPY_CONFIG_FILE_DIR\}?"
_SUFFIXES = (".py", ".pyi")
_TESTS = re.compile(r"(^|/)(tests?/|test_[^/]*$|[^/]*_tests?\.py$|tests?\.py$|conftest\.py$)", re.IGNORECASE)
_BESIDE_THE_PRODUCT = frozenset({
    "bench", "benchmark", "benchmarks", "bin", "build", "ci", "demo", "demos", "doc", "docs", "docs_src", "e2e",
    "example", "examples", "fixtures", "migrations", "noxfile", "samples", "script", "scripts", "setup", "tasks",
    "testing", "tools",
})  # fmt: skip
_NEVER_ENTERED = re.compile(r"(^|/)(\.|site-packages/)")


@frozen
class MypySettings:
    """The global section of the file that mypy would use in *root*. Without such a file, *file* is empty."""

    root: Path
    file: str
    values: Mapping[str, Any]

    @classmethod
    def read(cls, root: Path) -> "MypySettings":
        for name, section in _PLACES.items():
            if isinstance(values := read_marker(root, f"{name}#{section}"), dict):
                return cls(root, name, values)
            if name.endswith("mypy.ini") and read_document(root / name) is not None:
                return cls(root, name, {})
        return cls(root, "", {})

    def listed(self, key: str) -> list[str]:
        """A list, which may be written as one string with commas."""
        value = self.values.get(key, [])
        items = value if isinstance(value, list) else str(value).split(",")
        return [text for item in items if (text := str(item).strip())]

    @property
    def names_targets(self) -> bool:
        return any(map(self.listed, ("files", "packages", "modules")))

    @property
    def explicit_bases(self) -> list[str]:
        """With `explicit_package_bases`, the folders from which modules are named."""
        if str(self.values.get("explicit_package_bases")).lower() not in ("true", "1", "yes", "on"):
            return []
        named = (re.sub(_OWN_FOLDER, ".", part) for entry in self.listed("mypy_path") for part in entry.split(":"))
        return ["", *(posixpath.normpath(folder) for folder in named if folder.strip("./"))]

    @property
    def exclude(self) -> list[str]:
        value = self.values.get("exclude", [])
        return [text for item in (value if isinstance(value, list) else [value]) if (text := str(item).strip())]


@frozen
class Targets:
    """With neither list, mypy's own settings name the files."""

    own: list[str] = field(factory=list)
    """The files of the project's own packages."""
    others: list[str] = field(factory=list)
    """Tests, scripts and the like, which the project's CI may not check."""
    left_out: dict[str, str] = field(factory=dict)
    """Each with the cause."""


def configured_targets(settings: MypySettings, files: Collection[str]) -> Targets:
    """mypy also checks whatever these import, so a file that is left out here may still get findings."""
    entries = [re.sub(_OWN_FOLDER, ".", entry) for entry in settings.listed("files")]
    modules = [f"**/{name.replace('.', '/')}" for name in (*settings.listed("packages"), *settings.listed("modules"))]
    named = PathFilter((*entries, *modules, *(module + suffix for module in modules for suffix in _SUFFIXES)), ())
    left_out = _passed_over(settings, [path for path in files if path not in entries], files)
    return Targets(left_out=left_out | {p: "mypy's own settings leave it out" for p in files if not named.admits(p)})


def guessed_targets(settings: MypySettings, files: Collection[str], packages: Iterable[Path]) -> Targets:
    """Give mypy every file that can be in one run with the project's packages. *packages* hold the installed ones."""
    left_out = _passed_over(settings, files, files)
    places = {path: _module_of(path, files, settings.explicit_bases) for path in sorted(files) if path not in left_out}
    product = [path for path, (base, module) in places.items() if not _is_beside_the_product(path, base, module)]
    own = dict.fromkeys([p for p in product if "/" in places[p][1] or "src" in p.split("/")] or product)
    # The folder of each given file joins the search path, where a module would hide another of the same name.
    taken = {*sys.stdlib_module_names, *(_top(places[path][1]) for path in own), *_installed(packages)}
    taken -= {"test", "tests"}
    searched = {"", *(places[path][0] for path in own)}
    clashes = {base: _top(module) for base, module in places.values() if base not in searched and _top(module) in taken}
    first: dict[str, str] = {}
    for path in (*own, *(path for path in places if path not in own)):
        base, module = places[path]
        if base in clashes:
            left_out[path] = f"mypy cannot check its folder along with the packages, as `{clashes[base]}` is in both"
        elif (rival := first.setdefault(module.removesuffix("/__init__"), path)) != path:
            left_out[path] = f"mypy cannot check it along with {rival}, which has the same module name"
    given = list(first.values())
    return Targets([path for path in given if path in own], [path for path in given if path not in own], left_out)


def import_bases(paths: Iterable[str], files: Collection[str]) -> list[str]:
    """The folders from which mypy takes *paths* to be imported."""
    return list(dict.fromkeys(_module_of(path, files)[0] for path in paths))


def base_of(path: str, module: str) -> str:
    """The folder from which the file is imported under this dotted name."""
    parts = path.rpartition(".")[0].removesuffix("/__init__").split("/")
    return "/".join(parts[: -len(module.split("."))])


def _passed_over(settings: MypySettings, paths: Iterable[str], files: Collection[str]) -> dict[str, str]:
    """The files that mypy skips when it searches a folder."""
    patterns = []
    for pattern in settings.exclude:
        with suppress(re.error):  # mypy reports a faulty one itself.
            patterns.append(re.compile(pattern))
    causes = {}
    for path in paths:
        with_folders = [path[: slash.end()] for slash in re.finditer(r"/|$", path)]
        if any(pattern.search(name) for pattern in patterns for name in with_folders):
            causes[path] = "mypy's own settings leave it out"
        elif not path.endswith(_SUFFIXES) or _NEVER_ENTERED.search(path) or not path.isprintable():
            causes[path] = "mypy passes over files with such a name"
        elif f"{path}i" in files:
            causes[path] = "mypy reads its stub instead"
    return causes


def _module_of(path: str, files: Collection[str], bases: Iterable[str] = ()) -> tuple[str, str]:
    """The folder from which the file is imported, and its module's name with slashes for dots."""
    for base in sorted(bases, key=len, reverse=True):
        module = path.rpartition(".")[0].removeprefix(f"{base}/")
        if path.startswith(f"{base}/" if base else "") and all(map(str.isidentifier, module.split("/")[:-1])):
            return base, module
    parts = path.rpartition(".")[0].split("/")
    top = len(parts) - 1
    for depth in reversed(range(top)):
        if not parts[depth].isidentifier():
            break
        if any("/".join([*parts[: depth + 1], f"__init__{suffix}"]) in files for suffix in _SUFFIXES):
            top = depth
    return "/".join(parts[:top]), "/".join(parts[top:])


def _is_beside_the_product(path: str, base: str, module: str) -> bool:
    """Inside a package, a folder such as `tools` is part of the product."""
    names = f"{base}/{_top(module)}".lower().split("/")
    return bool(_TESTS.search(path)) or not _BESIDE_THE_PRODUCT.isdisjoint(names)


def _top(module: str) -> str:
    return module.partition("/")[0]


def _installed(packages: Iterable[Path]) -> set[str]:
    return {entry.name.partition(".")[0] for folder in packages for entry in folder.glob("*")}
