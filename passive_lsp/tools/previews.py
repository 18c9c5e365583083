"""Stores what a preview showed, so that a later call, in any process, applies exactly that change or none."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from passive_lsp.core.render import escaped, some
from passive_lsp.system.file_times import remove_expired
from passive_lsp.system.state_dir import state_folder, write_private
from passive_lsp.tools.answer import ToolError
from passive_lsp.tools.plan import Plan, digest, read_file

FORMAT_VERSION = 1
_KEPT_SECONDS = 24 * 3600
_PREVIEW_AGAIN = "Nothing was applied. Preview it again."


class Preview:
    """Owns the stored preview of one request: the hashes of the files it would change, and of the plans shown."""

    def __init__(self, root: Path, *request: str) -> None:
        self._root = root
        self._file = state_folder(root) / "previews" / sha256(ascii(request).encode()).hexdigest()[:32]
        self._files: dict[str, str | None] = {}
        self._plans: list[str] | None = None
        with suppress(OSError, ValueError, LookupError, TypeError):
            record = json.loads(self._file.read_bytes())
            if record["version"] == FORMAT_VERSION and self._file.stat().st_mtime >= time.time() - _KEPT_SECONDS:
                self._files, self._plans = record["files"], record["plans"]

    def remember(self, plans: Sequence[Plan]) -> None:
        files = {path: digest(plan.before[path]) for plan in plans for path in plan.changed}
        record = {"version": FORMAT_VERSION, "files": files, "plans": [plan.fingerprint for plan in plans]}
        # A failure is safe to ignore: the undo record goes in the same state folder, so applying would fail too.
        with suppress(OSError):
            write_private(self._file, json.dumps(record).encode())
        remove_expired(self._file.parent, _KEPT_SECONDS)

    def refuse_if_files_changed(self) -> None:
        if changed := [path for path, was in self._files.items() if digest(read_file(self._root / path)) != was]:
            raise ToolError(f"{some(list(map(escaped, changed)))} changed since the preview. {_PREVIEW_AGAIN}")

    def refuse_if_not_shown(self, plan: Plan) -> None:
        if self._plans is not None and plan.fingerprint not in self._plans:
            raise ToolError(f"The change is no longer the one that the preview showed. {_PREVIEW_AGAIN}")

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)
