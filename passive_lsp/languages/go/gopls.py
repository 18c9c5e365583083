"""The proof for gopls."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from lsprotocol import types

from passive_lsp.files.content import text_or_none
from passive_lsp.files.scan_result import FileEvent, merge_events
from passive_lsp.languages.go import go_files
from passive_lsp.lsp.connection import ResponseError
from passive_lsp.lsp.proofs.project import WholeProject
from passive_lsp.lsp.session import Session

_NO_PACKAGE = "No packages found for open file"


class DiagnoseFiles(WholeProject):
    """gopls pushes before it answers this command. The proof owns what gopls's cgo definitions were made from."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._events: dict[str, FileEvent] = {}
        self._cgo_uses: dict[str, object] = {}
        self._seen_versions: dict[str, int] = {}

    @property
    def version(self) -> str:
        """gopls gives all that is known of its build, as JSON."""
        with suppress(ValueError, KeyError, TypeError):
            return str(json.loads(self.session.version)["Version"])
        return self.session.version

    def notice_files(self, events: Mapping[str, FileEvent]) -> None:
        super().notice_files(events)
        self._events = merge_events(self._events, events)

    def sift(self, path: str, items: list[Any]) -> list[Any]:
        """An open file for another system makes gopls build the module for that system too.

        The build for this one does not fail on what it finds there, so that is a warning, in such files alone.
        """
        if self._why_never_built(path):  # gopls checks such a file by itself, and at no fixed time.
            return []
        kept = []
        for item in items:
            message = str(item.get("message")) if isinstance(item, dict) else ""
            if go_files.OTHER_PORT.search(message):
                if go_files.names_port(self._constraint(path)):
                    kept.append(item | {"severity": max(item.get("severity") or 1, 2)})
            elif not message.startswith(_NO_PACKAGE):  # It comes at no fixed time, and `uncovered` says the same.
                kept.append(item)
        return kept

    async def finish(self, paths: Sequence[str]) -> None:
        uri = self.session.documents.uri
        # A command acts on the builds of the files that it names, so one of them must be of the usual build.
        candidates = [*paths, *self.session.documents.open]
        usual = next((path for path in candidates if path.endswith(".go") and not self._constraint(path)), paths[0])
        if await self._has_stale_packages():
            with suppress(ResponseError):  # This loads the packages again, and so finds embedded files too.
                await self._command("gopls.regenerate_cgo", {"URI": uri(usual)})
        await self._command("gopls.diagnose_files", {"Files": list(map(uri, dict.fromkeys([*paths, usual])))})
        for path in paths:
            self.mark(path, await self._why_uncovered(path) if path.endswith(".go") else "")

    async def _has_stale_packages(self) -> bool:
        """gopls runs cgo and looks for embedded files only when it loads a package."""
        resolved, documents = self.session.resolved, self.session.documents.open
        events, self._events = self._events, {}
        shown = [path for path, document in documents.items() if self._seen_versions.get(path) != document.version]
        self._seen_versions = {path: document.version for path, document in documents.items()}
        is_stale = False
        for path in {*shown, *events}:
            if path.endswith(".go") and (use := go_files.cgo_use(self._text(path))) != self._cgo_uses.get(path):
                self._cgo_uses[path], is_stale = use, True
        others = {resolved.workspace / path: event for path, event in events.items() if not path.endswith(".go")}
        c_files = [file for file in others if file.suffix in go_files.C_SUFFIXES]
        if is_stale or any(file.is_relative_to(resolved.root) or any(self._cgo_uses.values()) for file in c_files):
            return True
        moved = [file for file, event in others.items() if event is not FileEvent.CHANGED]
        return bool(moved) and await asyncio.to_thread(go_files.any_may_be_embedded, moved, resolved.root)

    async def _why_uncovered(self, path: str) -> str:
        if (cause := self._why_never_built(path)) or not (condition := self._constraint(path)):
            return cause
        try:
            await self._command("gopls.list_imports", {"URI": self.session.documents.uri(path)})
        except ResponseError:  # No package holds the file.
            return f"the build leaves it out, since it needs `{condition}`"
        return ""

    def _why_never_built(self, path: str) -> str:
        resolved = self.session.resolved
        if not path.endswith(".go"):
            return ""
        if go_files.is_passed_over(resolved.workspace / path, resolved.root):
            return "the go command passes over testdata, and names that start with `_` or `.`"
        is_ignored = self._constraint(path).partition(" && ")[0] == "ignore"
        return "the build leaves it out, since it has the `ignore` tag" if is_ignored else ""

    def _constraint(self, path: str) -> str:
        return go_files.constraint(path, self._text(path))

    def _text(self, path: str) -> str:
        document = self.session.documents.open.get(path)
        return document.text if document else text_or_none(self.session.resolved.workspace / path) or ""

    async def _command(self, name: str, argument: dict[str, Any]) -> None:
        await self.session.ask(types.WORKSPACE_EXECUTE_COMMAND, types.ExecuteCommandParams(name, [argument]))
