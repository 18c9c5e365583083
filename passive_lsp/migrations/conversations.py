"""The records of conversations in versions 1 and 2, as the present format would hold them."""

from collections.abc import Collection
from typing import Any

from attrs import evolve

from passive_lsp.core.baseline import Baseline
from passive_lsp.core.notebook import is_notebook
from passive_lsp.files.snapshot import Snapshot

# These versions give a doubt as a kind or a weight.
_DOUBTS = {
    "DOUBTFUL": "UNSURE",
    "GENERATED": "UNSURE",
    "NO_ENVIRONMENT": "REPLACED",
    "NOT_INSTALLED": "GAP",
    "PROVISIONAL": "PROVISIONAL",
    "OVERRULED": "DROPPED",
}


def upgraded_record(record: Any) -> Any:
    """Version 1 has no attribution, but only the changes since the last turn."""
    if record.get("attribution") is not None:
        return record
    earlier = {row[0]: row[1] for row in (*record["recent"], *record["edits"])}
    steps = [[0, row[0], earlier[row[0]], "own", False, 0, row] for row in record["recent"]]
    return record | {"attribution": {"steps": steps, "seen": 0, "checked": 0}}


def upgraded_diagnostic(row: list[Any]) -> list[Any]:
    """The row always ends with a table of its rare fields."""
    *common, kind = row[:11]
    rare = dict(row[11]) if row[11:] else {}
    if kind in _DOUBTS:
        kind, rare["doubts"] = "PLAIN", [_DOUBTS[kind]]
    if rare.get("weight") in _DOUBTS:
        rare["doubts"] = [*rare.get("doubts", ()), _DOUBTS[rare.pop("weight")]]
    return [*common, kind, rare]


def with_notebooks(record: Any, seen: Snapshot, baseline: Baseline | None, now: Snapshot) -> Snapshot:
    """Version 1 followed no notebooks. They count as unchanged since then, and as left out of its sweeps."""
    if record["version"] > 1:
        return seen
    texts = {path: held for path, held in now.contents().items() if is_notebook(path)}
    unkept = {path: signature for path, signature in now.unkept.items() if is_notebook(path)}
    if baseline:
        _leave_out_of_sweeps(baseline, [*texts, *unkept])
    return evolve(seen, base={**texts, **seen.base}, unkept={**unkept, **seen.unkept})


def _leave_out_of_sweeps(baseline: Baseline, paths: Collection[str]) -> None:
    for server in list(baseline.swept):
        baseline.mark_swept(server, unseen=paths)
