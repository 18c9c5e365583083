"""Finds what changed since the last scan, whoever changed it.

Invariant: a stamp only says which files to read; a file has changed when its text has.
"""

import os
import time
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import filterfalse
from pathlib import Path

from attrs import evolve, field, frozen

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
from passive_lsp.files.inputs import Inputs
from passive_lsp.files.listing import Listing
from passive_lsp.files.packages import PackageFolders
from passive_lsp.files.places import Places
from passive_lsp.files.previous_text import PreviousTexts
from passive_lsp.files.public_text import PublicText
from passive_lsp.files.scan_result import FileEvent, ScanResult
from passive_lsp.files.secrets import Secrets
from passive_lsp.files.snapshot import Blob, Signature, Snapshot, read_texts, signature_of
from passive_lsp.files.stat_tracker import MANY_FILES, StatChanges, StatTracker
from passive_lsp.files.table import FileTable, Stamps
from passive_lsp.files.text_budget import TextReaders
from passive_lsp.files.text_changes import MAX_INPUT_CHANGES, TextComparison, compare_inputs
from passive_lsp.system.spelling import as_on_disk

_MOST_GONE = 10_000  # files


@frozen
class PendingScan:
    """What `Scanner.read_disk` found. It shows in `paths`, `text` and `snapshot` only once it is accepted."""

    result: ScanResult
    stamps: Stamps
    relisted: Mapping[str, str | None]
    """The texts of files that entered or left the scan without changing."""
    read_ahead: Collection[str]
    unkept: Mapping[str, Stamp | None]
    """The changed files whose text is not kept, with None for those that are gone."""
    ignored: Collection[str]
    """The ignored files among the scanned ones that have changed, or were not known to be ignored."""
    signatures: Mapping[str, Signature]
    input_stamps: Stamps = field(factory=dict)
    input_texts: Mapping[str, str | None] = field(factory=dict)


class Scanner:
    """Owns the table of followed files, and their texts at the last scan.

    Scans must not overlap. `read_disk` may run on a worker thread while another thread uses `paths`, `text` and
    `snapshot`, since only `accept` changes those.
    """

    def __init__(
        self,
        root: Path,
        places: Places,
        wants_text: Callable[[str], bool],
        exclude: Sequence[str] = (),
        *,
        watch: bool = True,
        readers: TextReaders | None = None,
        wants_listed_text: Callable[[str], bool] | None = None,
    ) -> None:
        """*wants_listed_text* may accept more files than *wants_text*, but only of those that are not ignored."""
        self.root, self.places = root, places
        self._is_checked, self._is_read = wants_text, wants_listed_text or wants_text
        self._listing = Listing(root, places, exclude)
        self._table = FileTable()
        self._stats = StatTracker(root, self._listing, self._table, watch=watch)
        self.packages = PackageFolders(root, places)
        # A server was given text of these files that no scan had seen, so the next scan reports them as changed.
        self._read_ahead: set[str] = set()
        self._reflog = ReflogTracker(self._listing, self._wants_text) if self._listing.repository else None
        started = time.time_ns()
        # A file that changes while both run has a racy stamp, so the next scan reads it again.
        with ThreadPoolExecutor(1) as meanwhile:
            blob_ids = meanwhile.submit(self._clean_blobs)
            taken = self._stats.take()
        self._table.update(taken.stamps, {})
        self._texts = PreviousTexts(root, places, readers, self._wants_text)
        self._take_first_texts(blob_ids.result())
        # These files were written so lately that another write could leave their stamps as they are.
        self._racy = self._first_racy(started)
        self._inputs = Inputs(root, self._listing, self._table, self.packages, wants_text)
        self._gone_inputs: set[str] = set()
        self._has_changed_package = False
        self._to_pin: set[str] = set()
        self.secrets = Secrets(self._inputs, self._public_text)
        self._signatures: Mapping[str, Signature] = {}
        first = ScanResult(folders=dict.fromkeys(["", *self._table.folders], FileEvent.CREATED))
        scan = self._with_inputs(PendingScan(first, {}, {}, (), {}, (), {}), taken, fully=True)
        self._table.update({}, scan.input_stamps)
        self._accept_inputs(scan)

    @property
    def paths(self) -> Collection[str]:
        """This is a new object after a file is added or removed, so callers can cache by its identity."""
        return self._table.sources

    @property
    def snapshot(self) -> Snapshot:
        return evolve(self._texts.snapshot, ignored=self._signatures, packages=self.packages.accepted)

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
        return not self.is_watching and len(self._table.sources) >= MANY_FILES

    def stamp(self, path: str) -> Stamp | None:
        return self._table.sources.get(path)

    def is_input(self, path: str) -> bool:
        """Whether the file is, or lately was, followed only because checkers may read it."""
        if path in self._table.sources or path in self._to_pin:
            return False
        return path in self._table.inputs or path in self._gone_inputs or self.places.is_installed(path)

    def unlisted_inputs(self) -> Collection[str]:
        """The inputs inside the root. Those in installed packages are left out until one of them has changed."""
        inside = (path for path in self._table.inputs if not path.startswith("../") and path not in self._table.sources)
        return [path for path in inside if self._has_changed_package or not self.places.is_in_packages(path)]

    def not_ignored(self, paths: Collection[str]) -> set[str]:
        """Those of these scanned files that are not covered only by a pin. This blocks, and must not overlap a scan."""
        pinned = self._table.pins.intersection(paths)
        return set(paths).difference(pinned) | self._listing.among(pinned)

    def unlisted(self, paths: Iterable[str]) -> set[str]:
        """Those of these files that git does not list, or would not if they were there. This blocks."""
        others = (path for path in paths if path not in self._table.sources or self.secrets.is_ignored(path))
        return {path for path in others if os.path.lexists(self.root / path) or self._listing.would_ignore(path)}

    def pin(self, paths: Iterable[str]) -> None:
        """Cover these files from the next scan on, even if they are ignored. This must not overlap a scan."""
        self._to_pin.update(paths)

    def text(self, path: str) -> str | None:
        """The file's source text, or None. It is the last scan's copy, or for a file that git holds, read from disk.

        If the disk has changed since the last scan, the next one reports the file whatever it then holds.
        """
        if isinstance(held := self._source_text(path), str):
            return held
        if path not in self._table.sources and self._is_respelt(path):
            return None
        text = text_or_none(self.root / path)
        if path in self._table.sources and stamp_of(self.root / path) != self._table.sources.get(path):
            self._read_ahead.add(path)
        return text

    def read_disk(
        self, edited: Collection[str] = (), pin: Collection[str] = (), *, thorough: bool = False
    ) -> PendingScan:
        """From now on, cover *edited* and *pin* even if they are ignored. The first have just been edited.

        A *thorough* scan looks at each known file, whatever the watcher says. If this raises, the next scan finds
        the same changes again.
        """
        pin = self._to_pin.union(pin)
        newly_pinned = {p for p in (*edited, *pin) if p not in self._table.pins and not self._listing.is_excluded(p)}
        self._table.pin(newly_pinned)
        self.secrets.mark_edited(edited)
        hinted = newly_pinned.union(self._table.pins.intersection(edited), self._table.sources if thorough else ())
        try:
            started, taken = time.time_ns(), self._stats.take(hinted)
            scan = self._compare(taken, started, newly_pinned, edited, self._read_ahead.copy())
            return self._with_inputs(scan, taken, fully=thorough)
        except BaseException:
            self._stats.close()  # The watcher's events are used up, so the next scan must look at every file.
            self._table.pins.difference_update(newly_pinned)
            raise

    def accept(self, scan: PendingScan) -> ScanResult:
        self._table.update(scan.stamps, scan.input_stamps)
        self._to_pin.clear()
        self._read_ahead.difference_update(scan.read_ahead)
        changed = {
            path: change.after for path, change in scan.result.changes.items() if path not in scan.result.unlisted
        }
        # An ignored file that an agent has edited is in the snapshot, also when a resumed conversation brings it back.
        edited = {path: scan.relisted.get(path) for path in scan.ignored if not self.secrets.is_withheld(path)}
        changed |= {path: text for path, text in edited.items() if text is not None}
        self._texts.record(changed, scan.unkept, scan.relisted, self._git_position())
        self._accept_inputs(scan)
        self._texts.withhold(filter(self.secrets.is_withheld, {*changed, *scan.ignored}))
        self.secrets.reveal_values_in(
            text for path, text in changed.items() if text and not self.secrets.is_ignored(path)
        )
        return scan.result

    def changes_since(self, earlier: Snapshot) -> ScanResult:
        """All that happened between an earlier snapshot and the last scan. This blocks, and must not overlap a scan."""
        missed = self._texts.since(earlier, self._table.sources, self._reflog)
        self.secrets.learn(
            [p for p, change in missed.changes.items() if change.after and p not in self._table.sources], {}
        )
        if earlier.packages is None:  # That a release did not keep the lock files does not make them new.
            missed = missed.without(
                {p for p, c in missed.changes.items() if c.before is None and not self._is_checked(p)}
            )
        missed = ScanResult.of_installs(self.packages.installs_since(earlier.packages or {})).then(missed)
        if (then := earlier.ignored) is None:
            return self._naming_only_checked(missed)

        def is_unlisted(path: str) -> bool:
            is_covered = path in missed.changes or earlier.get(path) is not None
            return not is_covered and (path not in self._table.sources or self.secrets.is_ignored(path))

        # No text of an ignored file is stored, so each of its changes has an unknown past.
        now = self._signatures_with(then.keys() - self._signatures.keys())
        differing = filter(is_unlisted, {path for path, _ in then.items() ^ now.items()})
        paths = sorted(differing, key=lambda path: (path.count("/"), path))[:MAX_INPUT_CHANGES]
        ignored = ScanResult(
            events={path: FileEvent.between(path in then, path in now) for path in paths},
            changes={path: Change(path, "", "" if path in now else None, known=False) for path in paths},
            unlisted=frozenset(paths),
        )
        return self._naming_only_checked(ignored.then(missed))

    def close(self) -> None:
        self._stats.close()

    def _wants_text(self, path: str) -> bool:
        """The earlier text of a lock file tells an upgrade from an install of what was declared already."""
        return self._is_read(path) or self.places.is_declaration(path)

    def _naming_only_checked(self, scan: ScanResult) -> ScanResult:
        """Nobody need hear that a file which no checker reads is unreadable."""
        return evolve(scan, unreadable={p: cause for p, cause in scan.unreadable.items() if self._is_checked(p)})

    def _source_text(self, path: str) -> str | Blob | None:
        return None if path in self._table.inputs and path not in self._table.sources else self._texts.get(path)

    def _signatures_with(self, changed: Iterable[str]) -> Mapping[str, Signature]:
        """The same object is returned if nothing differs, since it is stored again only if it is a new one."""
        stamps = ((path, stamp_of(f"{self.root}/{path}", follow_links=True)) for path in changed)
        now = {path: signature_of(stamp) if stamp else None for path, stamp in stamps}
        if all(self._signatures.get(path) == signature for path, signature in now.items()):
            return self._signatures
        return {path: signature for path, signature in {**self._signatures, **now}.items() if signature}

    def _public_text(self) -> PublicText:
        def own() -> list[str]:
            return sorted(
                filterfalse(self.secrets.is_ignored, self._table.sources), key=lambda p: not self._wants_text(p)
            )

        return PublicText(self.root, self.places, own, self._table.inputs, self.packages)

    def _accept_inputs(self, scan: PendingScan) -> None:
        result, self._signatures = scan.result, scan.signatures
        self._texts.record_inputs(scan.input_texts, self._table.sources)
        self.packages.accept()
        if len(self._gone_inputs) > _MOST_GONE:
            self._gone_inputs.clear()
        self._gone_inputs.difference_update(result.events)
        self._gone_inputs.update(filterfalse(self._table.inputs.__contains__, result.unlisted))
        rewritten = filter(scan.input_stamps.__contains__, result.unlisted)
        self._has_changed_package |= any(map(self.places.is_in_packages, rewritten))

    def _with_inputs(self, scan: PendingScan, taken: StatChanges, *, fully: bool) -> PendingScan:
        own, stamps = scan.result, scan.stamps

        def is_source(path: str) -> bool:
            return bool(stamps[path]) if path in stamps else path in self._table.sources

        for folder in self.packages if own.changes else ():
            for change in own.changes.values():
                folder.follow_imports(change.path, change.after or "")
        found = self._inputs.look(taken, own.folders, fully=fully)
        if installs := self.packages.installs():
            scan = evolve(scan, result=ScanResult.of_installs(installs).then(own))
        if not (found.stamps or found.suspects or scan.ignored):
            return scan
        known, room = self._table.inputs, self._texts.budget.room_for_inputs
        inputs, texts = compare_inputs(self._inputs, found, known, self._texts.get, room)
        inputs = inputs.without_events({*own.events, *filter(is_source, inputs.events)})
        # What git brought is no edit under the name of a link either.
        if brought := {str(self.root / one.change.path) for one in own.head_changes if not one.is_commit}:
            inputs = inputs.without({p for p in inputs.changes if os.path.realpath(self.root / p) in brought})
        joined = (path for path, stamp in found.stamps.items() if stamp and path not in known)
        ignored = {*scan.ignored, *filterfalse(is_source, (*joined, *inputs.unlisted))}
        self.secrets.learn(ignored, texts)
        signatures = self._signatures_with(
            p for p in ignored if self._is_checked(p) and not self.places.is_installed(p)
        )
        return evolve(
            scan, result=inputs.then(scan.result), signatures=signatures, input_stamps=found.stamps, input_texts=texts
        )

    def _compare(
        self, taken: StatChanges, started: int, newly_pinned: set[str], edited: Collection[str], read_ahead: set[str]
    ) -> PendingScan:
        before, stamps = self._table.sources, taken.stamps
        # A save that deletes the file first can make it look missing for a moment.
        missing = [path for path, stamp in stamps.items() if stamp is None and path not in taken.unlisted]
        stamps |= {path: now for path in missing if (now := stamp_of(self.root / path))}
        # These ignored files may have been there all along, so their earlier text is known only if they were inputs.
        revealed = {p for p in newly_pinned if stamps.get(p) and p not in before and p not in taken.listed}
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
        unkept = {path: existing.get(path) for path in events if path not in kept}
        changes = comparison.within_budget(changes, head_changes)
        self._racy = {path for path in kept if is_racy(existing[path], started)}
        self._table.pin(path for path, change in changes.items() if change.after is not None)
        self._table.expire_pins(p for p in (*newly_pinned, *stamps) if not stamps.get(p, before.get(p)))
        result = ScanResult(events, self._table.folder_events(stamps), changes, unreadable, head_changes)
        ignored = self._sort_out_ignored(taken, left=[path for path in unchanged if not stamps[path]])
        result = self._naming_only_checked(result) if unreadable else result
        return PendingScan(result, stamps, relisted, read_ahead, unkept, ignored, self._signatures)

    def _sort_out_ignored(self, taken: StatChanges, left: Collection[str]) -> set[str]:
        """Tell the secrets which files are listed, and return those to learn. *left* are no longer scanned."""
        stamps, is_ignored = taken.stamps, self.secrets.is_ignored
        judged = {path for path, stamp in stamps.items() if stamp and path not in self._table.sources}
        if taken.is_relisted:
            judged.update(path for path in self._table.pins if stamps.get(path, self._table.sources.get(path)))
        self.secrets.mark_listed(filter(taken.listed.__contains__, judged))
        newly = (path for path in judged if path not in taken.listed and not is_ignored(path))
        return {*left, *newly, *filter(is_ignored, stamps)}

    def _comparison(self, paths: set[str], existing: Mapping[str, Stamp], revealed: set[str]) -> TextComparison:
        present = {path: existing[path] for path in paths if path in existing}
        reading = self._texts.budget.read_edits(paths, present, ChainMap(present, self._table.sources))
        held = {path: self._source_text(path) for path in paths}
        # An input that an edit tool names with the same text was changed before the last scan, at an unknown time.
        held |= {p: text for p in paths & revealed if (text := self._texts.get(p)) != reading.texts.get(p)}
        return TextComparison(
            root=self.root,
            earlier=read_texts(self.root, held),
            existed=revealed.union(filter(self._table.sources.__contains__, paths)),
            reading=reading,
            is_git_at_work=bool(paths and self._reflog and self._reflog.is_stale),
        )

    def _only_ignored_differently(self, differing: Mapping[str, Stamp | None]) -> set[str]:
        """Files that left or joined the listing because ignore rules changed, not because they did."""
        left = {path for path, stamp in differing.items() if stamp is None and stamp_of(self.root / path)}
        left = set(filterfalse(self._is_respelt, left))
        if not any(path.endswith(".gitignore") for path in differing):
            return left
        last_seen = max((stamp[CHANGED] for stamp in self._table.sources.values()), default=0)
        known = set(self._table.sources.values())  # Renaming a folder leaves the stamps of its files as they were.
        joined = {path: s for path, s in differing.items() if s and path not in self._table.sources and s not in known}
        return left | {path for path, stamp in joined.items() if stamp[CHANGED] <= last_seen}

    def _is_respelt(self, path: str) -> bool:
        return as_on_disk(self.root, path) != path

    def _git_position(self) -> GitPosition:
        return self._reflog.position if self._reflog else NO_POSITION

    def _clean_blobs(self) -> dict[str, dict[str, str]]:
        try:
            return {prefix: repository.clean_blobs() for prefix, repository in self._listing.repositories()}
        except GitError:
            return {}

    def _take_first_texts(self, blob_ids: Mapping[str, Mapping[str, str]]) -> None:
        stamps, wants_text = self._table.sources, self._wants_text
        blobs: dict[str, Blob] = {
            path: (prefix, blob, stamp[SIZE])
            for prefix, ids in blob_ids.items()
            for name, blob in ids.items()
            if (stamp := stamps.get(path := prefix + name)) and wants_text(path) and not is_misnamed(path)
        }
        self._texts.begin(blobs, stamps, self._git_position())

    def _first_racy(self, started: int) -> set[str]:
        lately = started - COARSEST_TICK
        recent = (
            path for path, stamp in self._table.sources.items() if stamp[CHANGED] > lately or stamp[MODIFIED] > lately
        )
        return {
            path for path in recent if self._texts.get(path) is not None and is_racy(self._table.sources[path], started)
        }
