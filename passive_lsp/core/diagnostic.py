"""The diagnostic types that all other layers share."""

import re
from enum import Enum, StrEnum, auto
from functools import cached_property

from attrs import field, frozen

LONG_LINE = 1000  # characters
_NEARBY = 100  # characters
_LINE_END = re.compile(r"\r\n|\r|\n")


def split_lines(text: str) -> list[str]:
    """Split where LSP does. `str.splitlines` also breaks at form feeds and Unicode separators."""
    return _LINE_END.split(text) if "\r" in text else text.split("\n")


class Severity(StrEnum):
    """The four LSP severities, from the most severe to the least."""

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
    """The category that decides when a diagnostic is worth reporting. Patterns in the server table assign it."""

    PLAIN = auto()
    SYNTAX = auto()
    UNUSED = auto()
    DOUBTFUL = auto()
    """A type of diagnostic that is often wrong, from a server that the project did not choose."""
    NO_ENVIRONMENT = auto()
    """A third-party import that cannot resolve, because no environment was found."""
    NOT_INSTALLED = auto()
    """An error that follows from a declared package that is not installed. Its message is the notice to give."""
    GENERATED = auto()
    """An error that may go when a generator runs, as it does before the project's own checks. It holds no stop."""

    @property
    def is_left_out(self) -> bool:
        """Whether one notice is given in place of all diagnostics of this kind."""
        return self in (DiagnosticKind.NO_ENVIRONMENT, DiagnosticKind.NOT_INSTALLED)


class Weight(Enum):
    """What a diagnostic means for the project's own checks."""

    BY_SEVERITY = auto()
    """It fails them if it is an error."""
    FAILS = auto()
    """It fails its tool's own command, whatever its severity."""
    PASSES = auto()
    """They pass with it, or may. It is told, but holds no stop."""
    PROVISIONAL = auto()
    """A quick checker found it. It holds no stop, and is told only until the project's own checker has answered."""
    OVERRULED = auto()
    """The project's own checker decides such matters, and may differ. It is never told."""


class Author(StrEnum):
    """Who made a change, as one conversation sees it."""

    OWN = "own"
    OTHER = "other"
    UNKNOWN = "unknown"


@frozen(kw_only=True, cache_hash=True)
class Diagnostic:
    """One problem at one place. Lines and columns count from 1, in characters."""

    path: str
    cell: int | None = None
    """In a notebook, the cell, counted from 1 over all cells. Lines then count within it."""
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
    """It is unknown whether the problem existed before the conversation."""
    cause: Author = field(default=Author.OWN, eq=False, repr=False, converter=Author)
    """Whose change it came from. Only the conversation's own holds a stop."""
    from_editor: bool = field(default=False, repr=False)
    """The person's editor reported it. It holds no stop."""
    kind: DiagnosticKind = field(default=DiagnosticKind.PLAIN, repr=False)
    weight: Weight = field(default=Weight.BY_SEVERITY, repr=False)
    cell_offset: int = field(default=0, repr=False)
    """How many lines of a notebook's joined text come before the cell."""

    @end_line.default
    def _same_line(self) -> int:
        return self.line

    @end_column.default
    def _same_column(self) -> int:
        return self.column

    @property
    def text_line(self) -> int:
        """The line in the text that was checked. Use this, not `line`, to look at a text or to compare places."""
        return self.cell_offset + self.line

    @property
    def finding(self) -> tuple[Severity, str, str, str]:
        """The diagnostic without its location."""
        return self.severity, self.source, self.code, self.message

    @property
    def fails_checks(self) -> bool:
        return self.weight is Weight.FAILS or (self.weight is Weight.BY_SEVERITY and self.severity is Severity.ERROR)


def search_finding(pattern: str, diagnostic: Diagnostic) -> re.Match[str] | None:
    """Search `source(code): message` for one of the server table's patterns. An empty pattern matches nothing."""
    return re.search(pattern, f"{diagnostic.source}({diagnostic.code}): {diagnostic.message}") if pattern else None


@frozen
class FileDiagnostics:
    """One server's diagnostics for one file, with the text that it checked, if known."""

    diagnostics: tuple[Diagnostic, ...] = ()
    text: str | None = field(default=None, repr=False)
    uncovered: str = ""
    """Why the project's checks do not cover this file, or not all of it. Empty if they do."""

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text) if self.text else []

    def without_overruled(self) -> "FileDiagnostics":
        kept = tuple(d for d in self.diagnostics if d.weight is not Weight.OVERRULED)
        return self if len(kept) == len(self.diagnostics) else FileDiagnostics(kept, self.text, self.uncovered)

    def line_of(self, diagnostic: Diagnostic) -> str:
        return self.lines[diagnostic.text_line - 1] if 0 < diagnostic.text_line <= len(self.lines) else ""

    def code_near(self, diagnostic: Diagnostic) -> str:
        """The line, or of a long one the part around the problem, since minified code has thousands on one line."""
        line, column = self.line_of(diagnostic), diagnostic.column
        return line if len(line) <= LONG_LINE else line[max(column - _NEARBY, 0) : column + _NEARBY]


CLEAN = FileDiagnostics()
