"""What the user has allowed a project to run. Invariant: an approval lapses when what it covers changes."""

import json
from collections.abc import Iterable
from functools import lru_cache
from hashlib import file_digest, sha256
from pathlib import Path

from attrs import field, frozen

from passive_lsp.files.content import Stamp, stamp_of
from passive_lsp.system.state_dir import state_folder, write_private

FORMAT_VERSION = 1


@frozen
class TrustRequest:
    """Something that a repository asks to run: a description for the user, and the digest that an approval stores."""

    description: str
    digest: str
    came_with: str = field(default="the repository", eq=False)

    @property
    def refusal(self) -> str:
        return f"{self.description} came with {self.came_with}, so it is not run"

    @classmethod
    def covering(cls, description: str, files: Iterable[Path]) -> "TrustRequest":
        contents = [_digest(file, stamp) for file in files if (stamp := stamp_of(file, follow_links=True))]
        return cls(description, sha256(ascii((description, contents)).encode()).hexdigest())


class Trust:
    """The user's approvals for one project, stored as digests in `trust.json` in the state folder."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._file = state_folder(root) / "trust.json"

    def approves(self, request: TrustRequest) -> bool:
        try:
            record = json.loads(self._file.read_bytes())
            return record["version"] == FORMAT_VERSION and request.digest in record["approved"]
        except (OSError, ValueError, KeyError, TypeError):
            return False

    def approve_only(self, requests: Iterable[TrustRequest]) -> None:
        approved = [request.digest for request in requests]
        record = {"version": FORMAT_VERSION, "root": str(self._root), "approved": approved}
        write_private(self._file, json.dumps(record, indent=2).encode())


@lru_cache(maxsize=64)
def _digest(file: Path, stamp: Stamp) -> str:
    try:
        with file.open("rb") as stream:
            return file_digest(stream, "sha256").hexdigest()
    except OSError:
        return repr(stamp)
