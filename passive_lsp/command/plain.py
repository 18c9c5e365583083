"""The driver that runs a command as it is written, and reads it by a regular expression or in a known format."""

import asyncio
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache

from attrs import evolve

from passive_lsp.catalog.server import FILES
from passive_lsp.command.driver import Command, Driver, Incomplete, Outcome
from passive_lsp.command.formats import read_annotations, read_diff, read_names
from passive_lsp.command.process import Output
from passive_lsp.command.sarif import read_sarif
from passive_lsp.core.diagnostic import Diagnostic, Severity, Weight
from passive_lsp.files.content import Stamp
from passive_lsp.system.paths import WINDOWS

# Tools abbreviate these. Any other word, such as `fatal`, counts as an error.
_SEVERITIES = {
    Severity.WARNING: re.compile(r"w|warn\w*|c|convention|r|refactor|style|medium|minor|low", re.IGNORECASE),
    Severity.INFORMATION: re.compile(r"i|info\w*|n|note|notice|remark", re.IGNORECASE),
    Severity.HINT: re.compile(r"h|hint|help", re.IGNORECASE),
}
_NUMBER = re.compile(r"\d{1,9}")
_MOST_CHARACTERS_ON_WINDOWS = 6000  # A `.cmd` launcher takes a line of 8,191 characters, with its own words.

Reader = Callable[[Output], Iterable[Diagnostic]]
"""Gives the findings in a run's output, with their paths as printed."""
_READERS: dict[str, Reader] = {"sarif": read_sarif, "github": read_annotations, "diff": read_diff, "names": read_names}


class PlainDriver(Driver):
    """It has no state."""

    def __init__(self, command: Command, reader: Reader | None = None) -> None:
        form = command.resolved.server.output
        self._command = command
        self._reader = reader or _READERS.get(form) or (lambda output: matching(re.compile(form), output.lines))

    async def check(self, files: Mapping[str, Stamp]) -> Outcome:
        command = self._command
        names = list(map(command.argument_for, files)) if command.resolved.server.takes_files else []
        findings: list[Diagnostic] = []
        stopped_early = ""
        for share in _within_command_line(names) if WINDOWS else [names]:
            output = await command.runner.run(command.words(FILES, share, files))
            outcome = await asyncio.to_thread(self._read, output)
            findings += outcome.findings
            stopped_early = stopped_early or outcome.stopped_early
        return Outcome(findings, stopped_early=stopped_early, output=output)

    def _read(self, output: Output) -> Outcome:
        try:
            printed, stopped_early = self._reader(output), ""
        except Incomplete as error:
            printed, stopped_early = error.findings, str(error)
        findings = in_workspace(self._command, printed)
        if not findings and (stopped_early or output.exit_code):
            raise output.failure(stopped_early)
        is_layout = self._command.resolved.server.output == "diff"  # gofmt prints one, and may still exit with 0.
        return Outcome(weighed(findings, output.exit_code or bool(is_layout and findings)), stopped_early=stopped_early)


def _within_command_line(names: list[str]) -> Iterator[list[str]]:
    share: list[str] = []
    for name in names:
        if share and sum(len(one) + len(' ""') for one in (*share, name)) > _MOST_CHARACTERS_ON_WINDOWS:
            yield share
            share = []
        share.append(name)
    yield share


def matching(pattern: re.Pattern[str], lines: Iterable[str]) -> Iterator[Diagnostic]:
    """One finding for each line that matches, with its path as printed."""
    for found in filter(None, map(pattern.search, lines)):
        parts = found.groupdict("")
        line, column = _number(parts.get("line"), 1), _number(parts.get("column"), 1)
        end = _number(parts.get("end_line"), line), _number(parts.get("end_column"), column)
        word = parts.get("severity", "").strip()
        end_line, end_column = max(end, (line, column))
        yield Diagnostic(
            path=parts["path"],
            line=line,
            column=column,
            end_line=end_line,
            end_column=end_column,
            severity=next((level for level, words in _SEVERITIES.items() if words.fullmatch(word)), Severity.ERROR),
            code=parts.get("code", ""),
            message=parts["message"].strip(),
        )


def in_workspace(command: Command, printed: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Drop the findings that name no file, since a pattern can match a line of chatter."""
    path_of, source = cache(command.path_of), command.resolved.server.name
    return [evolve(d, path=path, source=source) for d in printed if (path := path_of(d.path))]


def weighed(findings: list[Diagnostic], exit_code: int) -> list[Diagnostic]:
    """The exit code says whether the findings fail the command. If they do, the most severe surely do."""
    if not exit_code:
        return [evolve(d, weight=Weight.PASSES) for d in findings]
    worst = min(d.severity.rank for d in findings)
    is_cause = (d.severity.rank == worst and d.severity is not Severity.ERROR for d in findings)
    return [evolve(d, weight=Weight.FAILS) if fails else d for d, fails in zip(findings, is_cause, strict=True)]


def _number(text: str | None, default: int) -> int:
    found = _NUMBER.search(text or "")
    return max(int(found[0]), 1) if found else default
