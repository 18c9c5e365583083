"""Remembers what a preview showed, so that a later call, in any process, applies that or nothing."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from passive_lsp.core.render import escaped, some
from passive_lsp.system.state_dir import state_folder, write_private
from passive_lsp.tools.answer import ToolError
from passive_lsp.tools.plan import Plan, digest, read_file

FORMAT_VERSION = 1
_KEPT_SECONDS = 24 * 3600
_AGAIN = "Nothing was applied. Preview it again."


class Preview:
    def __init__(self, root: Path, *question: str) -> None:
        self._root = root
        self._file = state_folder(root) / "previews" / sha256(ascii(question).encode()).hexdigest()[:32]
        self._files: dict[str, str | None] = {}
        self._plans: list[str] | None = None
        with suppress(OSError, ValueError, LookupError, TypeError):
            record = json.loads(self._file.read_bytes())
            if record["version"] == FORMAT_VERSION and not _is_expired(self._file):
                self._files, self._plans = record["files"], record["plans"]

    def remember(self, plans: Sequence[Plan]) -> None:
        files = {path: digest(plan.before[path]) for plan in plans for path in plan.changed}
        record = {"version": FORMAT_VERSION, "files": files, "plans": [plan.fingerprint for plan in plans]}
        with suppress(OSError):  # where this cannot be written, nor can the record that applying needs
            write_private(self._file, json.dumps(record).encode())
            for file in filter(_is_expired, self._file.parent.iterdir()):
                file.unlink()

    def refuse_if_files_changed(self) -> None:
        if changed := [path for path, was in self._files.items() if digest(read_file(self._root / path)) != was]:
            raise ToolError(f"{some(list(map(escaped, changed)))} changed since the preview. {_AGAIN}")

    def refuse_if_not_shown(self, plan: Plan) -> None:
        if self._plans is not None and plan.fingerprint not in self._plans:
            raise ToolError(f"The change is no longer the one that the preview showed. {_AGAIN}")

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)


def _is_expired(file: Path) -> bool:
    return file.stat().st_mtime < time.time() - _KEPT_SECONDS
