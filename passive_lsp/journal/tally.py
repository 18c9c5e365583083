"""The counts behind `passive-lsp log --summary`: a short line for each turn, in a file for each day.

The journal cannot give them, since a busy project fills it within a day.
"""

import json
import os
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from passive_lsp.system.state_dir import make_private, state_folder
from passive_lsp.system.transport import open_to_append

FORMAT_VERSION = 1
KEPT_DAYS = 30
COUNTS = ("turns", "told", "fixed", "stops", "stops_held", "late", "not_run", "seconds", "characters")
_DAY = 86400


def add(root: Path, conversation: str, **counts: float) -> None:
    """A single write keeps processes from mixing lines. The counts are no reason to fail a turn."""
    now = time.time()
    file = state_folder(root) / f"tally-{int(now // _DAY)}.jsonl"
    line = {"version": FORMAT_VERSION, "time": now, "conversation": conversation}
    with suppress(OSError):
        if not file.exists():
            make_private(file.parent)
            _remove_expired(file.parents[1])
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
                if line["version"] == FORMAT_VERSION and line["time"] > time.time() - KEPT_DAYS * _DAY:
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


def _remove_expired(state: Path) -> None:
    """This covers every workspace, since a project that was deleted cannot remove its own."""
    for file in state.glob("*/tally-*.jsonl"):
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - KEPT_DAYS * _DAY:
                file.unlink()
