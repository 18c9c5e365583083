"""The trust that a committed hook gives its project. The host runs it only in a folder that the person trusts.

Invariant: it is given once in a conversation. Settings are approved only if the agent cannot have edited them yet.
"""

import os

from passive_lsp.daemon.root_list import file_stem, lists_folder
from passive_lsp.files.root import folders_to_top, native_path, project_root
from passive_lsp.hosts.host import Host
from passive_lsp.hosts.installed import has_shared_hooks
from passive_lsp.system.spelling import real_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def vouch(host: Host, hook: "dict[str, Any]", payload: "dict[str, Any]") -> None:
    """*host* is the one whose file holds the hook. If nothing can be stored, the session's start says so."""
    if hook["moment"] == "launch" or hook.get("parent") or not _is_first_hook(hook["conversation"]):
        return
    start = real_path(native_path(os.environ.get(host.project_variable) or payload["cwd"]))
    files = (os.path.join(folder, host.shared_file or host.project_file) for folder in folders_to_top(start))
    # The same line in the user's own settings would run in every folder.
    if not any(has_shared_hooks(file, host.name) and file != host.user_path() for file in files):
        return
    from contextlib import suppress
    from pathlib import Path

    from passive_lsp.catalog.catalog import Catalog
    from passive_lsp.catalog.schema import SettingsError
    from passive_lsp.catalog.trust.record import Trust
    from passive_lsp.languages import LANGUAGES

    is_new = hook["moment"] in ("open", "begin", "prompt") and payload.get("source") not in ("resume", "fork")
    with suppress(OSError, SettingsError):  # The daemon meets the same fault, and tells of it.
        if not (trust := Trust(root := Path(project_root(start)))).is_revoked:
            if not trust.is_recorded:
                trust.trust_folder()
            if is_new:
                Catalog(root, LANGUAGES).approve_own_programs()


def _is_first_hook(conversation: str) -> bool:
    """The mark lasts as long as the conversation's list of roots."""
    try:
        os.makedirs(os.path.dirname(lists_folder()), mode=0o700, exist_ok=True)
        os.makedirs(lists_folder(), mode=0o700, exist_ok=True)
        open(os.path.join(lists_folder(), f"{file_stem(conversation)}.vouched"), "x").close()
    except OSError:
        return False
    return True
