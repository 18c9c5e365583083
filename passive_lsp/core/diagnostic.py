"""The diagnostic types that all other layers share."""

import re
from collections.abc import Container
from enum import Enum, StrEnum, auto
from functools import cached_property

from attrs import evolve, field, frozen

WHOLE_CHECK = "."
"""The path of the finding that a command has failed as a whole. Its line is 0, and it quotes the output's end."""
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
    """What a diagnostic is about, where that decides when it is told. Patterns in the server table assign it."""

    PLAIN = auto()
    SYNTAX = auto()
    UNUSED = auto()
    LAYOUT = auto()
    """A formatter would change its line."""


class Weight(Enum):
    """What a diagnostic means for the project's own checks."""

    BY_SEVERITY = auto()
    """It fails them if it is an error."""
    FAILS = auto()
    """It fails its tool's own command, whatever its severity."""
    PASSES = auto()
    """They pass with it, or may."""


class Effect(Enum):
    """What a doubt does to a finding. With any of them it holds no stop."""

    UNSURE = auto()
    """It is told."""
    PROVISIONAL = auto()
    """It is told only until the project's own checker has answered for its file."""
    REPLACED = auto()
    """If it is new, the doubt's note is told in its place."""
    GAP = auto()
    """Its file is checked only in part. The note is told in its place after an edit of the file, even if it is old."""
    DROPPED = auto()
    """It is never told."""


@frozen(cache_hash=True)
class Doubt:
    """A reason to think that a finding may be false."""

    effect: Effect
    reason: str
    """A clause for the journal."""
    note: str = ""
    """What the model is told once, with the finding or in its place."""
    definition: str = ""
    """A regular expression for a definition whose removal would cause the finding. That refutes the doubt."""

    @property
    def hides(self) -> bool:
        return self.effect in (Effect.REPLACED, Effect.GAP, Effect.DROPPED)

    @property
    def drops_always(self) -> bool:
        return self.effect is Effect.DROPPED and not self.definition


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
    at_stop: bool = field(default=False, repr=False)
    """It comes from a check that runs only for the stop, so turns neither count it nor follow it."""
    kind: DiagnosticKind = field(default=DiagnosticKind.PLAIN, repr=False)
    weight: Weight = field(default=Weight.BY_SEVERITY, repr=False)
    cell_offset: int = field(default=0, repr=False)
    """How many lines of a notebook's joined text come before the cell."""
    doubts: tuple[Doubt, ...] = field(default=(), repr=False, eq=lambda doubts: frozenset(d.effect for d in doubts))
    """Only their effects are compared, since only those are stored."""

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

    @property
    def is_plain(self) -> bool:
        """Whether it is of no special kind, and nothing doubts it so far."""
        return self.kind is DiagnosticKind.PLAIN and not self.doubts

    @property
    def is_hidden(self) -> bool:
        return any(doubt.hides for doubt in self.doubts)


def doubted(diagnostic: Diagnostic, doubt: Doubt | None) -> Diagnostic:
    return evolve(diagnostic, doubts=(*diagnostic.doubts, doubt)) if doubt else diagnostic


def as_gap(diagnostic: Diagnostic, note: str) -> Diagnostic:
    """The finding as one that only follows from something that the checker lacks, which *note* names.

    The note becomes its message too. So the same words from the checker are a new problem once they have another cause.
    """
    return doubted(evolve(diagnostic, message=note), Doubt(Effect.GAP, "the checker lacks what it refers to", note))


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

    def without(self, left_out: Container[Diagnostic]) -> "FileDiagnostics":
        """The other diagnostics and the text, to be matched. `uncovered` is not kept."""
        return FileDiagnostics(tuple(d for d in self.diagnostics if d not in left_out), self.text)

    def without_dropped(self) -> "FileDiagnostics":
        kept = tuple(d for d in self.diagnostics if not any(doubt.drops_always for doubt in d.doubts))
        return self if len(kept) == len(self.diagnostics) else FileDiagnostics(kept, self.text, self.uncovered)

    def line_of(self, diagnostic: Diagnostic) -> str:
        return self.lines[diagnostic.text_line - 1] if 0 < diagnostic.text_line <= len(self.lines) else ""

    def code_near(self, diagnostic: Diagnostic) -> str:
        """The line, or of a long one the part around the problem, since minified code has thousands on one line."""
        line, column = self.line_of(diagnostic), diagnostic.column
        return line if len(line) <= LONG_LINE else line[max(column - _NEARBY, 0) : column + _NEARBY]


CLEAN = FileDiagnostics()
