"""The questions that tools and the engine can ask a running server, and the records that these take and return.

Lines and columns count from 1, and columns count characters. A path is relative to the workspace root unless its
record says otherwise.
"""

import re
from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path
from typing import Literal, Protocol

from attrs import field, frozen

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import file_or_cell, one_line

IDENTIFIER = re.compile(r"[\w$]+")
LABEL_LIMIT = 160
"""A line of code, a symbol's name and an action's title are cut to this many characters when they are shown."""


class Feature(Enum):
    """A kind of question that a server may support. The value completes "The server does not support ..."."""

    DEFINITIONS = "definitions"
    REFERENCES = "references"
    HOVER = "hover"
    FILE_SYMBOLS = "a file's symbols"
    WORKSPACE_SYMBOLS = "workspace symbols"
    CODE_ACTIONS = "code actions"
    RENAME = "renaming"
    FILE_MOVE = "updating imports when a file moves"


@frozen
class Position:
    """The point in a file that a question is about."""

    path: str
    line: int
    column: int
    code: str
    """The full text of the line."""
    is_whole_line: bool = False
    """Whether the question covers the rest of the line too. Only code actions make use of this."""
    cell: int | None = None
    cell_offset: int = 0
    """`cell` and `cell_offset` mean what they do in a `Diagnostic`."""

    @property
    def text_line(self) -> int:
        return self.cell_offset + self.line

    @property
    def name(self) -> str:
        """The identifier at this position, or an empty string."""
        words = IDENTIFIER.finditer(self.code)
        return next((word[0] for word in words if word.start() < self.column <= word.end() + 1), "")

    def __str__(self) -> str:
        return f"{file_or_cell(self.path, self.cell)}:{self.line}:{self.column}"


@frozen(order=True)
class Place:
    """A definition, reference or symbol that a server found."""

    path: str
    """The path is absolute if the file lies outside the root."""
    cell: int | None = field(default=None, kw_only=True)
    line: int
    column: int
    code: str
    """The text of the line, shortened for display."""
    kind: str = ""
    name: str = ""

    @property
    def where(self) -> str:
        return f"{file_or_cell(self.path, self.cell)}:{self.line}:{self.column}"

    def __str__(self) -> str:
        label = f"{self.kind} {one_line(self.name, LABEL_LIMIT)}: " if self.name else ""
        return f"{self.where} {label}{self.code}".rstrip(": " if not self.code else "")


@frozen
class TextEdit:
    """A replacement for the text from *start* up to *end*, each of which is a line and a column."""

    start: tuple[int, int]
    end: tuple[int, int]
    text: str


class BadEdit(Exception):
    """A server's edits cannot be applied to a file. The message says why."""


Target = Path | str
"""The absolute path of a file or folder. A string is the server's name for something that is not on disk."""
IfExists = Literal["refuse", "overwrite", "skip"]
EditsForLines = Callable[[Sequence[str]], Sequence[TextEdit]]


@frozen
class EditFile:
    """An operation that changes the text of one file."""

    target: Target
    edits_for: EditsForLines
    """This takes the file's lines, as the earlier operations left them, and returns the edits or raises `BadEdit`.

    A server may count columns in bytes, so they can be converted to characters only once those lines are known.
    """


@frozen
class CreateFile:
    """An operation that makes an empty file."""

    target: Target
    if_exists: IfExists


@frozen
class MoveFile:
    """An operation that moves a file or a folder."""

    old: Target
    new: Target
    if_exists: IfExists


@frozen
class DeleteFile:
    """An operation that removes a file or, if it is recursive, a folder."""

    target: Target
    is_recursive: bool


FileOperation = EditFile | CreateFile | MoveFile | DeleteFile


@frozen
class CodeAction:
    """A quick fix or refactoring that a server offers."""

    id: int
    """The `Queries` object that returned the action knows it by this number."""
    title: str
    is_quick_fix: bool
    has_command: bool
    """Whether the action runs a command in the server. The effects of a command cannot be previewed."""

    @property
    def label(self) -> str:
        return one_line(self.title, LABEL_LIMIT)


class Queries(Protocol):
    """One running server, for the length of one job. A question raises `NoAnswer` if it gets no valid reply.

    Open a file before you ask about it. File operations are to be applied in the order in which they are returned.
    """

    resolved: ResolvedServer

    def supports(self, feature: Feature) -> bool: ...

    async def open(self, paths: Sequence[str]) -> None:
        """Open the files, and wait until the server has read them. The first stays open during later questions."""

    async def definitions(self, position: Position) -> list[Place]: ...

    async def references(self, position: Position) -> list[Place]: ...

    async def hover(self, position: Position) -> str:
        """Return plain text, which is empty if the server knows nothing."""

    async def file_symbols(self, path: str) -> list[Place]: ...

    async def workspace_symbols(self, query: str) -> list[Place]: ...

    async def rename(self, position: Position, name: str) -> list[FileOperation]: ...

    async def file_move(self, old: str, new: str) -> list[FileOperation]:
        """Return the operations that update the imports. They do not include the move itself."""

    async def code_actions(self, position: Position) -> list[CodeAction]:
        """Return the enabled actions, with quick fixes first."""

    async def operations_of(self, action: CodeAction) -> list[FileOperation] | None:
        """Return what the action does to the files, or None if the server gives no edit for it."""

    async def fix_hints(self, diagnostic: Diagnostic) -> list[str]:
        """Return lines that may help to fix an error. This opens the file itself."""
