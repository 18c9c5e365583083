"""The texts that a server has been shown. Invariant: no version number is used twice."""

import itertools
import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

from attrs import define
from lsprotocol import types

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.notebook import is_notebook
from passive_lsp.lsp.connection import Connection
from passive_lsp.lsp.notebooks import Notebooks

_MOST_DELETED = 256  # files
_DISPUTED_LINE_END = re.compile(r"\r(?!\n)|[\v\f\x1c-\x1e\x85\u2028\u2029]")
_START = types.Position(0, 0)


@define
class Document:
    """The text that the server has for one open file."""

    text: str
    version: int
    sent: float
    answered: bool = False


class Documents:
    """Owns the set of open documents and their versions, and sends every change to them."""

    def __init__(self, resolved: ResolvedServer, connection: Connection, offers_pull: Callable[[], bool]) -> None:
        self._resolved = resolved
        self._connection = connection
        self._offers_pull = offers_pull
        self.takes_ranges = False
        """Whether the server declared incremental sync. Some that do reject a change without a range."""
        self.notebooks = Notebooks(resolved, connection)
        self._versions = itertools.count(1)
        self.open: dict[str, Document] = {}  # The least recently shown comes first.
        self.were_closed: set[str] = set()
        self._deleted: deque[str] = deque()
        self.dependency_changed_at = 0.0
        """When the server was last told of something that may change its result for another file."""

    def uri(self, path: str) -> str:
        return _uri(self._resolved.workspace, path)

    def identifier(self, path: str) -> types.TextDocumentIdentifier:
        return types.TextDocumentIdentifier(self.uri(path))

    def mark_imports_changed(self) -> None:
        self.dependency_changed_at = time.monotonic()

    def forget_deleted(self, paths: Iterable[str]) -> None:
        """The latest are remembered as closed, since the server's answer to the close may still be on its way."""
        self._deleted.extend(filter(self.were_closed.__contains__, paths))
        while len(self._deleted) > _MOST_DELETED:
            self.were_closed.discard(self._deleted.popleft())

    def show(self, path: str, text: str) -> bool:
        """Open or change the document. Returns False if the server has this text already."""
        if path in self.open:
            self.open[path] = self.open.pop(path)
            if self.open[path].text == text:
                return False
            self.change(path, text)
        else:
            self._open(path, text)
        return True

    def change(self, path: str, text: str) -> None:
        if self._resolved.server.reopens or is_notebook(path):
            self.close(path)
            self._open(path, text)
            return
        end = _end_of(self.open[path].text) if self.takes_ranges else None
        if self.takes_ranges and end is None and self._offers_pull():
            # An empty text has one end only. A server that pushes is spared this, as it would push a clean result.
            self.close(path)
            self._open(path, "")
            end = _START
        params = types.DidChangeTextDocumentParams(
            types.VersionedTextDocumentIdentifier(self._next_version(path, text), self.uri(path)),
            [
                types.TextDocumentContentChangePartial(types.Range(_START, end), text)
                if end
                else types.TextDocumentContentChangeWholeDocument(text)
            ],
        )
        self._connection.notify(types.TEXT_DOCUMENT_DID_CHANGE, params)

    def save(self, path: str, *, with_text: bool = False) -> None:
        params = types.DidSaveTextDocumentParams(self.identifier(path), self.open[path].text if with_text else None)
        self._connection.notify(types.TEXT_DOCUMENT_DID_SAVE, params)

    def close(self, path: str) -> None:
        if not self.open.pop(path, None):
            return
        self.were_closed.add(path)
        if is_notebook(path):
            self.notebooks.close(self.uri(path))
        else:
            params = types.DidCloseTextDocumentParams(self.identifier(path))
            self._connection.notify(types.TEXT_DOCUMENT_DID_CLOSE, params)

    def make_room(self, wanted: set[str]) -> None:
        """Close the least recently shown, so that *wanted* can be open within the limit."""
        excess = len(self.open.keys() | wanted) - self._resolved.server.max_open
        for path in [path for path in self.open if path not in wanted][: max(excess, 0)]:
            self.close(path)

    def _open(self, path: str, text: str) -> None:
        language = self._resolved.server.language_of(path) or ""
        if is_notebook(path):
            self.notebooks.open(self.uri(path), text, language, self._next_version(path, text))
            return
        item = types.TextDocumentItem(self.uri(path), language, self._next_version(path, text), text)
        self._connection.notify(types.TEXT_DOCUMENT_DID_OPEN, types.DidOpenTextDocumentParams(item))

    def _next_version(self, path: str, text: str) -> int:
        self.open[path] = Document(text, next(self._versions), time.monotonic())
        return self.open[path].version


def _end_of(text: str) -> types.Position | None:
    """None if servers differ on where the text ends, since they count lines or columns in their own ways."""
    last_line = text[text.rfind("\n") + 1 :]
    if not last_line.isascii() or _DISPUTED_LINE_END.search(text):
        return None
    return types.Position(text.count("\n"), len(last_line))


@lru_cache(maxsize=4096)
def _uri(workspace: Path, path: str) -> str:
    return Path(os.path.normpath(workspace / path)).as_uri()
