"""Records each turn: what changed, what the servers said, and what became of each problem."""

import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from attrs import frozen

from passive_lsp.core.attachment import Attachment
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import Unchecked, describe
from passive_lsp.files.secrets import Secrets
from passive_lsp.journal import tally
from passive_lsp.journal.file import JournalFile
from passive_lsp.journal.redaction import redacted_turn
from passive_lsp.log import log

# What one turn's record may hold.
_MOST_ITEMS = 200
_MESSAGE_BYTES, _ALL_MESSAGES_BYTES = 32 * 1024, 128 * 1024


class _Note(NamedTuple):
    """Something that happened between two turns, numbered in order."""

    number: int
    server: str
    content: Any


@frozen
class Bookmark:
    """Where one conversation's last record ended: at which note, and with how many problems standing."""

    number: int
    standing: int = 0


@frozen(kw_only=True)
class ServerFacts:
    """What a record says about one server."""

    key: str
    version: str
    command: Sequence[str]
    proof: str
    capabilities: Mapping[str, Any] | None
    registered: Sequence[str]


@frozen(kw_only=True)
class TurnFacts:
    """What a conversation knows about a turn that has just ended."""

    conversation: str
    at_stop: bool
    seconds: float
    servers: Sequence[ServerFacts]
    changed: Mapping[str, str | None]
    fates: dict[Diagnostic, str]
    unchecked: Sequence[Unchecked]
    attachment: Attachment | None
    standing: int


class Journal:
    """Owns the bounded list of what has happened lately. Each turn's record takes what came since its bookmark."""

    def __init__(self, root: Path, secrets: Secrets, *, is_on: bool) -> None:
        self.is_on = is_on
        self._file, self._root, self._secrets = JournalFile(root), root, secrets
        self._last_note = 0
        self._counter = tally.TurnCounter(root)
        self._messages: deque[_Note] = deque(maxlen=_MOST_ITEMS)
        self._events: deque[_Note] = deque(maxlen=_MOST_ITEMS)
        self._muted: deque[_Note] = deque(maxlen=_MOST_ITEMS)

    def bookmark(self) -> Bookmark:
        return Bookmark(self._last_note)

    def record_message(self, server: str, direction: str, body: bytes) -> None:
        self._note(self._messages, server, (direction, len(body), body[:_MESSAGE_BYTES]))

    def record_event(self, server: str, outcome: str, paths: Sequence[str] = (), seconds: float = 0) -> None:
        event = {"outcome": outcome, "files": len(paths), "seconds": round(seconds, 4), "time": time.time()}
        self._note(self._events, server, event)

    def record_muted(self, server: str, diagnostics: Iterable[tuple[Diagnostic, str]]) -> None:
        for entry in islice(diagnostics, _MOST_ITEMS if self.is_on else 0):
            self._note(self._muted, server, entry)

    def record(self, bookmark: Bookmark, facts: TurnFacts) -> Bookmark:
        """Write one turn, and return the bookmark for the next. Every stored key is written out in this module."""
        changed, attachment, unchecked, standing = facts.changed, facts.attachment, facts.unchecked, facts.standing

        def since(notes: deque[_Note]) -> list[_Note]:
            return list(takewhile(lambda note: note.number > bookmark.number, reversed(notes)))[::-1]

        muted = dict(note.content for note in since(self._muted) if note.content[0].path in changed)
        problems, notes = list((facts.fates | muted).items()), since(self._messages)
        messages = _newest_that_fit(notes)
        turn = {
            "time": time.time(),
            "conversation": facts.conversation,
            "moment": "stop" if facts.at_stop else "turn",
            "seconds": round(facts.seconds, 4),
            "servers": list(map(_server, facts.servers)),
            "changed": {path: _digest(text) for path, text in islice(changed.items(), _MOST_ITEMS)},
            "events": [{"server": note.server, **note.content} for note in since(self._events)],
            "problems": [
                {"path": d.path, "line": d.line, "text": describe(d), "fate": fate}
                | ({"cell": d.cell} if d.cell else {})
                for d, fate in problems[:_MOST_ITEMS]
            ],
            "unchecked": [
                {"path": item.path, "reason": item.reason, "pending": item.pending} for item in unchecked[:_MOST_ITEMS]
            ],
            "text": attachment and attachment.text,
            "counts": {"before": bookmark.standing, "after": standing, "fixed": attachment.fixed if attachment else 0},
            "messages": messages,
            "cut": {
                "changed files": max(len(changed) - _MOST_ITEMS, 0),
                "problems": max(len(problems) - _MOST_ITEMS, 0),
                "messages": len(messages) < len(notes) or len(notes) == _MOST_ITEMS,
            },
        }
        self._counter.count(
            facts.conversation, attachment, unchecked, at_stop=facts.at_stop, standing=standing, seconds=facts.seconds
        )
        try:
            self._file.append(redacted_turn(turn, self._root, self._secrets))
        except OSError as error:
            log().warning("journal.not_written", cause=str(error))
        return Bookmark(self._last_note, standing)

    def add_waiting(self, conversation: str, seconds: float) -> None:
        """Count time that the agent waited outside of a turn, as for the daemon's start."""
        if self.is_on:
            tally.add(self._root, conversation, seconds=round(seconds, 4))

    def _note(self, notes: deque[_Note], server: str, content: object) -> None:
        if self.is_on:
            self._last_note += 1
            notes.append(_Note(self._last_note, server, content))


def _server(server: ServerFacts) -> dict[str, Any]:
    return {
        "name": server.key,
        "version": server.version,
        "command": server.command,
        "proof": server.proof,
        "capabilities": server.capabilities,
        "registered": sorted(set(server.registered)),
    }


def _newest_that_fit(notes: list[_Note]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    room = _ALL_MESSAGES_BYTES
    for note in reversed(notes):
        direction, size, body = note.content
        if (room := room - len(body)) < 0:
            break
        messages.append(
            {"server": note.server, "direction": direction, "bytes": size, "raw": body.decode(errors="replace")}
        )
    return messages[::-1]


def _digest(text: str | None) -> str | None:
    return None if text is None else sha256(text.encode()).hexdigest()
