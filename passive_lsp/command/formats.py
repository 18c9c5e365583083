"""The forms of output that many tools share: GitHub's annotations, a formatter's diff, and a list of files."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from passive_lsp.command.process import Output
from passive_lsp.core.diagnostic import Diagnostic, Severity

_ANNOTATION = re.compile(r"::(error|warning|notice) (.*?)::(.*)")
_LEVELS = {"error": Severity.ERROR, "warning": Severity.WARNING, "notice": Severity.INFORMATION}
_NEW_FILE = re.compile(r"\+\+\+ (.+?)(?::after)?(?:\t.*)?")
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? .*")
_RUSTFMT_HUNK = re.compile(r"Diff in (.+?)(?::| at line )(\d+):")
_JSON_START = re.compile(r"^[ \t]*(?=\{|\[\]|\[\s*\{)", re.MULTILINE)  # A banner may begin with `[INFO]`.
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def read_annotations(output: Output) -> Iterator[Diagnostic]:
    for found in filter(None, map(_ANNOTATION.fullmatch, output.lines)):
        parts = {name: unquote(value) for name, value in re.findall(r"(\w+)=(.*?)(?=,\w+=|$)", found[2])}
        line, column = (int(parts[key]) if parts.get(key, "").isdecimal() else 1 for key in ("line", "col"))
        yield Diagnostic(
            path=parts.get("file", ""),
            line=max(line, 1),
            column=max(column, 1),
            severity=_LEVELS[found[1]],
            code=parts.get("title", ""),
            message=re.sub(r"%(0A|0D|25)", lambda escape: unquote(escape[0]), found[3]),
        )


def read_diff(output: Output) -> Iterator[Diagnostic]:
    """One finding for each line that would change. A line that would be added counts for both of its neighbours."""
    path, line, left, earlier = "", 0, 0.0, ""
    for text in output.stdout.split("\n"):
        if hunk := _RUSTFMT_HUNK.fullmatch(text.rstrip()):
            path, line, left = hunk[1], int(hunk[2]), float("inf")
        elif hunk := _HUNK.fullmatch(text):
            line, left = int(hunk[1]), int(hunk[2] or 1)
        elif earlier.startswith("--- ") and left <= 0 and (name := _NEW_FILE.fullmatch(text.rstrip("\r"))):
            path = name[1]
        elif text.startswith("+") and not earlier.startswith(("-", "+", "\\")):
            yield from (_unformatted(path, one) for one in {max(line - 1, 1), line - (left <= 0)})
        elif left > 0 and text.startswith((" ", "-")):
            yield from [_unformatted(path, line)] * text.startswith("-")
            line, left = line + 1, left - 1
        earlier = text


def read_names(output: Output) -> Iterator[Diagnostic]:
    return (_unformatted(name, 1) for name in output.stdout.splitlines() if name)


def read_json(
    output: Output, findings_in: Callable[[Any], Iterable[Diagnostic]], failure: str = ""
) -> list[Diagnostic]:
    """Read an object or a list of objects, which a banner may precede. If there is none, *failure* is the cause."""
    start = _JSON_START.search(output.stdout)
    try:
        return list(findings_in(json.JSONDecoder().raw_decode(output.stdout, start.end() if start else 0)[0]))
    except _MALFORMED as error:
        raise output.failure(failure) from error


def _unformatted(path: str, line: int) -> Diagnostic:
    return Diagnostic(path=path, line=max(line, 1), message="is not formatted")
