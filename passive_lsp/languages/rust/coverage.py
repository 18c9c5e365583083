"""The Rust code that `cargo check` did not cover: files that rustc has not read, and parts that a `cfg` turns off.

The files that it has read are listed in the dep-info files in cargo's target folder.
"""

import json
import os
import platform
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.files.content import decode_or_none, text_or_none
from passive_lsp.files.git.repository import GitError, Repository

# A profile's folder lies deeper when cargo builds for a named target. The last two are of cargo's newer layout.
_PROFILES = ("*", "*/debug", "*/*/debug")
_DEP_INFO = ("deps/*.d", "examples/*.d", "build/*/*.d", "build/*/*/deps/*.d", "build/*/*/out/*.d")
_OUTSIDE = "cargo check does not build it: no `mod` line reaches it, or it is behind a feature or cfg that is off"
_NOT_REACHED = "cargo check did not reach it: it stopped at errors elsewhere, or the file is outside the build"
_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|\br(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL)
_ATTRIBUTE = re.compile(r"#(!?)\[\s*cfg\s*\(([^\]]*)\)\s*\]")
_TOKEN = re.compile(r'(\w+)\s*\(|(\w+)(?:\s*=\s*"([^"]*)")?|\)')
_SYSTEM = {"linux": "linux", "darwin": "macos", "win32": "windows"}.get(sys.platform)
_FAMILY = "windows" if sys.platform == "win32" else "unix"
_ARCHITECTURES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}
_VALUES = {
    "target_os": _SYSTEM,
    "target_family": _FAMILY,
    "target_arch": _ARCHITECTURES.get(platform.machine().lower()),
}
_FLAGS = {"unix": _FAMILY == "unix", "windows": _FAMILY == "windows", "debug_assertions": True}


@frozen
class Unit:
    """One run of rustc: one target of one package, with one set of features."""

    dep_info: Path
    written: int
    files: frozenset[str]

    def features(self) -> frozenset[str] | None:
        """The features that were on, if cargo's record of the unit can be read."""
        digest = self.dep_info.stem.rpartition("-")[2]
        for record in self.dep_info.parents[1].glob(f".fingerprint/*-{digest}/*.json"):
            with suppress(OSError, ValueError, KeyError, TypeError):
                return frozenset(json.loads(json.loads(record.read_bytes())["features"]))
        return None


class CargoUnits:
    """Owns the parsed dep-info files of one target folder."""

    def __init__(self, target: Path, root: Path, workspace: Path) -> None:
        self._target, self._workspace = target, workspace
        # Paths are relative to cargo's workspace, which may lie above ours.
        self._bases = [root, *(folder for folder in root.parents if (folder / "Cargo.toml").is_file())]
        self._units: dict[Path, Unit] = {}

    def read(self) -> list[Unit]:
        self._units = {unit.dep_info: unit for unit in self._current()}
        return list(self._units.values())

    def _current(self) -> Iterator[Unit]:
        profiles = (folder for pattern in _PROFILES for folder in self._target.glob(pattern))
        for file in (file for folder in profiles for pattern in _DEP_INFO for file in folder.glob(pattern)):
            with suppress(OSError):
                written, known = file.stat().st_mtime_ns, self._units.get(file)
                yield known if known and known.written == written else Unit(file, written, self._files_in(file))

    def _files_in(self, dep_info: Path) -> frozenset[str]:
        """Each file that was read has a line to itself, which ends in a colon."""
        lines = os.fsdecode(dep_info.read_bytes()).splitlines()
        names = (Path(line[:-1].replace("\\ ", " ")) for line in lines if line.endswith(":"))
        own = (name for name in names if not name.is_absolute() or name.is_relative_to(self._workspace))
        return frozenset(os.path.realpath(base / name) for name in own for base in self._bases)


class RustCoverage:
    """Owns the record of one target folder, the files known to be outside the build, and some committed texts."""

    def __init__(self, resolved: ResolvedServer, target: Path) -> None:
        self._workspace = resolved.workspace
        self._units = CargoUnits(target, resolved.root, resolved.workspace)
        self._committed: dict[str, str] = {}
        self._outside: set[str] = set()

    def causes(self, paths: Iterable[str], failing: Collection[str], began: int) -> dict[str, str]:
        """Say for each path why it was not covered, if so, by the check that *began* then and found *failing*."""
        units = self._units.read()
        # With no record at all, cargo keeps its files in a way that we do not know, or failed at once.
        return {path: self._cause(path, units, failing, began) if units else "" for path in paths}

    def _cause(self, path: str, units: list[Unit], failing: Collection[str], began: int) -> str:
        file = os.path.realpath(self._workspace / path)
        try:
            changed = Path(file).stat().st_mtime_ns
        except OSError:
            self._outside.discard(path)
            return ""
        if changed > began:  # It was only touched, or is dated in the future, so its date says nothing.
            changed = 0
        # cargo runs rustc again for a changed file, so an older record is of a build that no longer takes place.
        if readers := [unit for unit in units if file in unit.files and unit.written >= changed]:
            self._outside.discard(path)
            return self._part_left_out(path, readers)
        if path in failing:
            self._outside.discard(path)
            return ""
        if not failing:
            self._outside.add(path)
        # A file keeps its cause while the build fails, or each passing error would name it again.
        return _OUTSIDE if path in self._outside else _NOT_REACHED

    def _part_left_out(self, path: str, readers: list[Unit]) -> str:
        """Many files have such parts, so only one that differs from the last commit counts."""
        text = text_or_none(self._workspace / path) or ""
        if "cfg" not in text:
            return ""
        known = [features for unit in readers if "feature" in text and (features := unit.features()) is not None]
        enabled = frozenset[str]().union(*known) if known else None
        if not (parts := parts_turned_off(text, enabled)):
            return ""
        old = parts_turned_off(self._committed_text(path), enabled)
        condition = next((condition for part, condition in parts.items() if part not in old), "")
        return condition and f"cargo check leaves out the changed code behind cfg({condition}), which is off"

    def _committed_text(self, path: str) -> str:
        if path not in self._committed:
            self._committed[path] = ""
            with suppress(GitError):
                repository = Repository.at(self._workspace)
                commit = repository.commit_of("HEAD") if repository else None
                if repository and commit and (blob := repository.blobs_of(commit).get(path)):
                    [content] = repository.read([blob])
                    self._committed[path] = decode_or_none(content, path) or ""
        return self._committed[path]


def parts_turned_off(text: str, features: Collection[str] | None) -> dict[str, str]:
    """Map the text of each such part to its condition. A condition that cannot be decided counts as met."""
    text = text.replace("\r\n", "\n")
    code = _NOT_CODE.sub(lambda found: " " * len(found[0]), text)
    parts = {}
    for attribute in _ATTRIBUTE.finditer(code):
        condition = " ".join(text[attribute.start(2) : attribute.end(2)].split())
        if _values(_TOKEN.finditer(condition), features) == [False]:
            part = text[attribute.end() : _end_of_part(code, attribute.end(), is_inner=bool(attribute[1]))]
            if not re.fullmatch(r"\s*(pub\S*\s+)?mod\s+\w+\s*;", part):  # That module's own file is named instead.
                parts[part] = condition
    return parts


def _end_of_part(code: str, start: int, *, is_inner: bool) -> int:
    """An inner attribute covers the rest of its block, and an outer one the next item."""
    depth = 0
    for mark in re.compile(r"[][(){};]").finditer(code, start):
        depth += (mark[0] in "[({") - (mark[0] in "])}")
        if depth < 0 or (depth == 0 and mark[0] in "};" and not is_inner):
            return mark.end()
    return len(code)


def _values(tokens: Iterator[re.Match[str]], features: Collection[str] | None) -> list[bool | None]:
    """Evaluate a list of conditions up to its closing bracket. None stands for unknown."""
    values: list[bool | None] = []
    for token in tokens:
        operator, name, value = token.groups()
        if operator:
            inner, decisive = _values(tokens, features), operator != "all"
            result = decisive if decisive in inner else None if None in inner else not decisive
            values.append(not result if operator == "not" and result is not None else result)
        elif name == "feature":
            values.append(None if features is None else value in features)
        elif name:
            values.append(_VALUES[name] == value if _VALUES.get(name) else _FLAGS.get(name))
        else:
            break
    return values
