"""Which files rustc has read, from the dep-info files that it leaves in cargo's target folder."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from attrs import frozen

# A profile's folder lies deeper when cargo builds for a named target. The last two are of cargo's newer layout.
_PROFILES = ("*", "*/debug", "*/*/debug")
_DEP_INFO = ("deps/*.d", "examples/*.d", "build/*/*.d", "build/*/*/deps/*.d", "build/*/*/out/*.d")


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
