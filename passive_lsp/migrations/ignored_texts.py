"""The texts and values of ignored files in what releases before 0.3 have stored, which are cleared out."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from attrs import evolve

from passive_lsp.core.authors.change_log import ChangeLog, Step
from passive_lsp.core.edits import Change
from passive_lsp.core.registry import Registry
from passive_lsp.daemon import logs
from passive_lsp.daemon.store import CHANGE_LOG, BlobWriter, ConversationStore
from passive_lsp.engine import FORMAT_VERSION, DamagedRecord, Engine, decode_change_log, encode_change_log
from passive_lsp.engine.state_factory import StateFactory
from passive_lsp.engine.stored.format import Reader, StoredConversation, Writer, decode, encode
from passive_lsp.files.content import stamp_of, text_or_none
from passive_lsp.files.snapshot import Signature, signature_of
from passive_lsp.log import log, logging_internal_errors
from passive_lsp.migrations.journal import redact_earlier_turns

_CHANGED_SINCE: Signature = (0, 0, 0)  # No file has this signature.
_PARTS_IN_MEMORY = 256


class _SharedParts:
    """A reader that reads a part once, however many records name it."""

    def __init__(self, store: ConversationStore) -> None:
        self._text, self._part = cache(store.text), lru_cache(_PARTS_IN_MEMORY)(store.part)

    def text(self, name: str | None) -> str | None:
        return self._text(name)

    def part(self, name: str) -> Any:
        return self._part(name)


def clear_earlier_records(engine: Engine, store: ConversationStore) -> None:
    """Call this before the engine is used, and `tidy` afterwards. It blocks.

    The conversations come last, so that a daemon which is cut off leaves the next one a reason to begin again.
    A damaged record is left for its conversation to find.
    """
    with logging_internal_errors("clearing earlier records"):
        try:
            _clear(engine, store)
        except OSError as error:
            log().warning("records.not_cleared", cause=str(error))


def _clear(engine: Engine, store: ConversationStore) -> None:
    root, secrets, parts = engine.catalog.root, engine.context.scanner.secrets, _SharedParts(store)
    earlier, names, change_log = _EarlierRecords(engine, parts), [], ChangeLog()
    for name, record in store.older_than(FORMAT_VERSION):
        with suppress(DamagedRecord):
            earlier.survey(name, record)
            names.append(name)
    with suppress(DamagedRecord):
        if isinstance(record := store.load(CHANGE_LOG), dict) and (names or record.get("version") == 1):
            change_log.restore(decode_change_log(record, parts))
    if not (names or change_log.steps):
        return
    earlier.survey_steps(change_log.steps)
    earlier.learn()
    redact_earlier_turns(root, secrets, again=True)
    logs.redact(root, secrets.redact)
    writer = BlobWriter(secrets)
    if change_log.steps:
        store.replace(CHANGE_LOG, json.dumps(encode_change_log(change_log, writer)).encode(), writer)
    for name in names:
        with suppress(DamagedRecord):
            writer = BlobWriter(secrets, writer)
            store.replace(name, json.dumps(earlier.rewrite(name, store.load(name), writer)).encode(), writer)


class _EarlierRecords:
    """Owns the texts that the records hold of files which are not listed now. It blocks, and must not overlap a scan.

    `survey` every record first, then call `learn`, and then `rewrite` each.
    """

    def __init__(self, engine: Engine, reader: Reader) -> None:
        self._context, self._scanner, self._reader = engine.context, engine.context.scanner, reader
        self._texts: defaultdict[str, set[str]] = defaultdict(set)
        self._messages: set[str] = set()
        self._edited: set[str] = set()

    def survey_steps(self, steps: Iterable[Step]) -> None:
        for step in steps:
            self._note(_texts_of(step.change))
            if step.is_named:
                self._edited.add(step.change.path)

    def survey(self, name: str, record: Any) -> None:
        """Raises `DamagedRecord`."""
        stored = self._decode(name, record)
        state, snapshot = stored.state, stored.snapshot
        reports = (*(state.baseline.reports.items() if state.baseline else ()), *state.tracker.tracked.standing.items())
        changes = (*state.edits, *(step.change for step in state.attribution.views))
        self._note((*snapshot.base.items(), *snapshot.since.items()))
        self._note((key.path, report.text) for key, report in reports)
        self._note((step.change.path, view.earlier) for step, view in state.attribution.views.items())
        self._note(pair for change in changes for pair in _texts_of(change))
        old = (d for report in (state.baseline.reports.values() if state.baseline else ()) for d in report.diagnostics)
        new = (problem.diagnostic for problem in (*state.tracker.tracked, *state.tracker.tracked.gone))
        self._messages.update(d.message for d in (*old, *new))
        # An ignored file came into a snapshot only as configuration, or when an edit tool named it.
        in_snapshot = (path for path in state.edits.changes if snapshot.get(path) is not None)
        self._edited.update(path for path in in_snapshot if not self._context.router.is_marker(path))

    def learn(self) -> None:
        """The values in the stored texts may be quoted elsewhere, though the files have others by now."""
        secrets = self._scanner.secrets
        secrets.mark_edited(self._edited)
        for path in self._scanner.unlisted(self._texts):
            for text in self._texts[path]:
                secrets.learn_text(path, text)
        for message in self._messages:
            secrets.learn_quoted(message)

    def rewrite(self, name: str, record: Any, out: Writer) -> dict[str, Any]:
        stored = self._decode(name, record)
        snapshot = stored.snapshot
        withheld = [
            path
            for path in filter(out.secrets.is_withheld, self._texts)
            if path in snapshot.base or path in snapshot.since
        ]
        signatures = {path: self._signature(path, snapshot.get(path)) for path in withheld}
        return encode(stored.state, snapshot.without_texts(signatures), stored.environments, out)

    def _note(self, texts: Iterable[tuple[str, object]]) -> None:
        for path, text in texts:
            if isinstance(text, str) and path not in self._scanner.paths:
                self._texts[path].add(text)

    def _signature(self, path: str, held: object) -> Signature:
        stamp = stamp_of(file := self._scanner.root / path)
        return signature_of(stamp) if stamp and text_or_none(file) == held else _CHANGED_SINCE

    def _decode(self, name: str, record: Any) -> StoredConversation:
        settings = evolve(self._context.settings, baseline=bool(record.get("baseline")))
        factory = StateFactory(settings=settings, registry=Registry(), servers={}, roles={})
        return decode(record, name, factory, self._reader, self._scanner.snapshot)


def _texts_of(change: Change) -> Iterator[tuple[str, str | None]]:
    return ((change.path, text) for text in (change.before, change.after))
