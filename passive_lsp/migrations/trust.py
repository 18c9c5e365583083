"""The answers that releases before 0.3 stored: `trust.json`, and the receipts of `install`.

Those releases knew no trusted folders. An approval or an install in a project counts as trust in it.
"""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from attrs import asdict

from passive_lsp.catalog.schema import SettingsError
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.table import shipped_fields
from passive_lsp.catalog.trust.requests import describe, digest_of, files_in_commands
from passive_lsp.files.root import covers
from passive_lsp.system.state_dir import shipped, state_folder

Table = Mapping[str, ServerConfig]
_FILE = "trust.json"
# Where those releases installed a project's hooks. A new host does not belong here, as `install` now records trust.
_HOOK_FILES = (
    ".claude/settings.local.json", ".codex/hooks.json", ".gemini/settings.json", ".qwen/settings.json",
    ".opencode/plugins/passive-lsp.js", ".github/hooks/passive-lsp.json", ".pi/extensions/passive-lsp.js",
)  # fmt: skip


class EarlierAnswers:
    """What those releases stored for a workspace, and for the other folders of its project."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._files = [state_folder(folder) / _FILE for folder in folders]

    def is_trusted(self) -> bool:
        """`trust --revoke` left an empty list, which outweighs an install."""
        records = self._records()
        return any(records) if records else self._was_installed

    def approved(self) -> list[str]:
        return [digest for record in self._records() for digest in record]

    def _records(self) -> list[list[str]]:
        return [digests for file in self._files if (digests := _read(file)) is not None]

    @cached_property
    def _was_installed(self) -> bool:
        """A receipt is filed under a real path. A link to the hooks of another project proves nothing for this one."""
        files = ((folder, os.path.realpath(folder / name)) for folder in self._folders for name in _HOOK_FILES)
        own = (Path(file) for folder, file in files if covers(str(folder), file))
        return any(os.path.exists(state_folder(file) / "install.json") for file in own)  # noqa: PTH110 - Path's can raise


def discard(root: Path) -> None:
    (state_folder(root) / _FILE).unlink(missing_ok=True)


def servers_digest(root: Path, assemble: Callable[[Table], tuple[Table, Table]]) -> str:
    """The digest of the project's settings, laid over the table as it was then.

    *assemble* lays the settings over a table, with the project's own and without them.
    """
    try:
        with_project, without_project = assemble(_table())
    except SettingsError:  # The settings amend an entry that is newer than those releases.
        return ""
    own = {name: _own_fields(server, without_project.get(name)) for name, server in with_project.items()}
    requested, own_fields = [with_project[name] for name in own if own[name]], list(filter(None, own.values()))
    programs = digest_of(describe(requested), files_in_commands(root, requested))
    return digest_of(programs + json.dumps(own_fields, sort_keys=True, default=str))


@cache
def _table() -> Table:
    file = shipped("config/table-for-approvals.json")
    entries = json.loads(file.read_bytes()).items()
    return {name: ServerConfig(name=name, **shipped_fields(name, data, file)) for name, data in entries}


def _own_fields(server: ServerConfig, plain: ServerConfig | None) -> dict[str, Any]:
    usual = _flat(plain or ServerConfig(name="", command=(), languages={}))
    return {key: value for key, value in _flat(server).items() if value != usual.get(key, "")}


def _flat(server: ServerConfig) -> dict[str, Any]:
    """In those releases the languages' fields stood beside the others, and were empty by default."""
    return {key: value for key, value in asdict(server).items() if key != "language_fields"} | server.language_fields


def _read(file: Path) -> list[str] | None:
    try:
        record = json.loads(file.read_bytes())
        return list(record["approved"]) if record["version"] == 1 else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
