"""A rewind: the server is shown the changed files as they were, asked, and restored. The registry sees none of it."""

from collections.abc import Sequence
from contextlib import suppress

from attrs import field, frozen

from passive_lsp.core.diagnostic import CLEAN, FileDiagnostics
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.log import log
from passive_lsp.source import DiagnosticSource, NoAnswer, Overlay


@frozen
class BaselineQuery:
    """Asks what the problems of some files were before a conversation's edits."""

    paths: Sequence[str] = field(eq=tuple)
    old_texts: Overlay = field(hash=False)
    sweep: bool
    """Whether the whole project is checked, rather than only `paths`."""

    async def run(self, source: DiagnosticSource, scope: ServerScope) -> dict[str, FileDiagnostics]:
        """A file that gets no answer is left out. Its problems are then listed as maybe old."""
        server, texts = scope.server, self.old_texts
        past: dict[str, FileDiagnostics] = {}
        asked = [p for p in self.paths if server.language_of(p) and (server.rewind == "project" or p in texts)]

        def keep(path: str, report: FileDiagnostics) -> None:
            if (path in asked or self.sweep) and (path in texts or scope.reports_on(path)):
                past[path] = report

        try:
            if self.sweep:
                await source.sweep(scope.files(), keep, overlay=texts)
                past |= {path: CLEAN for path in asked if path not in past and path not in texts}
                asked = [path for path in asked if path not in past][: server.max_open // 4]
            await source.check(asked, keep, overlay=texts)
        except NoAnswer as error:
            log().warning("rewind.failed", server=scope.resolved.key, files=len(asked), cause=str(error))
        with suppress(NoAnswer):
            await source.restore(list(texts))
        return past
