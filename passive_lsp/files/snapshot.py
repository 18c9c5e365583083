"""The texts of a tree at one scan, in a form that can be stored and compared with a later one."""

from collections.abc import Mapping
from pathlib import Path

from attrs import define, field

from passive_lsp.core.edits import Change
from passive_lsp.files.content import text_or_none
from passive_lsp.files.previous_text import Blob, PreviousTexts


@define
class Snapshot:
    base: Mapping[str, str | Blob]
    """Never changed, so that it is stored once however often the rest is."""
    since: dict[str, str | None] = field(factory=dict)
    git_steps: int = 0

    def contents(self) -> dict[str, str | Blob]:
        return {path: held for path, held in {**self.base, **self.since}.items() if held is not None}


def changes_between(root: Path, then: Mapping[str, str | Blob], now: Mapping[str, str | Blob]) -> dict[str, Change]:
    paths = sorted({path for path, _ in then.items() ^ now.items()})
    before, after = (PreviousTexts(root, dict(held)).texts(paths) for held in (then, now))
    changes = {}
    for path in paths:
        text = after[path] if path in after else text_or_none(root / path)  # an ignored file is in no listing
        known = path in before or path not in then
        if text != before.get(path) or not known:
            changes[path] = Change(path, before.get(path) if known else "", text, known)
    return changes
