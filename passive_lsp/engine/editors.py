"""Keeps each editor's last snapshot, and puts its diagnostics into the registry.

Invariant: diagnostics are published only at the end of a scan, so every edit that they can follow from is on record.
"""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import evolve, frozen

from passive_lsp.core.authors.saves import Save
from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics, Weight
from passive_lsp.core.editor.findings import EDITOR, EditorView
from passive_lsp.core.editor.state import EditorFile, EditorState
from passive_lsp.core.edits import Change
from passive_lsp.core.notebook import is_notebook
from passive_lsp.engine.context import EngineContext
from passive_lsp.files.content import MODIFIED
from passive_lsp.files.open_files import OpenFile, OpenFiles
from passive_lsp.files.scan_result import ScanResult
from passive_lsp.files.scanner import PendingScan
from passive_lsp.log import log, logging_internal_errors
from passive_lsp.system.paths import path_from_root

ReadReport = Callable[[object, str, str | None], FileDiagnostics]
"""Converts LSP diagnostics, given their file's path and text."""


@frozen
class Editor:
    """One editor's last snapshot, with paths from the root and without the files outside it."""

    name: str
    state: EditorState
    pushed_at: float

    @property
    def paths(self) -> set[str]:
        return {one.path for one in (*self.state.files, self.state.active) if one}


@frozen
class OpenFilesRead:
    """What was read of the open files for one scan, and the saves that were heard of before it."""

    paths: set[str]
    files: Mapping[str, OpenFile]
    saved: Sequence[EditorFile]


class Editors:
    """Owns the connected editors' snapshots, and their results in the registry."""

    def __init__(self, context: EngineContext, read_report: ReadReport) -> None:
        self._context, self._read_report = context, read_report
        self._files = OpenFiles(context.scanner, context.router.wants_text)
        self.connected: dict[str, Editor] = {}
        """By a key that each editor keeps while it runs. The latest to push comes last."""
        self._saved: list[EditorFile] = []
        self._published: dict[str, object] = {}

    def push(self, key: str, name: str, state: EditorState) -> bool:
        """Returns whether more than the selection has changed, so that a scan must compare it with the disk."""
        now, before = Editor(name, self._inside_root(state), time.time()), self.connected.pop(key, None)
        self.connected[key] = now
        self._saved += [file for file in now.state.files if file.saved]
        if before is None:
            log().info("editor.connected", editor=name)
        return bool(self._saved) or before is None or (before.state.files, before.paths) != (now.state.files, now.paths)

    def leave(self, key: str) -> None:
        if editor := self.connected.pop(key, None):
            log().info("editor.gone", editor=editor.name)

    def view(self) -> EditorView:
        states = [editor.state for editor in self.connected.values()]
        files = [file for state in states for file in state.files]
        active = (state.active for state in reversed(states) if state.active)
        return EditorView(
            open={file.path for file in files if self._files.is_listed(file.path)},
            active=next((one for one in active if self._files.is_listed(one.path)), None),
            dirty={file.path for file in files if file.dirty},
        )

    async def read(self, scan: PendingScan) -> OpenFilesRead:
        """Call this before the scan is accepted. A fault here must not cost the scan."""
        saved = list(self._saved)
        paths = {file.path for file in saved}.union(*(editor.paths for editor in self.connected.values()))
        with logging_internal_errors("reading the editor's files"):
            if outdated := self._files.outdated(paths, scan):
                return OpenFilesRead(paths, await asyncio.to_thread(self._files.read, outdated), saved)
        return OpenFilesRead(paths, {}, saved)

    def accept(self, reading: OpenFilesRead, scan: ScanResult) -> tuple[dict[str, Change], list[Save]]:
        """Returns the changes to open files that no checker reads, and the saves."""
        changes = self._files.accept(reading.paths, reading.files, scan)
        del self._saved[: len(reading.saved)]
        return changes, list(filter(None, map(self._save, reading.saved)))

    def publish(self) -> bool:
        """Returns whether a result has changed."""
        registry, open_files = self._context.registry, self._by_path()
        revision = registry.revision
        for path in self._published.keys() - open_files.keys():
            del self._published[path]
            registry.withdraw(EDITOR, path)
        for path, copies in open_files.items():
            on_disk = self._files.get(path)
            current = [one.diagnostics for one in copies if on_disk.text is not None and _is_about(one, on_disk)]
            if self._published.get(path) == (on_disk.sha256, current):
                continue
            self._published[path] = on_disk.sha256, current
            if current:
                items = [item for listed in current for item in listed or ()]
                registry.publish_report(EDITOR, path, self._report(items, path, on_disk.text))
            else:
                registry.expire(EDITOR, path)
        return registry.revision != revision

    def _by_path(self) -> dict[str, list[EditorFile]]:
        """A notebook is left out, since nothing says what the lines of its diagnostics count in."""
        found: dict[str, list[EditorFile]] = {}
        for file in (file for editor in self.connected.values() for file in editor.state.files):
            if not is_notebook(file.path):
                found.setdefault(file.path, []).append(file)
        return found

    def _report(self, items: Sequence[Mapping[str, Any]], path: str, text: str | None) -> FileDiagnostics:
        report = self._context.scanner.secrets.redact_report(self._read_report(items, path, text))
        found = filter(self._is_wanted, report.diagnostics)
        return FileDiagnostics(tuple(evolve(d, from_editor=True, weight=Weight.PASSES) for d in found), text)

    def _is_wanted(self, diagnostic: Diagnostic) -> bool:
        settings = self._context.settings
        is_muted = any(rule.mutes(diagnostic) for rule in settings.ignore)
        return diagnostic.severity.at_least(settings.severity) and not is_muted

    def _save(self, file: EditorFile) -> Save | None:
        """Without a hash, the text that is on disk now is taken for the saved one."""
        on_disk = self._files.get(file.path)
        if on_disk.stamp and on_disk.sha256 and file.sha256 in (None, on_disk.sha256):
            return Save(file.path, on_disk.sha256, on_disk.text, min(on_disk.stamp[MODIFIED], time.time_ns()))
        return Save(file.path, file.sha256, None, 0) if file.sha256 else None

    def _inside_root(self, state: EditorState) -> EditorState:
        files = [evolve(file, path=path) for file in state.files if (path := self._from_root(file.path))]
        active = state.active and self._from_root(state.active.path)
        return EditorState(files, evolve(state.active, path=active) if state.active and active else None)

    def _from_root(self, path: str) -> str | None:
        try:
            return path_from_root(self._context.scanner.root, path)
        except (OSError, ValueError):
            return None


def _is_about(file: EditorFile, on_disk: OpenFile) -> bool:
    return file.diagnostics is not None and not file.dirty and file.sha256 == on_disk.sha256
