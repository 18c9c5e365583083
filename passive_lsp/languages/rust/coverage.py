"""Which Rust files `cargo check` did not cover."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.files.content import decode_or_none, text_or_none
from passive_lsp.files.git.repository import GitError, Repository
from passive_lsp.languages.rust.cargo_units import CargoUnits, Unit
from passive_lsp.languages.rust.cfg import parts_turned_off

_OUTSIDE = "cargo check does not build it: no `mod` line reaches it, or it is behind a feature or cfg that is off"
_NOT_REACHED = "cargo check did not reach it: it stopped at errors elsewhere, or the file is outside the build"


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
