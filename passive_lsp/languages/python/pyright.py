"""The findings in what `pyright --outputjson` prints."""

from collections.abc import Iterator
from typing import Any

from passive_lsp.command.formats import read_json
from passive_lsp.command.process import Output
from passive_lsp.core.diagnostic import Diagnostic, Severity


def read_pyright(output: Output) -> list[Diagnostic]:
    return read_json(output, _findings)


def _findings(report: Any) -> Iterator[Diagnostic]:
    for item in report["generalDiagnostics"]:
        start, end = (item.get("range", {}).get(side, {}) for side in ("start", "end"))
        yield Diagnostic(
            path=str(item["file"]),
            line=start.get("line", 0) + 1,
            column=start.get("character", 0) + 1,
            end_line=end.get("line", 0) + 1,
            end_column=end.get("character", 0) + 1,
            severity=Severity(item["severity"]),
            code=str(item.get("rule", "")),
            message=str(item["message"]),
        )
