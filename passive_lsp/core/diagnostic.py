"""The records that every other part speaks in."""

import re
from enum import Enum, StrEnum, auto
from functools import cached_property

from attrs import field, frozen

_LINE_END = re.compile(r"\r\n|\r|\n")


def split_lines(text: str) -> list[str]:
    """Split where LSP does. `str.splitlines` also breaks at form feeds and Unicode separators."""
    return _LINE_END.split(text) if "\r" in text else text.split("\n")


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFORMATION = "information"
    HINT = "hint"

    @property
    def rank(self) -> int:
        """1 for the most severe, as LSP numbers them."""
        return _RANKS[self]

    def at_least(self, other: "Severity") -> bool:
        return self.rank <= other.rank


_RANKS = {severity: rank for rank, severity in enumerate(Severity, 1)}


class DiagnosticKind(Enum):
    """What decides when a finding is worth saying. The server table tells them apart."""

    PLAIN = auto()
    SYNTAX = auto()
    UNUSED = auto()
    DOUBTFUL = auto()
    """From a checker that the project did not choose, of a sort that is often wrong."""
    NO_ENVIRONMENT = auto()
    """A third-party import that cannot resolve, because there is nowhere to look for it."""


@frozen(kw_only=True)
class Diagnostic:
    """One problem at one place. Lines and columns count from 1, in characters."""

    path: str
    line: int
    column: int = 1
    end_line: int = field()
    end_column: int = field()
    severity: Severity = field(default=Severity.ERROR, converter=Severity)
    source: str = ""
    code: str = ""
    message: str
    repeat: bool = field(default=False, eq=False)
    """The model has been told of it before."""
    maybe_old: bool = field(default=False, eq=False)
    """It could not be learnt whether it was there before the conversation."""
    kind: DiagnosticKind = field(default=DiagnosticKind.PLAIN, repr=False)

    @end_line.default
    def _same_line(self) -> int:
        return self.line

    @end_column.default
    def _same_column(self) -> int:
        return self.column

    @property
    def finding(self) -> tuple[Severity, str, str, str]:
        """What is wrong, apart from where."""
        return self.severity, self.source, self.code, self.message


@frozen
class FileDiagnostics:
    """All that one server found in one file, with the text that it was looking at, if known."""

    diagnostics: tuple[Diagnostic, ...] = ()
    text: str | None = field(default=None, repr=False)

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text) if self.text else []

    def line_of(self, diagnostic: Diagnostic) -> str:
        return self.lines[diagnostic.line - 1] if 0 < diagnostic.line <= len(self.lines) else ""


CLEAN = FileDiagnostics()
