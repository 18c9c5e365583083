"""The engine's change log on disk, which is kept so that a claim on a change outlives the daemon."""

import asyncio
import json
import time

from passive_lsp.daemon.store import CHANGE_LOG, KEPT_DAYS, BlobWriter, ConversationStore
from passive_lsp.engine import DamagedRecord, Engine, decode_change_log, encode_change_log
from passive_lsp.log import log


class StoredChangeLog:
    """Owns the record of what was last stored. Like the store's own, its calls must not overlap."""

    def __init__(self, engine: Engine, store: ConversationStore) -> None:
        self._authors, self._store = engine.authors, store
        self._secrets = engine.context.scanner.secrets
        self._revision: int | None = None
        self._writer: BlobWriter | None = None

    async def load(self) -> None:
        """Call this before a conversation is opened. Without the log, each conversation has only its own word."""
        if self._revision is not None:
            return
        try:
            if (record := await asyncio.to_thread(self._store.load, CHANGE_LOG)) is not None:
                steps = await asyncio.to_thread(decode_change_log, record, self._store)
                self._secrets.mark_edited(step.change.path for step in steps if step.is_named)
                # Steps hold source text, so they expire as conversations do. A step's number is its time.
                oldest = time.time_ns() - KEPT_DAYS * 86400 * 10**9
                self._authors.log.restore(step for step in steps if step.number > oldest)
        except DamagedRecord as error:
            await asyncio.to_thread(self._store.set_aside, CHANGE_LOG)
            log().warning("change_log.damaged", cause=str(error))
        self._revision = 0

    async def save(self) -> None:
        """Call this before a conversation is saved, since its record names the log's steps. Raises `OSError`."""
        if (revision := self._authors.log.revision) != self._revision:
            writer, self._writer = BlobWriter(self._secrets, self._writer), None
            record = json.dumps(encode_change_log(self._authors.log, writer)).encode()
            await asyncio.to_thread(self._store.save, CHANGE_LOG, record, writer)
            self._revision, self._writer = revision, writer

    def forget_parts(self) -> None:
        """Damaged parts were removed, and may have to be written again."""
        self._writer = None
