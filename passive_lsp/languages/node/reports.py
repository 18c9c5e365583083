"""The findings in the JSON reports of ESLint and knip."""

from collections.abc import Iterator
from typing import Any

from passive_lsp.command.formats import read_json
from passive_lsp.command.process import Output
from passive_lsp.core.diagnostic import Diagnostic, Severity

_ESLINT_ERROR = 2
_KNIP_WORDS = {
    "files": "Unused file",
    "dependencies": "Unused dependency",
    "devDependencies": "Unused devDependency",
    "unlisted": "Unlisted dependency",
    "binaries": "Unlisted binary",
    "unresolved": "Unresolved import",
    "exports": "Unused export",
    "types": "Unused exported type",
    "enumMembers": "Unused enum member",
    "duplicates": "Duplicate export",
}


def read_eslint(output: Output) -> list[Diagnostic]:
    return read_json(output, _eslint_findings)


def read_knip(output: Output) -> list[Diagnostic]:
    return read_json(output, _knip_findings)


def _eslint_findings(report: Any) -> Iterator[Diagnostic]:
    for file in report:
        for item in file["messages"]:
            line, column = item.get("line") or 1, item.get("column") or 1
            yield Diagnostic(
                path=str(file["filePath"]),
                line=line,
                column=column,
                end_line=item.get("endLine") or line,
                end_column=item.get("endColumn") or column,
                severity=Severity.ERROR if item["severity"] == _ESLINT_ERROR else Severity.WARNING,
                code=str(item.get("ruleId") or ""),
                message=str(item["message"]),
            )


def _knip_findings(report: Any) -> Iterator[Diagnostic]:
    """Before version 6, unused files have a list of their own."""
    files = [{"file": name, "files": [{"name": name}]} for name in report.get("files", ())]
    for issue in (*files, *report["issues"]):
        for kind, found in issue.items():
            for item in _items(found) if kind not in ("file", "owners") else ():
                message = f"{_KNIP_WORDS.get(kind, kind)}: {item['name']}"
                line, column = item.get("line", 1), item.get("col", 1)
                yield Diagnostic(path=str(issue["file"]), line=line, column=column, code=kind, message=message)


def _items(found: Any) -> Iterator[Any]:
    """Members are grouped by their parent, and duplicates by their value."""
    if isinstance(found, dict) and isinstance(found.get("name"), str):
        yield found
    elif isinstance(found, dict | list):
        for part in found.values() if isinstance(found, dict) else found:
            yield from _items(part)
