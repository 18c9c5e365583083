"""The text that each file had at the last scan: from git where git holds it, else from a copy."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from passive_lsp.files.content import decode_or_none, text_or_none
from passive_lsp.files.git import GitError, Repository

MAX_COPIED_CHARACTERS = 256 * 1024 * 1024


Blob = tuple[str, str, int]
"""Content that git holds: the repository's prefix, the object's id, and the size that the file had on disk."""


class PreviousTexts:
    def __init__(self, root: Path, held: dict[str, str | Blob] | None = None) -> None:
        self._root = root
        self._room = MAX_COPIED_CHARACTERS
        self.held = held or {}

    def copy(self, path: str) -> None:
        """Past the limit a file's earlier text is simply not known."""
        if self._room > 0 and (text := text_or_none(self._root / path)) is not None:
            self._room -= len(text)
            self.held[path] = text

    def texts(self, paths: Collection[str]) -> dict[str, str]:
        """Those of *paths* whose text is known."""
        held = {path: self.held[path] for path in paths if path in self.held}
        texts = {path: content for path, content in held.items() if isinstance(content, str)}
        blobs = [(path, *content) for path, content in held.items() if not isinstance(content, str)]
        for prefix in {prefix for _, prefix, _, _ in blobs}:
            own = [(path, name, size) for path, home, name, size in blobs if home == prefix]
            with suppress(GitError):
                contents = Repository(self._root / prefix).read([name for _, name, _ in own])
                for (path, _, size), content in zip(own, contents, strict=True):
                    if content is not None and (text := _as_checked_out(content, size)) is not None:
                        texts[path] = text
        return texts


def _as_checked_out(content: bytes, size: int) -> str | None:
    """Git may have changed line ends on the way out. After any other filter the text is unknown."""
    if len(content) != size:
        content = content.replace(b"\n", b"\r\n")
    return decode_or_none(content) if len(content) == size else None
