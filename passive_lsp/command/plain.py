"""The driver that runs a command as it is written, and reads it by a regular expression or as SARIF."""

import asyncio
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any
from urllib.parse import unquote

from attrs import evolve

from passive_lsp.catalog.server import FILES
from passive_lsp.command.driver import Command, Outcome
from passive_lsp.command.process import Output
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
_LEVELS = {"error": Severity.ERROR, "warning": Severity.WARNING, "note": Severity.INFORMATION, "none": Severity.HINT}
_LOG_START = re.compile(r"^\s*(?=\{)", re.MULTILINE)
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
_MOST_BASES = 8  # A base may be relative to another, and a faulty log may have them in a circle.


class PlainDriver:
    """It has no state."""

    fills_a_cache = False

    def __init__(self, command: Command) -> None:
        self._command = command

    async def check(self, files: Mapping[str, Stamp]) -> Outcome:
        command = self._command
        names = list(map(command.argument_for, files)) if command.resolved.server.takes_files else []
        findings: list[Diagnostic] = []
        for share in _within_command_line(names) if WINDOWS else [names]:
            output = await command.runner.run(command.words(FILES, share))
            findings += (await asyncio.to_thread(self._read, output)).findings
        return Outcome(findings)

    def _read(self, output: Output) -> Outcome:
        form = self._command.resolved.server.output
        printed = read_sarif(output) if form == "sarif" else matching(re.compile(form), output.lines)
        findings = in_workspace(self._command, printed)
        if output.exit_code and not findings:
            raise output.failure()
        return Outcome(weighed(findings, output.exit_code))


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


def read_sarif(output: Output) -> list[Diagnostic]:
    """The paths are as printed. Raises `NoAnswer` if there is no log, or if it says that the tool failed."""
    start = _LOG_START.search(output.stdout)  # A script runner may print a banner first.
    try:
        runs = json.JSONDecoder().raw_decode(output.stdout, start.end() if start else 0)[0]["runs"]
        findings = [finding for run in runs for finding in _findings(run)]
        has_failed = any(one.get("executionSuccessful") is False for run in runs for one in run.get("invocations", ()))
    except _MALFORMED as error:
        raise output.failure(
            f"printed no SARIF log that can be read, and exited with code {output.exit_code}"
        ) from error
    if has_failed and not findings:
        raise output.failure("says in its SARIF log that it failed")
    return findings


def _findings(run: Any) -> Iterator[Diagnostic]:
    rules = run.get("tool", {}).get("driver", {}).get("rules") or []
    by_id = {rule.get("id"): rule for rule in rules}
    for result in filter(_stands, run["results"]):
        place = (result.get("locations") or [{}])[0].get("physicalLocation", {})
        index = result.get("ruleIndex", -1)
        rule = rules[index] if 0 <= index < len(rules) else by_id.get(result.get("ruleId"), {})
        region = place.get("region", {})
        line, column = max(int(region.get("startLine", 1)), 1), max(int(region.get("startColumn", 1)), 1)
        end = int(region.get("endLine", line)), int(region.get("endColumn", column))
        end_line, end_column = max(end, (line, column))
        level = result.get("level") or rule.get("defaultConfiguration", {}).get("level")
        yield Diagnostic(
            path=_path(run, place.get("artifactLocation", {})),
            line=line,
            column=column,
            end_line=end_line,
            end_column=end_column,
            severity=_LEVELS.get(level, Severity.WARNING),
            code=str(result.get("ruleId") or rule.get("id") or ""),
            message=_message(result["message"], rule),
        )


def _stands(result: Any) -> bool:
    is_suppressed = any(one.get("status", "accepted") == "accepted" for one in result.get("suppressions") or ())
    return result.get("kind", "fail") == "fail" and result.get("baselineState") != "absent" and not is_suppressed


def _message(message: Any, rule: Any) -> str:
    text = str(message.get("text") or rule.get("messageStrings", {}).get(message.get("id"), {}).get("text", ""))
    values = dict(enumerate(message.get("arguments", ())))
    return re.sub(r"\{(\d+)\}", lambda slot: str(values.get(int(slot[1]), slot[0])), text)


def _path(run: Any, location: Any) -> str:
    if "uri" not in location and "index" in location:
        location = run["artifacts"][location["index"]]["location"]
    uri = str(location.get("uri", ""))
    for _ in range(_MOST_BASES):
        location = run.get("originalUriBaseIds", {}).get(location.get("uriBaseId"), {})
        if not uri.startswith(("file:", "/")):
            uri = location.get("uri", "") + uri
    return uri if uri.startswith("file:") else unquote(uri)
