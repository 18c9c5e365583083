"""The driver that asks whether a tool can read its settings."""

import asyncio
import re
from collections.abc import Mapping

from passive_lsp.catalog.server import FILES
from passive_lsp.catalog.settings_checks import reads_only_syntax, syntax_fault
from passive_lsp.command.driver import Command, Driver, Outcome
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.files.content import Stamp


class SettingsDriver(Driver):
    """It has no state. A failure that the entry's `output` does not match has another cause than the settings."""

    def __init__(self, command: Command) -> None:
        self._command, self._server = command, command.resolved.server

    async def check(self, files: Mapping[str, Stamp]) -> Outcome:
        return Outcome([finding for path in files for finding in await self._findings_in(path)])

    async def _findings_in(self, path: str) -> list[Diagnostic]:
        command, source = self._command, self._server.name
        fault = await asyncio.to_thread(syntax_fault, command.resolved.workspace / path)
        if reads_only_syntax(self._server):
            return [Diagnostic(path=path, source=source, **fault._asdict())] if fault else []
        if fault:  # The check of syntax tells of that.
            return []
        output = await command.runner.run(command.words(FILES, [command.argument_for(path)]))
        printed = "\n".join(output.lines) if output.exit_code else ""
        return [self._finding(path, found.groupdict("")) for found in re.finditer(self._server.output, printed)]

    def _finding(self, path: str, parts: Mapping[str, str]) -> Diagnostic:
        """A fault in a file that this one extends is told at this one's first line."""
        other = parts.get("path", "") if self._command.path_of(parts.get("path", "")) != path else ""
        line, column = (1 if other else max(int(parts.get(key) or 1), 1) for key in ("line", "column"))
        message = f"In {other}: {parts['message']}" if other else parts["message"]
        return Diagnostic(
            path=path, line=line, column=column, source=self._server.name, code=parts.get("code", ""), message=message
        )
