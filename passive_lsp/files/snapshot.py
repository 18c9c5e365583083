"""The texts of a project at one scan, in a form that can be stored and compared with a later one."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from attrs import evolve, field, frozen

from passive_lsp.files.content import CHANGED, MODIFIED, SIZE, Stamp, decode_or_none
from passive_lsp.files.git.reflog import NO_POSITION, GitPosition
from passive_lsp.files.git.repository import GitError, Repository

Blob = tuple[str, str, int]
"""Content that git holds: the repository's prefix, the object's id, and the size that the file had on disk."""
Signature = tuple[int, int, int]
"""The parts of a stamp that outlast a reboot: the file's size and its two times."""

_MOST_SINCE = 500  # files


class Installed(NamedTuple):
    """What one folder of packages holds."""

    versions: Mapping[str, str]
    digest: str
    """It differs after any install, even one that kept all versions."""


@frozen
class Snapshot:
    """Immutable, so any thread may read it. It is in two parts, so that the large one need seldom be stored."""

    base: Mapping[str, str | Blob]
    since: Mapping[str, str | None] = field(factory=dict)
    """The files that have changed since `base` was made. None means deleted."""
    git_position: GitPosition = NO_POSITION
    unkept: Mapping[str, Signature] = field(factory=dict)
    """The files that were there, but whose text is not held."""
    ignored: Mapping[str, Signature] | None = None
    """The ignored files that checkers may read. None if that is not known."""
    packages: Mapping[str, Installed] | None = None
    """The key is a folder's path. None is for a release that followed neither these nor their declarations."""

    def get(self, path: str) -> str | Blob | None:
        return self.since[path] if path in self.since else self.base.get(path)

    def contents(self) -> dict[str, str | Blob]:
        return {path: held for path, held in {**self.base, **self.since}.items() if held is not None}

    def with_texts(
        self, texts: Mapping[str, str | None], git_position: GitPosition, unkept: Mapping[str, Stamp] | None = None
    ) -> "Snapshot":
        """`since` is written with every stored record, so it is merged into a new base when it grows long.

        *unkept* are those of the files without a text that exist all the same.
        """
        since = {path: text for path, text in {**self.since, **texts}.items() if text is not None or path in self.base}
        signatures = self.unkept  # It is stored again only if it is a new object.
        if unkept or any(path in signatures for path in texts):
            signatures = {path: signature for path, signature in signatures.items() if path not in texts}
            signatures |= {path: signature_of(stamp) for path, stamp in (unkept or {}).items()}
        later = Snapshot(self.base, since, git_position, unkept=signatures)
        return later if len(since) <= _MOST_SINCE else Snapshot(later.contents(), {}, git_position, unkept=signatures)

    def without_texts(self, signatures: Mapping[str, Signature]) -> "Snapshot":
        """No text of these files is left, not even an outdated one in `base`."""
        base = self.base  # It is stored again only if it is a new object.
        if any(path in base for path in signatures):
            base = {path: held for path, held in base.items() if path not in signatures}
        since = {path: text for path, text in self.since.items() if path not in signatures}
        existing = {path: signature for path, signature in signatures.items() if self.get(path) is not None}
        return evolve(self, base=base, since=since, unkept={**self.unkept, **existing})


def signature_of(stamp: Stamp) -> Signature:
    return stamp[SIZE], stamp[MODIFIED], stamp[CHANGED]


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


def _as_checked_out(path: str, content: bytes, size: int) -> str | None:
    """Git may have changed the line ends at checkout. If the size still differs, the text is unknown."""
    if len(content) != size:
        content = content.replace(b"\n", b"\r\n")
    return decode_or_none(content, path) if len(content) == size else None
