"""The drivers of a declared check. They give the answer that the project's own command would give."""

from collections.abc import Mapping, Sequence

from attrs import evolve

from passive_lsp.catalog.declaration import SCOPE, Declaration
from passive_lsp.catalog.server import FILES
from passive_lsp.command.builds import BuildFailed, built
from passive_lsp.command.driver import Command, Driver, Outcome
from passive_lsp.command.formatting import with_lines_of_layout
from passive_lsp.command.plain import PlainDriver
from passive_lsp.command.process import CommandFailed, Output
from passive_lsp.command.settings import SettingsDriver
from passive_lsp.core.diagnostic import WHOLE_CHECK, Diagnostic, search_finding
from passive_lsp.files.content import Stamp
from passive_lsp.source import SourceInputs

_LINES_KEPT, _LONGEST_LINE = 20, 200
_FOUND_SOMETHING = 1  # A formatter's exit code. Higher ones say that it could not read a file.


def driver_for(command: Command) -> Driver:
    if command.resolved.server.settings_of:
        return SettingsDriver(command)
    return command.resolved.language.driver(command) if command.resolved.server.has_own_driver else PlainDriver(command)


class WholeCheck:
    """Runs the command on all that the project runs it on. It owns the driver that reads the command."""

    def __init__(self, inputs: SourceInputs, command: Command, declared: Declaration) -> None:
        server = command.resolved.server
        words = tuple(one for word in server.command for one in (declared.targets if word == FILES else [word]))
        self._command = command.with_words(words)
        self._inputs, self._declared, self._driver = inputs, declared, driver_for(self._command)

    @property
    def fills_a_cache(self) -> bool:
        return self._driver.fills_a_cache

    async def check(self, files: Mapping[str, Stamp]) -> Outcome:
        return await with_lines_of_layout(self._command, await self.run(files), files)

    async def run(self, files: Mapping[str, Stamp]) -> Outcome:
        declared, resolved = self._declared, self._command.resolved
        if SCOPE in resolved.server.command and not any(map(resolved.server.admits, files)):
            return Outcome()
        try:
            if not resolved.checks_a_build:
                return _judged(await self._driver.check(files), self._command, declared)
            async with built(resolved, self._inputs) as on_copy:
                return _judged(await driver_for(Command.of(on_copy)).check(files), self._command, declared)
        except BuildFailed as error:
            return _failed(error.text, error)
        except CommandFailed as error:
            return _failed(declared.text, error)


class ChangedFiles:
    """Runs the command on some files. It owns the record of which files the tool's own settings exclude.

    Most tools check a file that is named even if it is excluded. So a file's first finding is confirmed by a whole run.
    """

    fills_a_cache = False

    def __init__(self, inputs: SourceInputs, command: Command, declared: Declaration, whole: WholeCheck) -> None:
        self._inputs, self._command, self._declared, self._whole = inputs, command, declared, whole
        self._driver = driver_for(command)
        self._is_covered: dict[str, bool] = {}

    async def check(self, files: Mapping[str, Stamp]) -> Outcome:
        try:
            outcome = _judged(await self._driver.check(files), self._command, self._declared)
        except CommandFailed as error:
            outcome = _failed(self._declared.text, error)
        # On a copy of the past, a finding too many does no harm.
        if not (self._declared.heeds_excludes or self._command.resolved.copy_of):
            if unsure := {d.path for d in outcome.findings} - self._is_covered.keys():
                whole = await self._whole.run(self._inputs.stamps(None))
                if WHOLE_CHECK in unsure or whole.stopped_early:
                    return whole
                self._is_covered |= dict.fromkeys(unsure, False) | {d.path: True for d in whole.findings if d.line}
            outcome = evolve(outcome, findings=[d for d in outcome.findings if self._is_covered[d.path]])
        return await with_lines_of_layout(self._command, outcome, files)


def _judged(outcome: Outcome, command: Command, declared: Declaration) -> Outcome:
    """Add what the exit code and the findings say of the run as a whole."""
    output, server = outcome.output, command.resolved.server
    outcome = evolve(
        outcome, findings=[_placeless(d) if search_finding(declared.unplaced, d) else d for d in outcome.findings]
    )
    if output and server.output == "diff":  # That may show the text of an ignored file.
        output = evolve(output, stdout="")
    least = 1 if declared.is_opaque else _FOUND_SOMETHING + 1
    if output and output.exit_code >= least and (declared.is_opaque or declared.layout == "."):
        return evolve(outcome, findings=[_failure(declared.text, output), *outcome.findings])
    blocking = f"{declared.stops_at}|{server.syntax}" if declared.stops_at else ""
    if first := next((d for d in outcome.findings if search_finding(blocking, d)), None):
        return evolve(outcome, stopped_early=f"stopped at {first.path}:{first.line}: {first.message}")
    return outcome


def _placeless(finding: Diagnostic) -> Diagnostic:
    return Diagnostic(path=WHOLE_CHECK, line=0, message=f"{finding.source}({finding.code}): {finding.message}")


def _failed(text: str, error: CommandFailed) -> Outcome:
    findings = [_failure(text, error.output)] if error.output.exit_code else []
    return Outcome(findings, stopped_early=str(error))


def _failure(text: str, output: Output) -> Diagnostic:
    streams = [_last_lines(stream) for stream in (output.stdout, output.stderr)]
    errors = streams[1][-_LINES_KEPT // 2 :] if streams[0] else streams[1]
    lines = [f"`{' '.join(text.split())}` fails with code {output.exit_code}.", *[*streams[0], *errors][-_LINES_KEPT:]]
    return Diagnostic(path=WHOLE_CHECK, line=0, message="\n".join(lines))


def _last_lines(text: str) -> Sequence[str]:
    return [line[:_LONGEST_LINE] for line in text[-(2**16) :].splitlines() if line.strip()][-_LINES_KEPT:]
