"""Shows a server the changed files as they were, asks it, and restores them. Its answers bypass the registry."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from attrs import field, frozen

from passive_lsp.core.diagnostic import CLEAN, FileDiagnostics
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.lsp.client import LspClient
from passive_lsp.source import NoAnswer


@frozen
class BaselineQuery:
    """One question to the server about the past."""

    paths: Sequence[str] = field(eq=tuple)
    texts: Mapping[str, str] = field(hash=False)
    sweep: bool

    async def ask(
        self, client: LspClient, territory: ServerScope, read: Callable[[FileDiagnostics], FileDiagnostics]
    ) -> dict[str, FileDiagnostics]:
        server = territory.server
        past: dict[str, FileDiagnostics] = {}
        asked = [p for p in self.paths if server.language_of(p) and (server.rewind == "project" or p in self.texts)]

        def keep(path: str, report: FileDiagnostics) -> None:
            if (path in asked or self.sweep) and (path in self.texts or territory.reports_on(path)):
                past[path] = read(report)

        with suppress(NoAnswer):  # what stays unknown is listed as maybe old
            if self.sweep:
                await client.sweep(territory.files(), keep, instead=self.texts)
                past |= {path: CLEAN for path in asked if path not in past and path not in self.texts}
                asked = [path for path in asked if path not in past][: server.max_open // 4]
            await client.check(asked, keep, instead=self.texts)
        with suppress(NoAnswer):
            await client.check(list(self.texts) if client.proof.relies_on_publishes else [], lambda path, report: None)
        return past
