"""The drivers of a declared check. They give the answer that the project's own command would give."""

import re
from collections.abc import Mapping, Sequence

from attrs import evolve

from passive_lsp.catalog.declaration import SCOPE, Declaration
from passive_lsp.catalog.server import FILES
from passive_lsp.command.builds import BuildFailed, after_builds
from passive_lsp.command.driver import Command, Driver, Outcome
from passive_lsp.command.formatting import with_lines_of_layout
from passive_lsp.command.plain import PlainDriver
from passive_lsp.command.process import CommandFailed, Output
from passive_lsp.command.settings import SettingsDriver
from passive_lsp.core.diagnostic import WHOLE_CHECK, Diagnostic, search_finding
from passive_lsp.files.content import Stamp, stamp_of
from passive_lsp.source import NoAnswer, SourceInputs

_LINES_KEPT, _LONGEST_LINE = 20, 200
_FOUND_SOMETHING = 1  # A formatter's exit code. Higher ones say that it could not read a file.


def driver_for(command: Command) -> Driver:
    if command.resolved.server.settings_of:
        return SettingsDriver(command)
    return command.resolved.language.driver(command) if command.resolved.server.has_own_driver else PlainDriver(command)


class WholeCheck(Driver):
    """Runs the command on all that the project runs it on. It owns the driver that reads the command."""

    def __init__(self, inputs: SourceInputs, command: Command, declared: Declaration) -> None:
        server = command.resolved.server
        words = tuple(one for word in server.command for one in (declared.targets if word == FILES else [word]))
        self._command = command.with_words(words)
        self._inputs, self._declared, self._driver = inputs, declared, driver_for(self._command)
        self.fills_a_cache = self._driver.fills_a_cache

    @property
    def pid(self) -> int | None:
        return self._driver.pid

    async def estimate(self, files: Mapping[str, Stamp]) -> Outcome | None:
        return await self._driver.estimate(files) if self._has_files(files) else None

    async def close(self) -> None:
        await self._driver.close()

    async def check(self, files: Mapping[str, Stamp]) -> Outcome:
        return await with_lines_of_layout(self._command, await self.run(files), files)

    async def run(self, files: Mapping[str, Stamp]) -> Outcome:
        declared, resolved = self._declared, self._command.resolved
        if not self._has_files(files):
            return Outcome()
        try:
            if not resolved.checks_a_build:
                return _judged(await self._driver.check(files), self._command, declared)
            outcome = await after_builds(resolved, self._inputs, lambda one: driver_for(Command.of(one)).check(files))
            return _judged(outcome, self._command, declared)
        except BuildFailed as error:
            return _failed(error.text, error, declared)
        except CommandFailed as error:
            return _failed(declared.text, error, declared)

    def _has_files(self, files: Mapping[str, Stamp]) -> bool:
        server = self._command.resolved.server
        return SCOPE not in server.command or any(map(server.admits, files))


class ChangedFiles(Driver):
    """Runs the command on some files. It owns the record of which files the tool's own settings exclude.

    Most tools check a file that is named even if it is excluded. So a file's first finding is confirmed by a whole run.
    """

    def __init__(self, inputs: SourceInputs, command: Command, declared: Declaration, whole: WholeCheck) -> None:
        self._inputs, self._command, self._declared, self._whole = inputs, command, declared, whole
        self._driver = driver_for(command)
        self._is_covered: dict[str, bool] = {}

    async def check(self, files: Mapping[str, Stamp]) -> Outcome:
        try:
            outcome = _judged(await self._driver.check(files), self._command, self._declared)
        except CommandFailed as error:
            outcome = _failed(self._declared.text, error, self._declared)
        if self._command.resolved.copy_of:  # On a copy of the past, a finding too many does no harm.
            return outcome
        named = {d.path for d in outcome.findings}
        if unsure := set(filter(self._may_be_passed_over, named - self._is_covered.keys())):
            whole = await self._whole.run(self._inputs.stamps(None))
            if WHOLE_CHECK in unsure or whole.stopped_early:
                return whole
            # A file that was mended meanwhile would pass for excluded.
            workspace = self._command.resolved.workspace
            self._is_covered |= {path: False for path in unsure if stamp_of(workspace / path) == files.get(path)}
            self._is_covered |= {d.path: True for d in whole.findings if d.line}
        outcome = evolve(outcome, findings=[d for d in outcome.findings if self._counts(d.path)])
        return await with_lines_of_layout(self._command, outcome, files)

    def _may_be_passed_over(self, path: str) -> bool:
        """No tool that searches a folder takes a script without a suffix."""
        is_unnamed_script = self._command.resolved.server.is_script(path) and SCOPE not in self._declared.targets
        return is_unnamed_script or not self._declared.heeds_excludes

    def _counts(self, path: str) -> bool:
        return self._is_covered.get(path, not self._may_be_passed_over(path))


def _judged(outcome: Outcome, command: Command, declared: Declaration) -> Outcome:
    """Add what the exit code and the findings say of the run as a whole."""
    output, server = outcome.output, command.resolved.server
    _raise_if_offline(output, declared)
    outcome = evolve(
        outcome, findings=[_placeless(d) if search_finding(declared.unplaced, d) else d for d in outcome.findings]
    )
    if output and server.output == "diff":  # That may show the text of an ignored file.
        output = evolve(output, stdout="")
    least = 1 if declared.is_stop_check else _FOUND_SOMETHING + 1
    if output and output.exit_code >= least and (declared.is_stop_check or declared.is_formatter):
        return evolve(outcome, findings=[_failure(declared.text, output), *outcome.findings])
    blocking = f"{declared.stops_at}|{server.syntax}" if declared.stops_at else ""
    if first := next((d for d in outcome.findings if search_finding(blocking, d)), None):
        return evolve(outcome, stopped_early=f"stopped at {first.path}:{first.line}: {first.message}")
    return outcome


def _placeless(finding: Diagnostic) -> Diagnostic:
    message = f"{finding.source}({finding.code}): {finding.message}"
    return Diagnostic(path=WHOLE_CHECK, line=0, message=message, weight=finding.weight)


def _raise_if_offline(output: Output | None, declared: Declaration) -> None:
    """CI would download what is missing, so this failure says nothing about the code."""
    if output and declared.lacks_download and any(re.search(declared.lacks_download, line) for line in output.lines):
        raise NoAnswer("needs a package that has not been downloaded")


def _failed(text: str, error: CommandFailed, declared: Declaration) -> Outcome:
    _raise_if_offline(error.output, declared)
    findings = [_failure(text, error.output)] if error.output.exit_code else []
    return Outcome(findings, stopped_early=str(error))


def _failure(text: str, output: Output) -> Diagnostic:
    streams = [_last_lines(stream) for stream in (output.stdout, output.stderr)]
    errors = streams[1][-_LINES_KEPT // 2 :] if streams[0] else streams[1]
    lines = [f"`{' '.join(text.split())}` fails with code {output.exit_code}.", *[*streams[0], *errors][-_LINES_KEPT:]]
    return Diagnostic(path=WHOLE_CHECK, line=0, message="\n".join(lines))


def _last_lines(text: str) -> Sequence[str]:
    return [line[:_LONGEST_LINE] for line in text[-(2**16) :].splitlines() if line.strip()][-_LINES_KEPT:]
