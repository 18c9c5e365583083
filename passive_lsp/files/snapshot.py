"""The texts of a project at one scan, in a form that can be stored and compared with a later one."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from attrs import field, frozen

from passive_lsp.core.edits import Change
from passive_lsp.core.notebook import is_notebook
from passive_lsp.files.content import decode_or_none, text_or_none
from passive_lsp.files.git import GitError, Repository
from passive_lsp.files.reflog import NO_POSITION, GitPosition

Blob = tuple[str, str, int]
"""Content that git holds: the repository's prefix, the object's id, and the size that the file had on disk."""

_MOST_SINCE = 500  # files


@frozen
class Snapshot:
    """Immutable, so any thread may read it. It is in two parts, so that the large one need seldom be stored."""

    base: Mapping[str, str | Blob]
    since: Mapping[str, str | None] = field(factory=dict)
    """The files that have changed since `base` was made. None means deleted."""
    git_position: GitPosition = NO_POSITION
    has_notebooks: bool = True
    """A release that did not follow notebooks left them out, which does not make them new."""

    def get(self, path: str) -> str | Blob | None:
        return self.since[path] if path in self.since else self.base.get(path)

    def contents(self) -> dict[str, str | Blob]:
        return {path: held for path, held in {**self.base, **self.since}.items() if held is not None}

    def with_texts(self, texts: Mapping[str, str | None], git_position: GitPosition) -> "Snapshot":
        """`since` is written with every stored record, so it is merged into a new base when it grows long."""
        since = {path: text for path, text in {**self.since, **texts}.items() if text is not None or path in self.base}
        later = Snapshot(self.base, since, git_position)
        return later if len(since) <= _MOST_SINCE else Snapshot(later.contents(), {}, git_position)


def read_texts(root: Path, held: Mapping[str, str | Blob | None]) -> dict[str, str]:
    """Fetch the blobs from git. A file whose text cannot be had is left out."""
    texts = {path: content for path, content in held.items() if isinstance(content, str)}
    blobs = [(path, *content) for path, content in held.items() if isinstance(content, tuple)]
    for prefix in {prefix for _, prefix, _, _ in blobs}:
        own = [(path, name, size) for path, home, name, size in blobs if home == prefix]
        with suppress(GitError):
            contents = Repository(root / prefix).read([name for _, name, _ in own])
            for (path, _, size), content in zip(own, contents, strict=True):
                if content is not None and (text := _as_checked_out(path, content, size)) is not None:
                    texts[path] = text
    return texts


def changes_between(root: Path, earlier: Snapshot, later: Snapshot) -> dict[str, Change]:
    then, now = earlier.contents(), later.contents()
    paths = sorted({path for path, _ in then.items() ^ now.items() if earlier.has_notebooks or not is_notebook(path)})
    before, after = (read_texts(root, {path: held.get(path) for path in paths}) for held in (then, now))
    changes = {}
    for path in paths:
        text = after[path] if path in after else text_or_none(root / path)  # An ignored file is in no snapshot.
        known = path in before or path not in then
        if text != before.get(path) or not known:
            changes[path] = Change(path, before.get(path) if known else "", text, known)
    return changes


def _as_checked_out(path: str, content: bytes, size: int) -> str | None:
    """Git may have changed the line ends at checkout. If the size still differs, the text is unknown."""
    if len(content) != size:
        content = content.replace(b"\n", b"\r\n")
    return decode_or_none(content, path) if len(content) == size else None
