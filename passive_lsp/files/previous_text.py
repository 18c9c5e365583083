"""The text that each file had at the last scan: from git where git holds it, else from a copy."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from passive_lsp.files.content import text_or_none
from passive_lsp.files.reflog import GitPosition
from passive_lsp.files.snapshot import Blob, Snapshot

MAX_COPIED_CHARACTERS = 256 * 1024 * 1024


class PreviousTexts:
    """Owns the snapshot of the last scan. Files in *to_copy* are read now, until the limit is reached."""

    def __init__(
        self, root: Path, blobs: Mapping[str, Blob], to_copy: Iterable[str], git_position: GitPosition
    ) -> None:
        held: dict[str, str | Blob] = dict(blobs)
        room = MAX_COPIED_CHARACTERS
        for path in to_copy:
            if room > 0 and (text := text_or_none(root / path)) is not None:
                room -= len(text)
                held[path] = text
        self.snapshot = Snapshot(held, git_position=git_position)
        # These files entered or left the scan without changing. In a snapshot they would look created or deleted.
        self._relisted: dict[str, str | None] = {}

    def get(self, path: str) -> str | Blob | None:
        return self._relisted[path] if path in self._relisted else self.snapshot.get(path)

    def record(
        self, changed: Mapping[str, str | None], relisted: Mapping[str, str | None], git_position: GitPosition
    ) -> None:
        self._relisted |= relisted
        for path in self._relisted.keys() & changed.keys():
            del self._relisted[path]
        if changed or git_position != self.snapshot.git_position:
            self.snapshot = self.snapshot.with_texts(changed, git_position)
