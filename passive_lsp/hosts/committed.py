"""The trust that a committed hook gives its project. The host runs it only in a folder that the person trusts.

Invariant: it is given once in a conversation. Settings are approved only if the agent cannot have edited them yet.
"""

import os

from passive_lsp.daemon.root_list import file_stem, lists_folder
from passive_lsp.files.root import folders_to_top, native_path, project_root
from passive_lsp.hosts.host import Host
from passive_lsp.hosts.installed import TOLD_SESSIONS, has_shared_hooks
from passive_lsp.system.spelling import real_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def vouch(owner: Host, host: Host, hook: "dict[str, Any]", payload: "dict[str, Any]") -> None:
    """*owner*'s file holds the hook, and *host* runs it. If nothing can be stored, the session's start says so."""
    if hook["moment"] == "launch" or hook.get("parent") or not _is_first_hook(hook["conversation"]):
        return
    start = real_path(native_path(os.environ.get(host.project_variable) or payload["cwd"]))
    files = (os.path.join(folder, owner.shared_file or owner.project_file) for folder in folders_to_top(start))
    # The same line in the user's own settings would run in every folder.
    if not any(has_shared_hooks(file, owner.name) and file != owner.user_path() for file in files):
        return
    from contextlib import suppress
    from pathlib import Path

    from passive_lsp.catalog.catalog import Catalog
    from passive_lsp.catalog.schema import SettingsError
    from passive_lsp.catalog.trust.record import Trust
    from passive_lsp.languages import LANGUAGES

    with suppress(OSError, SettingsError):  # The daemon meets the same fault, and tells of it.
        if not (trust := Trust(root := Path(project_root(start)))).is_revoked:
            if not trust.is_recorded:
                trust.trust_folder()
            if _precedes_every_edit(host, hook, payload):
                Catalog(root, LANGUAGES).approve_own_programs()


def _precedes_every_edit(host: Host, hook: "dict[str, Any]", payload: "dict[str, Any]") -> bool:
    """The first hook that reaches us may come late, as when the person installs the program during a session."""
    firsts = {"open": True, "begin": True, "prompt": host.may_begin_with_prompt, "before_tool": not host.awaits_start}
    is_resumed = payload.get("source") in ("resume", "fork", "reload")
    return firsts.get(hook["moment"], False) and not is_resumed and not _ran_without_us(str(payload["session_id"]))


def _ran_without_us(session: str) -> bool:
    from pathlib import Path
    from tempfile import gettempdir

    lists = (Path(folder).expanduser() / TOLD_SESSIONS for folder in ("~/.cache", gettempdir()))
    lines = (line for file in lists if file.is_file() for line in file.read_text(errors="replace").splitlines())
    return any(line == session or f'"{session}"' in line for line in lines)


def _is_first_hook(conversation: str) -> bool:
    """The mark lasts as long as the conversation's list of roots."""
    try:
        os.makedirs(os.path.dirname(lists_folder()), mode=0o700, exist_ok=True)
        os.makedirs(lists_folder(), mode=0o700, exist_ok=True)
        open(os.path.join(lists_folder(), f"{file_stem(conversation)}.vouched"), "x").close()
    except OSError:
        return False
    return True
