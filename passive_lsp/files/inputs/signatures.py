"""Notices the ignored files that have changed while a conversation was stored, though it holds no text of them."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from passive_lsp.core.edits import Change
from passive_lsp.files.content import stamp_of
from passive_lsp.files.inputs.texts import MAX_CHANGES
from passive_lsp.files.scan_result import FileEvent, ScanResult
from passive_lsp.files.snapshot import Signature, signature_of

Signatures = Mapping[str, Signature]


def updated(root: Path, signatures: Signatures, changed: Iterable[str]) -> Signatures:
    """The same object is returned if nothing differs, since it is stored again only if it is a new one."""
    now = {path: _signature(root, path) for path in changed}
    if all(signatures.get(path) == signature for path, signature in now.items()):
        return signatures
    return {path: signature for path, signature in {**signatures, **now}.items() if signature}


def changes_between(root: Path, then: Signatures, now: Signatures, is_unlisted: Callable[[str], bool]) -> ScanResult:
    """Each is a change to an input, with an unknown past. Past the limit, those nearer the top are taken."""
    now = updated(root, now, then.keys() - now.keys())
    differing = filter(is_unlisted, {path for path, _ in then.items() ^ now.items()})
    paths = sorted(differing, key=lambda path: (path.count("/"), path))[:MAX_CHANGES]
    return ScanResult(
        events={path: FileEvent.between(path in then, path in now) for path in paths},
        changes={path: Change(path, "", "" if path in now else None, known=False) for path in paths},
        unlisted=frozenset(paths),
    )


def _signature(root: Path, path: str) -> Signature | None:
    stamp = stamp_of(f"{root}/{path}", follow_links=True)
    return signature_of(stamp) if stamp else None
