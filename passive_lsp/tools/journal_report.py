"""Presents the journal, either as an explanation or as an evidence pack that others can verify."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from hashlib import file_digest, sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from passive_lsp.core.render import MESSAGE_LIMIT, count, escaped, one_line, some
from passive_lsp.files.content import stamp_of
from passive_lsp.files.listing import Listing
from passive_lsp.files.places import Places
from passive_lsp.journal.file import FORMAT_VERSION, JournalFile
from passive_lsp.tools.answer import Answer, validate_limit
from passive_lsp.tools.arguments import POSITION, path_in_root

DEFAULT_TURNS = 10
_MAX_PROBLEMS_PER_OUTCOME = 5

TurnRecord = dict[str, Any]


def read_journal(root: Path, places: Places, about: str, last: int, *, export: bool) -> Answer:
    validate_limit(last)
    parts = POSITION.fullmatch(about)
    path, line = (path_in_root(root, parts["path"]), int(parts["line"])) if parts else (path_in_root(root, about), 0)
    cell = int(parts["cell"] or 0) if parts else 0
    all_turns, unreadable = JournalFile(root).read()
    turns = [turn for turn in all_turns if _concerns(turn, path)][-last:]
    if export:
        pack = _evidence_pack(root, places, turns)
        return Answer(json.dumps(pack, indent=1), pack)
    lines = [entry for turn in turns for entry in _explain_turn(turn, path, cell, line)]
    if not all_turns:
        lines = ["The journal is empty: no turn has been taken here, or the `journal` setting is off."]
    elif not turns:
        lines = [f"None of the {count(len(all_turns), 'recorded turn')} saw {escaped(path)} change or have a problem."]
    lines += (
        [f"{count(unreadable, 'record')} could not be read: damaged, or from a later release."] if unreadable else []
    )
    brief = [{key: value for key, value in turn.items() if key != "messages"} for turn in turns]
    return Answer("\n".join(lines), {"turns": brief})


def _is_within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")


def _concerns(turn: TurnRecord, path: str) -> bool:
    named = [*turn["changed"], *(entry["path"] for entry in (*turn["problems"], *turn["unchecked"]))]
    return any(_is_within(name, path) for name in named) or (path == "." and bool(turn["text"]))


def _explain_turn(turn: TurnRecord, path: str, cell: int, line: int) -> Iterator[str]:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(turn["time"]))
    counts = turn["counts"]
    yield (
        f"{when} {turn['moment']} of {escaped(turn['conversation'])}, {turn['seconds']:.2f} s: "
        f"{len(turn['text'] or '')} characters; new problems went from {counts['before']} to {counts['after']}"
    )
    changed = [f"{escaped(name)} ({(digest or 'gone')[:8]})" for name, digest in turn["changed"].items()]
    if changed:
        yield f"  changed: {some(changed)}"
    for server in turn["servers"]:
        proofs = [event for event in turn["events"] if event["server"] == server["name"]]
        if outcomes := list(dict.fromkeys(event["outcome"] for event in proofs)):
            seconds = sum(event["seconds"] for event in proofs)
            server_label = f"{server['name']} {server['version']}, proof by {server['proof']}"
            entry = f"{server_label}, {seconds:.3f} s: {'; '.join(outcomes)}"
            yield f"  {one_line(entry, MESSAGE_LIMIT)}"
    by_outcome = defaultdict(list)
    for problem in turn["problems"]:
        if _is_within(problem["path"], path) and line in (0, problem["line"]) and cell in (0, problem.get("cell")):
            by_outcome[problem["fate"]].append(problem["text"])
    for outcome, texts in by_outcome.items():
        limit = _MAX_PROBLEMS_PER_OUTCOME if path == "." else len(texts)
        yield f"  {outcome}:"
        yield from (f"    {one_line(text, 2 * MESSAGE_LIMIT)}" for text in texts[:limit])
        yield from [f"    and {len(texts) - limit} more"] if len(texts) > limit else []
    if line and not by_outcome:
        yield f"  no problem is recorded on line {line}"
    for item in turn["unchecked"]:
        if _is_within(item["path"], path):
            yield f"  not checked: {escaped(item['path'])} ({one_line(item['reason'], MESSAGE_LIMIT)})"
    if cut := {name: number for name, number in turn["cut"].items() if number and name != "messages"}:
        yield "  not recorded: " + ", ".join(f"{number} more {name}" for name, number in cut.items())


def _evidence_pack(root: Path, places: Places, turns: list[TurnRecord]) -> dict[str, Any]:
    pack = {
        "version": FORMAT_VERSION,
        "made_by": f"passive-lsp {version('passive-lsp')}",
        "time": time.time(),
        "workspace": _workspace_digest(root, places),
        "turns": turns,
    }
    return pack | {"sha256": sha256(json.dumps(pack, sort_keys=True, separators=(",", ":")).encode()).hexdigest()}


def _workspace_digest(root: Path, places: Places) -> dict[str, Any]:
    """Count and hash the files that are not ignored. The hash is that of the output of `sha256sum`, sorted by path."""
    lines = []
    for path in sorted(set(Listing(root, places).files())):
        with suppress(OSError):
            if stamp_of(root / path):
                with (root / path).open("rb") as file:
                    lines.append(f"{file_digest(file, 'sha256').hexdigest()}  {path}\n")
    return {"files": len(lines), "sha256": sha256("".join(lines).encode(errors="surrogateescape")).hexdigest()}
