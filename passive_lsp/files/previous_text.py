"""The text that each file had at the last scan: from git where git holds it, else from a copy."""

from collections.abc import Callable, Collection, Container, Iterable, Mapping
from pathlib import Path

from attrs import evolve

from passive_lsp.files.content import Stamp, stamp_of
from passive_lsp.files.git.reflog import GitPosition, ReflogTracker
from passive_lsp.files.places import Places
from passive_lsp.files.scan_result import ScanResult
from passive_lsp.files.snapshot import Blob, Snapshot, read_texts, signature_of
from passive_lsp.files.text_budget import TextBudget, TextReaders
from passive_lsp.files.text_changes import TextComparison


class PreviousTexts:
    """Owns the snapshot of the last scan, the texts that are only in memory, and the budget for all copies."""

    def __init__(
        self, root: Path, places: Places, readers: TextReaders | None, wants_text: Callable[[str], bool]
    ) -> None:
        self._root, self._wants_text = root, wants_text
        self.budget = TextBudget(root, places, readers)
        self.snapshot = Snapshot({})
        # These are ignored files, whose texts must not be stored, and files that entered or left the scan without
        # changing, which in a snapshot would look created or deleted.
        self._in_memory: dict[str, str | None] = {}

    def begin(self, blobs: Mapping[str, Blob], listed: Mapping[str, Stamp], position: GitPosition) -> None:
        """The wanted texts that are not in git are copied now, as far as the budget goes.

        The other files are noted too. A check that is added later may read them, and they are not new for that.
        """
        others = {path: stamp for path, stamp in listed.items() if path not in blobs}
        copies = self.budget.read({p: stamp for p, stamp in others.items() if self._wants_text(p)}, listed).texts
        self.budget.count_kept(copies)
        unkept = {path: signature_of(stamp) for path, stamp in others.items() if path not in copies}
        self.snapshot = Snapshot({**blobs, **copies}, git_position=position, unkept=unkept)

    def get(self, path: str) -> str | Blob | None:
        return self._in_memory[path] if path in self._in_memory else self.snapshot.get(path)

    def record(
        self,
        changed: Mapping[str, str | None],
        unkept: Mapping[str, Stamp | None],
        relisted: Mapping[str, str | None],
        git_position: GitPosition,
    ) -> None:
        changed = {**changed, **dict.fromkeys(unkept)}
        self.budget.count_kept({**relisted, **changed})
        self._in_memory |= relisted
        for path in self._in_memory.keys() & changed.keys():
            del self._in_memory[path]
        if changed or git_position != self.snapshot.git_position:
            existing = {path: stamp for path, stamp in unkept.items() if stamp}
            self.snapshot = self.snapshot.with_texts(changed, git_position, existing)

    def record_inputs(self, texts: Mapping[str, str | None], sources: Container[str]) -> None:
        """Inputs stay out of the snapshot, which is stored with every conversation. None is for no text."""
        for path, text in texts.items():
            is_kept = self.budget.admit_input(path, None if path in sources else text)
            if path in sources:  # It has just become one, and has its text as such.
                continue
            if is_kept or self.snapshot.get(path) is not None:
                self._in_memory[path] = text if is_kept else None
            else:
                self._in_memory.pop(path, None)

    def withhold(self, paths: Iterable[str]) -> None:
        """Keep these files' texts in memory only. The snapshot is stored, so it gets just their signatures."""
        snapshot = self.snapshot
        held = [path for path in paths if isinstance(snapshot.get(path), str)]
        if stamps := {path: stamp for path in held if (stamp := stamp_of(self._root / path))}:
            self._in_memory = {
                path: text for path in held if isinstance(text := snapshot.get(path), str)
            } | self._in_memory
            self.snapshot = snapshot.without_texts({path: signature_of(stamp) for path, stamp in stamps.items()})

    def since(self, earlier: Snapshot, listed: Collection[str], reflog: ReflogTracker | None) -> ScanResult:
        """All that happened between *earlier* and the last scan."""
        root, later = self._root, self.snapshot
        then, now = earlier.contents(), later.contents()
        # An ignored file enters a snapshot with its first change, which does not make it new.
        joined = (earlier.ignored or {}).items()
        unkept = {path: old for path, old in joined if path not in then and (path in now or path in later.unkept)}
        earlier = evolve(earlier, unkept={**unkept, **earlier.unkept})
        paths = {path for path, _ in earlier.unkept.items() ^ later.unkept.items() if self._wants_text(path)}
        paths.update(path for path, _ in then.items() ^ now.items())
        # An ignored file is in no new snapshot, so the disk is asked.
        stamps = {path: stamp for path in paths if (stamp := stamp_of(f"{root}/{path}"))}
        paths -= {path for path, stamp in stamps.items() if earlier.unkept.get(path) == signature_of(stamp)}
        before, after = (read_texts(root, {path: held.get(path) for path in paths}) for held in (then, now))
        unread = paths - after.keys()
        reading = self.budget.read_edits(unread, {path: stamps[path] for path in unread & stamps.keys()}, listed)
        reading.texts |= after
        comparison = TextComparison(
            root=root,
            earlier=before,
            existed=then.keys() | earlier.unkept.keys(),
            reading=reading,
            is_git_at_work=earlier.git_position != later.git_position,
        )
        changes = comparison.changes(paths)
        head_changes = reflog.since(earlier.git_position, changes) if reflog else []
        return ScanResult(
            changes=comparison.within_budget(changes, head_changes),
            unreadable={path: cause for path, cause in reading.unreadable.items() if path in changes},
            head_changes=head_changes,
        )
