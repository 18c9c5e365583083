"""The counts behind `passive-lsp log --summary`: a short line for each turn, in a file for each day.

The journal cannot give them, since a busy project fills it within a day.
"""

import json
import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cachetools import LRUCache

from passive_lsp.core.attachment import Attachment
from passive_lsp.core.render import Unchecked
from passive_lsp.journal.file import DAY, KEPT_DAYS, remove_expired_everywhere
from passive_lsp.system.state_dir import make_private, state_folder
from passive_lsp.system.transport import open_to_append

FORMAT_VERSION = 1
COUNTS = ("turns", "told", "fixed", "stops", "stops_held", "late", "not_run", "seconds", "characters")
_MOST_CONVERSATIONS = 200


class TurnCounter:
    """Owns the problems and the missing checks that were counted for each conversation."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._counted: LRUCache[str, tuple[set[Any], set[Any]]] = LRUCache(_MOST_CONVERSATIONS)

    def count(
        self,
        conversation: str,
        told: Attachment | None,
        unchecked: Sequence[Unchecked],
        *,
        at_stop: bool,
        standing: int,
        seconds: float,
    ) -> None:
        """A stop repeats what stands. So a problem, or a missing check, counts only the first time that it comes up."""
        listed = {(d.path, d.code, d.message, d.line) for d in told.diagnostics} if told else set()
        missing = {(item.reason, item.pending) for item in unchecked}
        earlier_listed, earlier_missing = self._counted.get(conversation, (set(), set()))
        repeated = {key[:3] for key in earlier_listed} if at_stop else set()
        self._counted[conversation] = (earlier_listed | listed if standing else set(), missing)
        add(
            self._root,
            conversation,
            turns=int(not at_stop),
            stops=int(at_stop),
            stops_held=int(at_stop and told is not None),
            told=sum(key[:3] not in repeated for key in listed - earlier_listed),
            fixed=told.fixed if told else 0,
            late=sum(is_pending for _, is_pending in missing - earlier_missing),
            not_run=sum(not is_pending for _, is_pending in missing - earlier_missing),
            seconds=round(seconds, 4),
            characters=len(told.text) if told else 0,
        )


def add(root: Path, conversation: str, **counts: float) -> None:
    """A single write keeps processes from mixing lines. The counts are no reason to fail a turn."""
    now = time.time()
    file = state_folder(root) / f"tally-{int(now // DAY)}.jsonl"
    line = {"version": FORMAT_VERSION, "time": now, "conversation": conversation}
    with suppress(OSError):
        if not file.exists():
            make_private(file.parent)
            remove_expired_everywhere("tally-*.jsonl")
        with os.fdopen(open_to_append(file), "wb", buffering=0) as stream:
            stream.write(b"\n" + json.dumps(line | {name: n for name, n in counts.items() if n}).encode())


def summary(root: Path) -> dict[str, Any]:
    """A subagent whose name extends its parent's counts as a part of that conversation."""
    totals: dict[str, Counter[str]] = {}
    last = (0.0, "")
    for file in state_folder(root).glob("tally-*.jsonl"):
        for text in file.read_bytes().splitlines():
            with suppress(ValueError, TypeError, KeyError, AttributeError):
                line = json.loads(text)
                if line["version"] == FORMAT_VERSION and line["time"] > time.time() - KEPT_DAYS * DAY:
                    name, counts = line["conversation"].partition("/")[0], {n: line.get(n, 0) + 0 for n in COUNTS}
                    totals.setdefault(name, Counter()).update(counts)
                    last = max(last, (line["time"], name))
    at, name = last
    return {
        "last_conversation": {"name": name, "time": at, **_rounded(totals[name])} if totals else None,
        f"last_{KEPT_DAYS}_days": {"conversations": len(totals), **_rounded(sum(totals.values(), Counter()))},
    }


def _rounded(counts: Counter[str]) -> dict[str, float]:
    return {name: round(counts[name], 2) for name in COUNTS}
