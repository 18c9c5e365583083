"""Finds what changed since the last scan, whoever changed it.

Invariant: a stamp only says which files to read; a file has changed when its text has.
"""

import os
import time
from collections import ChainMap, Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import cast

from attrs import evolve, frozen

from passive_lsp.core.edits import Change
from passive_lsp.files.content import (
    CHANGED,
    COARSEST_TICK,
    MODIFIED,
    SIZE,
    Stamp,
    is_misnamed,
    is_racy,
    stamp_of,
    text_or_none,
)
from passive_lsp.files.git.reflog import NO_POSITION, GitPosition, ReflogTracker
from passive_lsp.files.git.repository import GitError
from passive_lsp.files.inputs import signatures
from passive_lsp.files.inputs.tree import TreeWalker
from passive_lsp.files.inputs.unlisted import Listed, UnlistedInputs
from passive_lsp.files.listing import Listing, files_below
from passive_lsp.files.pins import Pins
from passive_lsp.files.previous_text import PreviousTexts
from passive_lsp.files.public_text import PublicText, is_installed
from passive_lsp.files.scan_result import FileEvent, ScanResult
from passive_lsp.files.secrets import Secrets
from passive_lsp.files.snapshot import Blob, Snapshot, read_texts
from passive_lsp.files.stat_tracker import MANY_FILES, StatChanges, StatTracker
from passive_lsp.files.text_budget import TextReaders
from passive_lsp.files.text_changes import TextComparison
from passive_lsp.system.paths import in_disk_case

_MOST_GONE = 10_000  # files


@frozen
class PendingScan:
    """What `Scanner.read_disk` found. It shows in `paths`, `text` and `snapshot` only once it is accepted."""

    result: ScanResult
    stamps: Mapping[str, Stamp | None]
    relisted: Mapping[str, str | None]
    """The texts of files that entered or left the scan without changing."""
    read_ahead: Collection[str]
    unkept: Mapping[str, Stamp | None]
    """The changed files whose text is not kept, with None for those that are gone."""
    ignored: Collection[str]
    """The ignored files among the scanned ones that have changed, or were not known to be ignored."""
    signatures: signatures.Signatures


class Scanner:
    """Owns the stamps and texts of the last scan.

    Scans must not overlap. `read_disk` may run on a worker thread while another thread uses `paths`, `text` and
    `snapshot`, since only `accept` changes those.
    """

    def __init__(
        self,
        root: Path,
        wants_text: Callable[[str], bool],
        exclude: Sequence[str] = (),
        *,
        watch: bool = True,
        readers: TextReaders | None = None,
    ) -> None:
        self.root = root
        self._wants_text = wants_text
        self._listing = Listing(root, exclude)
        self._stats = StatTracker(root, self._listing, watch=watch)
        self._pins = Pins()
        # A server was given text of these files that no scan had seen, so the next scan reports them as changed.
        self._read_ahead: set[str] = set()
        self._reflog = ReflogTracker(self._listing, wants_text) if self._listing.repository else None
        started = time.time_ns()
        # A file that changes while both run has a racy stamp, so the next scan reads it again.
        with ThreadPoolExecutor(1) as meanwhile:
            blob_ids = meanwhile.submit(self._clean_blobs)
            # No file was known before, so no stamp is None and the cast is safe.
            self._stamps = cast("dict[str, Stamp]", self._stats.take({}).stamps)
        self._texts = PreviousTexts(root, readers)
        self._take_first_texts(blob_ids.result())
        # These files were written so lately that another write could leave their stamps as they are.
        self._racy = self._first_racy(started)
        walker = TreeWalker(f"{root}/", wants_text, self._listing.is_excluded)
        self._inputs = UnlistedInputs(root, walker, watch=self._stats.is_watching)
        listed = Listed(self._stamps.__contains__, self._file_counts, self._stats.is_watched)
        self._inputs.look(listed, None, dict.fromkeys(["", *self._file_counts], FileEvent.CREATED))
        self._input_paths = self._inputs.paths
        self._gone_inputs: set[str] = set()
        self._has_changed_package = False
        self._to_pin: set[str] = set()
        self.secrets = Secrets(walker, self._inputs.is_output, self._public_text)
        self._signatures: signatures.Signatures = {}
        self._signatures = self._learn_ignored(self._input_paths)

    @property
    def paths(self) -> Collection[str]:
        """This is a new object after a file is added or removed, so callers can cache by its identity."""
        return self._stamps

    @property
    def snapshot(self) -> Snapshot:
        return evolve(self._texts.snapshot, ignored=self._signatures)

    @property
    def has_git(self) -> bool:
        return self._reflog is not None

    @property
    def is_watching(self) -> bool:
        return self._stats.is_watching

    @property
    def is_quiet(self) -> bool:
        """Whether the next scan will almost surely find nothing, and so take no time."""
        return self._stats.is_quiet and self._inputs.is_quiet

    @property
    def is_slow(self) -> bool:
        """Whether even a scan that finds nothing takes long."""
        return not self.is_watching and len(self._stamps) >= MANY_FILES

    def stamp(self, path: str) -> Stamp | None:
        return self._stamps.get(path)

    def is_input(self, path: str) -> bool:
        """Whether the file is, or lately was, followed only because checkers may read it."""
        is_followed = path in self._input_paths or path in self._gone_inputs or path.startswith("../")
        return is_followed and path not in self._stamps and path not in self._to_pin

    def unlisted_inputs(self) -> Collection[str]:
        """The inputs inside the root. Those in installed packages are left out until one of them has changed."""
        inside = (path for path in self._input_paths if not path.startswith("../") and path not in self._stamps)
        return [path for path in inside if self._has_changed_package or "node_modules/" not in path]

    def lacks_packages(self, folders: Iterable[Path]) -> bool:
        """Whether a scan has yet to be given one of these folders of installed packages."""
        return self._inputs.lacks(folders)

    def not_ignored(self, paths: Collection[str]) -> set[str]:
        """Those of these scanned files that are not covered only by a pin. This blocks, and must not overlap a scan."""
        pinned = self._pins.paths.intersection(paths)
        return set(paths).difference(pinned) | self._listing.among(pinned)

    def unlisted(self, paths: Iterable[str]) -> set[str]:
        """Those of these files that git does not list, or would not if they were there. This blocks."""
        others = (path for path in paths if path not in self._stamps or self.secrets.is_ignored(path))
        return {path for path in others if os.path.lexists(self.root / path) or self._listing.would_ignore(path)}

    def pin(self, paths: Iterable[str]) -> None:
        """Cover these files from the next scan on, even if they are ignored. This must not overlap a scan."""
        self._to_pin.update(paths)

    def text(self, path: str) -> str | None:
        """The file's source text, or None. It is the last scan's copy, or for a file that git holds, read from disk.

        If the disk has changed since the last scan, the next one reports the file whatever it then holds.
        """
        if isinstance(held := self._texts.get(path), str):
            return held
        if path not in self._stamps and self._is_renamed_by_case(path):
            return None
        text = text_or_none(self.root / path)
        if path in self._stamps and stamp_of(self.root / path) != self._stamps.get(path):
            self._read_ahead.add(path)
        return text

    def read_disk(
        self,
        edited: Collection[str] = (),
        pin: Collection[str] = (),
        *,
        packages: Iterable[Path] = (),
        thorough: bool = False,
    ) -> PendingScan:
        """From now on, cover *edited* and *pin* even if they are ignored. The first have just been edited.

        A *thorough* scan looks at each known file, whatever the watch says. If this raises, the next scan finds
        the same changes again. *packages* are the folders of installed packages that servers use.
        """
        pin = self._to_pin.union(pin)
        newly_pinned = {p for p in (*edited, *pin) if p not in self._pins.paths and not self._listing.is_excluded(p)}
        self._pins.add(newly_pinned)
        self.secrets.note_edited(edited)
        hinted = newly_pinned.union(self._pins.paths.intersection(edited), self._stamps if thorough else ())
        try:
            scan, touched = self._compare(hinted, newly_pinned, edited, self._read_ahead.copy())
            return self._with_inputs(scan, None if thorough else touched, packages)
        except BaseException:
            self._stats.close()  # The watch's events are used up, so the next scan must look at every file.
            self._pins.remove(newly_pinned)
            raise

    def accept(self, scan: PendingScan) -> ScanResult:
        stamps = self._stamps
        if any((stamp is None) == (path in stamps) for path, stamp in scan.stamps.items()):
            stamps = stamps.copy()
        for path, stamp in scan.stamps.items():
            if stamp:
                stamps[path] = stamp
            else:
                del stamps[path]
        self._stamps, self._signatures = stamps, scan.signatures
        self._to_pin.clear()
        self._accept_inputs(scan.result)
        self._read_ahead.difference_update(scan.read_ahead)
        # Inputs stay out of the snapshot, which is stored with every conversation.
        changed = {
            path: change.after for path, change in scan.result.changes.items() if path not in scan.result.unlisted
        }
        # An ignored file that an agent has edited is in the snapshot, also when a resumed conversation brings it back.
        edited = {path: scan.relisted.get(path) for path in scan.ignored if not self.secrets.is_withheld(path)}
        changed |= {path: text for path, text in edited.items() if text is not None}
        self._texts.record(changed, scan.unkept, scan.relisted, self._git_position())
        self._texts.withhold(filter(self.secrets.is_withheld, {*changed, *scan.ignored}))
        self.secrets.note_scan(text for path, text in changed.items() if text and not self.secrets.is_ignored(path))
        return scan.result

    def changes_since(self, earlier: Snapshot) -> ScanResult:
        """All that happened between an earlier snapshot and the last scan. This blocks, and must not overlap a scan."""
        missed = self._texts.since(earlier, self._stamps, self._reflog)
        self.secrets.learn([p for p, change in missed.changes.items() if change.after and p not in self._stamps])
        if earlier.ignored is None:
            return missed

        def is_unlisted(path: str) -> bool:
            is_covered = path in missed.changes or earlier.get(path) is not None
            return not is_covered and (path not in self._stamps or self.secrets.is_ignored(path))

        return signatures.changes_between(self.root, earlier.ignored, self._signatures, is_unlisted).then(missed)

    def close(self) -> None:
        self._stats.close()
        self._inputs.close()

    def _learn_ignored(self, changed: Collection[str]) -> signatures.Signatures:
        self.secrets.learn(changed)
        own = (path for path in changed if self._wants_text(path) and not is_installed(path))
        return signatures.updated(self.root, self._signatures, own)

    def _public_text(self) -> PublicText:
        def own() -> list[str]:
            return sorted(filterfalse(self.secrets.is_ignored, self._stamps), key=lambda p: not self._wants_text(p))

        return PublicText(self.root, own, self._input_paths, self._inputs.package_folders)

    def _accept_inputs(self, result: ScanResult) -> None:
        self._input_paths = self._inputs.paths
        if len(self._gone_inputs) > _MOST_GONE:
            self._gone_inputs.clear()
        self._gone_inputs.difference_update(result.events)
        self._gone_inputs.update(result.unlisted - self._input_paths)
        self._has_changed_package |= any("node_modules/" in path for path in result.unlisted)

    def _with_inputs(self, scan: PendingScan, touched: Collection[str] | None, packages: Iterable[Path]) -> PendingScan:
        own, stamps, before = scan.result, scan.stamps, self._stamps
        changes = dict(own.changes)
        for path, change in own.changes.items():
            self._inputs.note_edit(path, change.after or "")
            # An ignored file that has just been named was followed as an input until now.
            if not change.known and (earlier := self._inputs.texts.get(path)) not in (None, change.after):
                changes[path] = Change(path, earlier, change.after)
        listed = Listed(
            lambda path: bool(stamps[path]) if path in stamps else path in before,
            self._file_counts,
            self._stats.is_watched,
        )
        relisted = touched if touched is None else [*touched, *scan.relisted]
        inputs = self._inputs.look(listed, relisted, own.folders, packages)
        if inputs.events:
            inputs = inputs.without_events({*own.events, *(path for path in inputs.events if listed.has_file(path))})
            # What git brought is no edit under the name of a link either.
            if brought := {str(self.root / one.change.path) for one in own.head_changes if not one.is_commit}:
                inputs = inputs.without({p for p in inputs.changes if os.path.realpath(self.root / p) in brought})
        found = self._inputs.paths - self._input_paths if self._inputs.paths is not self._input_paths else ()
        signed = self._learn_ignored({*scan.ignored, *filterfalse(listed.has_file, (*found, *inputs.unlisted))})
        return evolve(scan, result=inputs.then(evolve(own, changes=changes)), signatures=signed)

    def _compare(
        self, hinted: set[str], newly_pinned: set[str], edited: Collection[str], read_ahead: set[str]
    ) -> tuple[PendingScan, Collection[str] | None]:
        started, before = time.time_ns(), self._stamps
        taken = self._stats.take(before, self._pins.paths, hinted)
        stamps, listed, unlisted, touched, _ = taken
        # A save that deletes the file first can make it look missing for a moment.
        missing = (path for path, stamp in stamps.items() if stamp is None and path not in unlisted)
        stamps |= {path: now for path in missing if (now := stamp_of(self.root / path))}
        # These ignored files may have been there all along, so their earlier text is not known.
        revealed = {path for path in newly_pinned if stamps.get(path) and path not in before and path not in listed}
        # These files are covered, or no longer covered, although nobody has changed them.
        unchanged = revealed.difference(edited) | self._only_ignored_differently(stamps)
        joined = {path: stamp for path in unchanged if (stamp := stamps[path]) and self._wants_text(path)}
        relisted = dict.fromkeys(unchanged) | self._texts.budget.read(joined, before).texts
        restamped = stamps.keys() - relisted.keys()
        to_read = (set(filter(self._wants_text, restamped)) | self._racy | read_ahead) - relisted.keys()
        existing = {path: stamp for path in restamped | to_read if (stamp := stamps.get(path, before.get(path)))}
        comparison = self._comparison(to_read, existing, revealed)
        changes, unreadable = comparison.changes(to_read, in_any_case=read_ahead), comparison.reading.unreadable
        events = {
            path: FileEvent.between(path in before, path in existing)
            for path in (*(restamped - to_read), *changes, *unreadable)
        }
        head_changes = self._reflog.since_last_scan(changes) if self._reflog else []
        kept = comparison.reading.texts
        unkept = {path: existing.get(path) for path in (*changes, *unreadable) if path not in kept}
        changes = comparison.within_budget(changes, head_changes)
        self._racy = {path for path in kept if is_racy(existing[path], started)}
        self._pins.add(path for path, change in changes.items() if change.after is not None)
        self._pins.note_absent(p for p in (*newly_pinned, *stamps) if not stamps.get(p, before.get(p)))
        result = ScanResult(events, self._folder_events(stamps), changes, unreadable, head_changes)
        ignored = self._sort_out_ignored(taken, left=[path for path in unchanged if not stamps[path]])
        return PendingScan(result, stamps, relisted, read_ahead, unkept, ignored, self._signatures), touched

    def _sort_out_ignored(self, taken: StatChanges, left: Collection[str]) -> set[str]:
        """Tell the secrets which files are listed, and return those to learn. *left* are no longer scanned."""
        stamps, is_ignored = taken.stamps, self.secrets.is_ignored
        judged = {path for path, stamp in stamps.items() if stamp and path not in self._stamps}
        if taken.is_relisted:
            judged.update(path for path in self._pins.paths if stamps.get(path, self._stamps.get(path)))
        self.secrets.note_listed(filter(taken.listed.__contains__, judged))
        newly = (path for path in judged if path not in taken.listed and not is_ignored(path))
        return {*left, *newly, *filter(is_ignored, stamps)}

    def _comparison(self, paths: set[str], existing: Mapping[str, Stamp], revealed: set[str]) -> TextComparison:
        present = {path: existing[path] for path in paths if path in existing}
        return TextComparison(
            root=self.root,
            earlier=read_texts(self.root, {path: self._texts.get(path) for path in paths}),
            existed=revealed.union(filter(self._stamps.__contains__, paths)),
            reading=self._texts.budget.read_edits(paths, present, ChainMap(present, self._stamps)),
            is_git_at_work=bool(paths and self._reflog and self._reflog.is_stale),
        )

    def _folder_events(self, differing: Mapping[str, Stamp | None]) -> dict[str, FileEvent]:
        came_or_went = [path for path, stamp in differing.items() if (stamp is None) == (path in self._stamps)]
        gains = files_below(path for path in came_or_went if differing[path])
        gains.subtract(files_below(path for path in came_or_went if not differing[path]))
        events = {}
        for folder in sorted(gains):
            had = self._file_counts.pop(folder, 0)
            if has := had + gains[folder]:
                self._file_counts[folder] = has
            if bool(had) != bool(has):
                events[folder] = FileEvent.between(bool(had), bool(has))
        return events

    @cached_property
    def _file_counts(self) -> Counter[str]:
        return files_below(self._stamps)

    def _only_ignored_differently(self, differing: Mapping[str, Stamp | None]) -> set[str]:
        """Files that left or joined the listing because ignore rules changed, not because they did."""
        left = {path for path, stamp in differing.items() if stamp is None and stamp_of(self.root / path)}
        left = set(filterfalse(self._is_renamed_by_case, left))
        if not any(path.endswith(".gitignore") for path in differing):
            return left
        last_seen = max((stamp[CHANGED] for stamp in self._stamps.values()), default=0)
        known = set(self._stamps.values())  # Renaming a folder leaves the stamps of its files as they were.
        joined = {path: s for path, s in differing.items() if s and path not in self._stamps and s not in known}
        return left | {path for path, stamp in joined.items() if stamp[CHANGED] <= last_seen}

    def _is_renamed_by_case(self, path: str) -> bool:
        return in_disk_case(self.root, path) != path

    def _git_position(self) -> GitPosition:
        return self._reflog.position if self._reflog else NO_POSITION

    def _clean_blobs(self) -> dict[str, dict[str, str]]:
        try:
            return {prefix: repository.clean_blobs() for prefix, repository in self._listing.repositories()}
        except GitError:
            return {}

    def _take_first_texts(self, blob_ids: Mapping[str, Mapping[str, str]]) -> None:
        stamps, wants_text = self._stamps, self._wants_text
        blobs: dict[str, Blob] = {
            path: (prefix, blob, stamp[SIZE])
            for prefix, ids in blob_ids.items()
            for name, blob in ids.items()
            if (stamp := stamps.get(path := prefix + name)) and wants_text(path) and not is_misnamed(path)
        }
        others = {path: stamp for path, stamp in stamps.items() if path not in blobs and wants_text(path)}
        self._texts.begin(blobs, others, stamps, self._git_position())

    def _first_racy(self, started: int) -> set[str]:
        lately = started - COARSEST_TICK
        recent = (path for path, stamp in self._stamps.items() if stamp[CHANGED] > lately or stamp[MODIFIED] > lately)
        return {path for path in recent if self._texts.get(path) is not None and is_racy(self._stamps[path], started)}
