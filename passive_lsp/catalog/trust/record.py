"""The user's answers for one project: whether its folder is trusted, and which of its requests are approved."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from attrs import evolve, field, frozen

from passive_lsp.catalog.trust.requests import ApprovalRequest
from passive_lsp.files.root import folders_to_top, main_worktree
from passive_lsp.migrations import trust as version_1
from passive_lsp.system.spelling import real_path
from passive_lsp.system.state_dir import state_folder, write_private

FORMAT_VERSION = 2
VARIABLE = "PASSIVE_LSP_TRUSTED"
_FILE = "trusted.json"


@frozen
class _Record:
    is_trusted: bool
    approved: dict[str, list[str]] = field(factory=dict)
    """The approved digests, by the workspace in which they were approved. Each holds in all of the repository."""


class Trust:
    """Owns one project's record in the state folder. A repository and its worktrees share one record.

    The record is read anew for each question, since `passive-lsp trust` writes it from another process.
    """

    def __init__(self, root: Path, listed: Sequence[Path] = ()) -> None:
        """*listed* is the user's `trusted` setting."""
        self._root, self._listed = root, listed
        folders = list(map(Path, folders_to_top(str(root))))
        is_repository = os.path.lexists(folders[-1] / ".git")
        self.folder = folders[-1] if is_repository else root
        """The top of the project's files: its repository, or else the workspace."""
        main = Path(main_worktree(str(self.folder)))
        self._owner = main
        # Outside a repository, a record covers the folders below its own.
        self._files = [state_folder(folder) / _FILE for folder in ([main] if is_repository else folders)]
        in_main = [main / folder.relative_to(self.folder) for folder in folders if main != self.folder]
        self._earlier = version_1.EarlierAnswers([*folders, *in_main])

    @property
    def is_trusted(self) -> bool:
        return self.listed_folder() is not None or self.is_recorded

    @property
    def is_recorded(self) -> bool:
        """Whether the user has run `trust` or `install` here, and has not revoked that."""
        record = self._read()
        return record.is_trusted if record else self._earlier.is_trusted()

    @property
    def is_revoked(self) -> bool:
        return (record := self._read()) is not None and not record.is_trusted

    def listed_folder(self) -> Path | None:
        """The folder in the `trusted` setting, or in the environment variable, that covers the project."""
        named = (Path(os.path.expanduser(name)) for name in os.environ.get(VARIABLE, "").split(os.pathsep))  # noqa: PTH111
        folders = (folder for folder in (*self._listed, *named) if folder.is_absolute())
        return next((folder for folder in folders if self._root.is_relative_to(real_path(folder))), None)

    def approves(self, request: ApprovalRequest) -> bool:
        record = self._read() or _Record(is_trusted=True)
        if any(request.digest in digests for digests in record.approved.values()):
            return True
        earlier = self._earlier.approved() if record.is_trusted else ()
        return bool(earlier) and request.earlier_digest() in earlier

    def trust_folder(self) -> None:
        """The approvals stay as they are."""
        self._write(evolve(self._read() or _Record(is_trusted=True), is_trusted=True))

    def approve(self, requests: Iterable[ApprovalRequest]) -> None:
        """Trust the folder, and let these requests take the place of all that were approved in this workspace."""
        approved = (self._read() or _Record(is_trusted=True)).approved
        self._write(_Record(True, approved | {str(self._root): [request.digest for request in requests]}))
        version_1.discard(self._root)

    def revoke(self) -> None:
        self._write(_Record(is_trusted=False))
        version_1.discard(self._root)

    def _read(self) -> _Record | None:
        """The nearest record. One that is damaged trusts nothing."""
        for file in self._files:
            try:
                data = json.loads(file.read_bytes())
                approved = {workspace: list(digests) for workspace, digests in data["approved"].items()}
                return _Record(data["trusted"] is True, approved) if data["version"] == FORMAT_VERSION else None
            except (FileNotFoundError, NotADirectoryError):
                continue
            except (OSError, ValueError, KeyError, TypeError, AttributeError):
                return _Record(is_trusted=False)
        return None

    def _write(self, record: _Record) -> None:
        data = {"version": FORMAT_VERSION, "root": str(self._owner), "trusted": record.is_trusted}
        write_private(self._files[0], json.dumps(data | {"approved": record.approved}, indent=2).encode())
