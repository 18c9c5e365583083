"""Chooses the installed packages whose files are followed: those that can change without an install."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from passive_lsp.files.content import Stamp, pth_lines, stamp_of, text_or_none
from passive_lsp.files.inputs.tree import NEVER_INPUT, change_time, entries_in, has_changed
from passive_lsp.system.links import is_link

_INSTALL_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_MOST_DECLARED, _MOST_UNDECLARED, _MOST_IMPORTED = 60, 10, 200  # packages
_IMPORTED = re.compile(r"""\b(?:from|import|require)[\s(]{0,9}["']((?:@[\w.-]+/)?\w[\w.-]*)["'/]""")
_FINDER_MAPPING = re.compile(r"^MAPPING\b.*", re.MULTILINE)
_MAPPED_PATH = re.compile(r": '([^']+)'")


class PackageInputs:
    """Owns the choice for one `node_modules` or `site-packages`, and the times by which it knows when to renew it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._imported: dict[str, None] = {}
        self._times: dict[str, int] = {}
        self._installed = self._install_stamps()
        self.places: list[Path] = []
        """The real paths of the chosen packages. Those most likely to change come first."""

    def note_imports(self, text: str) -> None:
        """The packages that an edited file imports are followed from now on."""
        if self._folder.name == "node_modules" and len(self._imported) < _MOST_IMPORTED:
            for name in set(_IMPORTED.findall(text)).difference(self._imported):
                self._imported[name] = None
                self._times.clear()

    @property
    def is_outdated(self) -> bool:
        return not self._times or any(has_changed(path, seen) for path, seen in self._times.items())

    def choose(self) -> bool:
        """Returns whether a package manager has installed something since the last choice."""
        earlier, self._installed = self._installed, self._install_stamps()
        self._times = {str(self._folder): change_time(str(self._folder))}
        for name, stamp in zip(_INSTALL_RECORDS, self._installed, strict=True):
            if stamp:
                self._times[f"{self._folder}/{name}"] = change_time(f"{self._folder}/{name}")
        found = self._node_packages() if self._folder.name == "node_modules" else self._editable_packages()
        self.places = list(dict.fromkeys(Path(os.path.realpath(path)) for path in found))
        return earlier != self._installed

    def _install_stamps(self) -> list[Stamp | None]:
        return [stamp_of(self._folder / name) for name in _INSTALL_RECORDS]

    def _node_packages(self) -> list[str]:
        entries = entries_in(str(self._folder))
        for scope in [name for name in entries if name.startswith("@")]:
            path = entries.pop(scope).path
            self._times[path] = change_time(path)
            entries |= {f"{scope}/{name}": entry for name, entry in entries_in(path).items()}
        packages = {name: entry.path for name, entry in entries.items() if not name.startswith(".")}
        newest = sorted(packages, key=lambda name: -_modified(packages[name]))
        declared = self._declared()
        linked = [name for name in newest if is_link(entries[name]) and not _is_installed(packages[name])]
        names = [
            *linked,
            *filter(packages.__contains__, self._imported),
            *[name for name in newest if name in declared][:_MOST_DECLARED],
            *[name for name in newest if name not in declared][:_MOST_UNDECLARED],
        ]
        chosen = [packages[name] for name in names]
        # pnpm keeps each package in a `node_modules` of its own, and Prisma generates its client beside it.
        homes = dict.fromkeys([str(self._folder), *filter(None, map(_home_of, chosen))])
        return [*_generated_in(homes), *chosen]

    def _declared(self) -> set[str]:
        with suppress(ValueError, TypeError, AttributeError, RecursionError):
            manifest = json.loads(text_or_none(self._folder.parent / "package.json") or "")
            return {name for key in ("dependencies", "devDependencies") for name in manifest.get(key, ())}
        return set()

    def _editable_packages(self) -> Iterator[str]:
        """A `.pth` file lists folders. setuptools may write a finder instead, whose mapping is read, never run."""
        for name, entry in sorted(entries_in(str(self._folder)).items()):
            named: list[str] = []
            if name.endswith(".pth"):
                named = pth_lines(entry.path)
            elif name.startswith("__editable__") and name.endswith("_finder.py"):
                named = _MAPPED_PATH.findall("".join(_FINDER_MAPPING.findall(text_or_none(entry.path) or "")))
            elif is_link(entry):
                named = [name]
            for path in (os.path.normpath(self._folder / one) for one in named):
                if os.path.exists(path) and "site-packages" not in Path(os.path.realpath(path)).parts:  # noqa: PTH110
                    yield path


def _generated_in(homes: Iterable[str]) -> Iterator[str]:
    for home in homes:
        for name, entry in entries_in(home).items():
            if name.startswith(".") and name not in NEVER_INPUT and entry.is_dir(follow_symlinks=False):
                yield entry.path


def _home_of(package: str) -> str:
    above, found, _ = os.path.realpath(package).rpartition(f"{os.sep}node_modules{os.sep}")
    return above + found.rstrip(os.sep) if found else ""


def _is_installed(package: str) -> bool:
    return bool(_home_of(package))


def _modified(path: str) -> int:
    try:
        return os.lstat(path).st_mtime_ns
    except OSError:
        return 0
