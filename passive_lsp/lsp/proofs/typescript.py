"""Proofs for the two TypeScript servers.

Both check a file that `tsconfig.json` leaves out, under guessed options. The compiler would not, so neither do we.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from lsprotocol import types

from passive_lsp.catalog.markers import folders_above, marked
from passive_lsp.lsp.connection import ResponseError
from passive_lsp.lsp.handshake import Handshake
from passive_lsp.lsp.proofs.base import EmitItems, Proof, ask_each
from passive_lsp.lsp.proofs.pull import Pull
from passive_lsp.lsp.session import Session

_SEVERITIES = {"error": 1, "warning": 2, "message": 3, "suggestion": 4}


class Tsc(Pull):
    """Pulls from TypeScript 7."""

    async def _pull(self, path: str) -> list[Any]:
        items = await super()._pull(path)
        if items and _is_configured(self.session, path):
            params = {"textDocument": {"uri": self.session.documents.uri(path)}}
            with suppress(ResponseError):
                if not (await self.session.ask("custom/projectInfo", params)).get("configFilePath"):
                    return []
        return items


class Tsserver(Proof):
    """Asks tsserver through typescript-language-server, whose own pushes have no version and skip results."""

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
        await ask_each(paths, self._diagnose, answer)

    async def _diagnose(self, path: str) -> list[Any]:
        arguments = {"file": str(self.session.resolved.workspace / path)}
        *replies, project = await asyncio.gather(
            *(self._command(f"{kind}DiagnosticsSync", arguments) for kind in ("syntactic", "semantic")),
            self._command("projectInfo", arguments | {"needFileNameList": False}),
        )
        try:
            items = [_as_lsp(item) for reply in replies for item in reply["body"]]
            is_left_out = items and "inferredProject" in project["body"]["configFileName"]
            return [] if is_left_out and _is_configured(self.session, path) else items
        except (KeyError, TypeError) as error:
            raise ResponseError(None, "tsserver gave no diagnostics") from error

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
