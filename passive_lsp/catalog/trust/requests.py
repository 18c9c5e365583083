"""What a project's own settings ask the user to approve. Invariant: an approval lapses when what it covers changes."""

import json
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from attrs import field, frozen

from passive_lsp.catalog.server import ServerConfig
from passive_lsp.core.render import escaped
from passive_lsp.files.content import Stamp, stamp_of

_SHOWN = ("env", "settings", "initialization_options", "workspace_folder")


@frozen
class ApprovalRequest:
    """A description for the user, and the digest that an approval stores."""

    description: str
    digest: str
    earlier_digest: Callable[[], str] = field(eq=False)
    """Computes the digest that version 1 of the record holds for the same request."""


def servers_request(
    root: Path, written: Mapping[str, Any], servers: Sequence[ServerConfig], earlier_digest: Callable[[], str]
) -> ApprovalRequest:
    """The request for the *servers* that follow from the settings which the project has *written*.

    The digest covers those settings, the plugin files that they load, and the project's files that a command names.
    It holds nothing of the built-in table, so an upgrade voids no approval.
    """
    plugin_files = sorted({Path(server.origin) for server in servers if server.plugin_root})
    text = json.dumps(written, sort_keys=True, default=str)
    digest = digest_of(text, [*plugin_files, *files_in_commands(root, servers)])
    return ApprovalRequest(describe(servers), digest, earlier_digest)


def use_request(names: Iterable[str]) -> ApprovalRequest:
    """The request for servers that the project's `use` turns on against the user's own."""
    description = escaped(f"{', '.join(names)}, which your own `use` leaves out")
    digest = digest_of(description)
    return ApprovalRequest(description, digest, lambda: digest)


def files_in_commands(root: Path, servers: Iterable[ServerConfig]) -> list[Path]:
    """Each word of a command, read as a file of the project."""
    return sorted(
        file
        for server in servers
        for word in server.command
        for file in {root / word, root / server.workspace_folder / word}
        if file.is_relative_to(root)
    )


def describe(servers: Iterable[ServerConfig]) -> str:
    lines = []
    for server in servers:
        lines += [f"{server.name}: {shlex.join(server.command)}", f"  for {', '.join(server.languages)}"]
        lines += [f"  {key} = {json.dumps(value, default=str)}" for key in _SHOWN if (value := getattr(server, key))]
    return "\n".join(map(escaped, lines))


def digest_of(text: str, files: Iterable[Path] = ()) -> str:
    """A digest of a text, and of the contents of those *files* that exist."""
    contents = [_file_digest(file, stamp) for file in files if (stamp := stamp_of(file, follow_links=True))]
    return sha256(ascii((text, contents)).encode()).hexdigest()


@lru_cache(maxsize=64)
def _file_digest(file: Path, stamp: Stamp) -> str:
    try:
        with file.open("rb") as stream:
            return file_digest(stream, "sha256").hexdigest()
    except OSError:
        return repr(stamp)
