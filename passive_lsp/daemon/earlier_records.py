"""The migration that clears the texts and values of ignored files out of what earlier releases have stored."""

import json
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from passive_lsp.core.authors.change_log import ChangeLog
from passive_lsp.daemon import logs
from passive_lsp.daemon.store import CHANGE_LOG, BlobWriter, ConversationStore
from passive_lsp.engine import (
    FORMAT_VERSION,
    DamagedRecord,
    EarlierFormat,
    Engine,
    decode_change_log,
    encode_change_log,
)
from passive_lsp.journal.redaction import redact_earlier_turns
from passive_lsp.log import log, logging_internal_errors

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
    earlier, names, change_log = EarlierFormat(engine, parts), [], ChangeLog()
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
