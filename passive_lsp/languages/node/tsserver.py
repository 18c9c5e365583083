"""The proofs for the two TypeScript servers, and for Vue's, which leans on tsserver.

The TypeScript servers check a file that `tsconfig.json` leaves out, under guessed options. The compiler would not, so
we name the file as not covered instead. Without a `tsconfig.json`, only what no option could mend is an error.
"""

import asyncio
import itertools
import os
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from lsprotocol import types

from passive_lsp.catalog.markers import folders_above, marked, read_marker
from passive_lsp.files.content import text_or_none
from passive_lsp.files.scan_result import FileEvent
from passive_lsp.languages.node import guessed_options, plain_javascript
from passive_lsp.lsp.connection import ResponseError
from passive_lsp.lsp.handshake import Handshake
from passive_lsp.lsp.proofs.base import EmitItems, Proof, ask_each
from passive_lsp.lsp.proofs.pull import Pull
from passive_lsp.lsp.session import Session
from passive_lsp.system.paths import relative_name

_SEVERITIES = {"error": 1, "warning": 2, "message": 3, "suggestion": 4}
_LEFT_OUT = "no tsconfig.json or jsconfig.json includes it"
_BATCH = 16  # files
_OLD_RELEASE = re.compile(r"[0-3]\.|4\.[0-3]\.")
_HINT = 4


class TypeScript(Proof):
    """What both proofs share. It owns the changed files that were not asked about yet, and each script's names."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._changed: set[str] = set()
        self._undeclared: dict[str, tuple[str, set[str]]] = {}
        """For each JavaScript file, the text that was last searched and the undeclared names in it."""

    def notice_files(self, events: Mapping[str, FileEvent]) -> None:
        super().notice_files(events)
        for path in filter(self.session.resolved.server.language_of, events):
            self._changed.add(path)
            if events[path] is FileEvent.DELETED:
                self._changed.remove(path)
                self._undeclared.pop(path, None)

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        scripts: dict[str, list[Any]] = {}

        def take(path: str, items: list[Any]) -> None:
            if path.endswith(plain_javascript.SUFFIXES) and self.uncovered.get(path) != _LEFT_OUT:
                scripts[path] = items
            else:
                answer(path, items)

        # Scripts are answered in batches, since each search for names makes the server update its program twice.
        size = _BATCH if any(map(self._needs_search, paths)) else len(paths) or 1
        refusals = []
        for start in range(0, len(paths), size):
            try:
                await ask_each(paths[start : start + size], self._check, take)
            except ResponseError as refusal:
                refusals.append(refusal)
            await self._answer_scripts(scripts, answer)
            scripts.clear()
        if refusals:
            raise refusals[0]

    @abstractmethod
    async def _diagnose(self, path: str) -> list[Any]:
        """Return the file's diagnostics."""

    @abstractmethod
    async def _has_project(self, path: str) -> bool:
        """Whether some configuration includes the file."""

    async def _check(self, path: str) -> list[Any]:
        items: list[Any]
        # A sweep finds most files closed, clean and unchanged, and does not ask twice about those.
        if path in self.session.documents.open or path in self._changed or path in self.uncovered:
            items, has_project = await asyncio.gather(self._diagnose(path), self._has_project(path))
        else:
            items = await self._diagnose(path)
            has_project = not items or await self._has_project(path)
        self._changed.discard(path)
        is_left_out = not has_project and _is_configured(self.session, path)
        self.mark(path, _LEFT_OUT if is_left_out else "")
        if has_project:
            return items
        return [] if is_left_out else guessed_options.sorted_out(items) if self._has_types_checked(path) else items

    def _has_types_checked(self, path: str) -> bool:
        if not path.endswith(plain_javascript.SUFFIXES):
            return True
        document = self.session.documents.open.get(path)
        return "@ts-check" in (
            document.text if document else text_or_none(self.session.resolved.workspace / path) or ""
        )

    def _needs_search(self, path: str) -> bool:
        document = self.session.documents.open.get(path) if path.endswith(plain_javascript.SUFFIXES) else None
        if document is None or "@ts-check" in document.text or "@ts-nocheck" in document.text:
            return False
        return path not in self._undeclared or self._undeclared[path][0] != document.text

    async def _answer_scripts(self, scripts: Mapping[str, list[Any]], answer: EmitItems) -> None:
        """The compiler looks for undeclared names in a script only if it has `@ts-check`, so it is shown one."""
        documents, encoding = self.session.documents, self.session.encoding
        texts = {path: documents.open[path].text for path in scripts if self._needs_search(path)}

        def collect_names(path: str, items: list[Any]) -> None:
            names = plain_javascript.undeclared_names(items, documents.open[path].text, encoding)
            told = plain_javascript.undeclared_names(scripts[path], texts[path], encoding)
            self._undeclared[path] = texts[path], names - told

        try:
            for path, text in texts.items():
                documents.change(path, plain_javascript.with_checks_on(text))
            await ask_each(list(texts), self._diagnose, collect_names)
        finally:
            for path, text in texts.items():
                documents.change(path, text)
        for path, items in scripts.items():
            text, names = self._undeclared.get(path, ("", set()))
            if path not in documents.open or documents.open[path].text == text:
                self.mark(path, plain_javascript.cause_for(names))
            answer(path, items)


class Tsc(TypeScript, Pull):
    """Pulls from TypeScript 7."""

    async def _diagnose(self, path: str) -> list[Any]:
        return await self._pull(path)

    async def _has_project(self, path: str) -> bool:
        params = {"textDocument": {"uri": self.session.documents.uri(path)}}
        with suppress(ResponseError):
            return bool((await self.session.ask("custom/projectInfo", params)).get("configFilePath"))
        return True


class Tsserver(TypeScript):
    """Asks tsserver through our adapter or typescript-language-server, whose pushes have no version and skip some."""

    handshake = Handshake(advertises_push=False)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._must_reload = False

    def notice_disk(self, *, files_came_or_went: bool) -> None:
        # An import that failed stays failed after its file is created, until the projects are reloaded.
        self._must_reload |= files_came_or_went

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        if self._must_reload:
            await self._command("reloadProjects", {})
            self._must_reload = False
        await super().prove(paths, answer)

    async def _diagnose(self, path: str) -> list[Any]:
        arguments = {"file": str(self.session.resolved.workspace / path)}
        replies = await asyncio.gather(
            *(self._command(f"{kind}DiagnosticsSync", arguments) for kind in ("syntactic", "semantic"))
        )
        try:
            return [_as_lsp(item) for reply in replies for item in reply["body"]]
        except (KeyError, TypeError) as error:
            raise ResponseError(None, "tsserver gave no diagnostics") from error

    async def _has_project(self, path: str) -> bool:
        arguments = {"file": str(self.session.resolved.workspace / path), "needFileNameList": False}
        reply = await self._command("projectInfo", arguments)
        with suppress(KeyError, TypeError):
            return "inferredProject" not in reply["body"]["configFileName"]
        return True

    async def _command(self, name: str, arguments: dict[str, Any]) -> Any:
        params = types.ExecuteCommandParams("typescript.tsserverRequest", [name, arguments])
        return await self.session.ask(types.WORKSPACE_EXECUTE_COMMAND, params)


def _is_configured(session: Session, path: str) -> bool:
    top = session.resolved.workspace
    return bool(marked(folders_above((top / path).parent, top), ("tsconfig.json", "jsconfig.json")))


def _as_lsp(item: dict[str, Any]) -> dict[str, Any]:
    span = {end: {"line": item[end]["line"] - 1, "character": item[end]["offset"] - 1} for end in ("start", "end")}
    severity = _SEVERITIES.get(item.get("category", ""))
    return {
        "range": span,
        "severity": severity,
        "source": "ts",
        "code": item.get("code"),
        "message": item["text"],
    }


def is_old_release(session: Session) -> bool:
    """The release is read from the server's package, since it decides what we say of ourselves at the start."""
    original = session.resolved.copy_of or session.resolved  # On a copy, the command may begin with a launcher.
    package = Path(os.path.realpath(original.server.command[0])).parent.parent
    is_its_package = read_marker(package, "package.json#name") == "typescript-language-server"
    return is_its_package and bool(_OLD_RELEASE.match(str(read_marker(package, "package.json#version"))))


class OldTsserver(TypeScript):
    """The proof for typescript-language-server before 4.4, which passes no request of ours on to tsserver.

    Its pushes have no version, but it checks files in the order of their changes. So we change a made-up file last, to
    hold a syntax error in a new place. The push of that error ends the wait.
    """

    accepts_pushes = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._last_file = relative_name(session.resolved.root / "__last__.ts", session.resolved.workspace)
        self._columns = itertools.cycle(range(1000))
        self._one_round = asyncio.Lock()
        self._wanted: set[str] = set()
        self._was_interrupted = False

    async def _check(self, path: str) -> list[Any]:
        items = await super()._check(path)
        # It cannot say whether `tsconfig.json` includes the file, so it may have guessed the options.
        return guessed_options.sorted_out(items) if self._has_types_checked(path) else items

    async def _has_project(self, path: str) -> bool:
        return True

    async def _diagnose(self, path: str) -> list[Any]:
        self._wanted.add(path)
        await asyncio.sleep(0)  # Files that are asked about together share a round.
        async with self._one_round:
            if path in self._wanted:
                await self._check_wanted()
        return [item for item in self._pushed(path) if item.get("severity") != _HINT]

    async def _check_wanted(self) -> None:
        documents, column = self.session.documents, next(self._columns)
        paths = self._wanted & documents.open.keys()
        for path in paths:
            documents.change(path, documents.open[path].text)
        if self._was_interrupted:  # The made-up file may still have its earlier place in the server's queue.
            documents.close(self._last_file)
        self._was_interrupted = True
        documents.show(self._last_file, f"{' ' * column})")
        start = {"line": 0, "character": column}
        await self.session.until(
            lambda: any(item.get("range", {}).get("start") == start for item in self._pushed(self._last_file))
        )
        self._was_interrupted = False
        self._wanted -= paths

    def _pushed(self, path: str) -> list[dict[str, Any]]:
        publish = self.session.handlers.published.get(path)
        return [item for item in publish.items if isinstance(item, dict)] if publish else []


class Vue(Pull):
    """The proof for Vue's own server. Version 3 sends questions for tsserver to its client, and awaits the replies.

    It needs none of them to check markup and styles, so each reply is empty.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        session.handlers.extensions["tsserver/request"] = self._decline

    def _decline(self, questions: Any) -> None:
        self.session.connection.notify("tsserver/response", [[number, None] for number, *_ in questions])
