"""The result and the error that every operation shares, with helpers to build a result."""

from collections.abc import Iterable, Sequence
from typing import Any

from attrs import field, frozen

from passive_lsp.core.diagnostic import Diagnostic

DEFAULT_LIMIT = 100


class ToolError(Exception):
    """The question cannot be answered, or the change is refused. Nothing was changed."""


@frozen
class Answer:
    """The result of one operation, as text, as data and as an exit code."""

    text: str
    """The result as a model or a person reads it."""
    data: dict[str, Any] = field(factory=dict)
    """The result as a program reads it, in plain JSON values."""
    status: int = 0
    """The command's exit code."""


def validate_limit(limit: int) -> None:
    if limit < 1:
        raise ToolError(f"The limit must be 1 or more, not {limit}.")


def cut_note(shown: Sequence[object], total: int) -> str:
    return f" ({len(shown)} listed, {total - len(shown)} cut)" if total > len(shown) else ""


def as_data(diagnostics: Iterable[Diagnostic]) -> list[dict[str, Any]]:
    names = ("path", "line", "column", "end_line", "end_column", "source", "code", "message", "maybe_old")
    return [
        {name: getattr(d, name) for name in names} | {"severity": d.severity.value} | cell_data(d.cell)
        for d in diagnostics
    ]


def cell_data(cell: int | None) -> dict[str, int]:
    return {"cell": cell} if cell else {}
