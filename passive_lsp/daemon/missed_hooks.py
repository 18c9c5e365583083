"""What the hooks that got no answer had to say. Every hook loads this module, so it keeps its imports to a minimum.

A hook leaves its record before it asks the daemon, since it may be killed at any time. The next hook takes the record
along. Otherwise nobody would claim the edits of the tools that the missed hook reported.
"""

import os

from passive_lsp.daemon.root_list import append_line, file_stem, lists_folder, read_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_HOOKS = 8  # Each costs the daemon a scan.
_MOST_EDITED = 200  # files
_FACTS = ("host", "conversation", "moment", "began", "has_tool_calls", "may_overlap", "ends_turn")
_FLAGS = ("ran_commands", "may_write", "detaches", "is_background_report")
_LISTS = ("edited", "targets", "likely_targets", "background_started")


class MissedHooks:
    """The file of one conversation's hooks that one root's daemon has not answered."""

    def __init__(self, conversation: str, root: str) -> None:
        self._file = os.path.join(lists_folder(), f"{file_stem(conversation)}.{file_stem(root)}.missed")

    def read(self) -> "list[dict[str, Any]]":
        """The oldest comes first. The hooks of tools that followed each other become one."""
        hooks: list[dict[str, Any]] = []
        for hook in read_lines(self._file):
            if hooks and hooks[-1].get("moment") == hook.get("moment") == "tools":
                earlier = hooks.pop()
                hook |= {name: True for name in _FLAGS if earlier.get(name)}
                for name in _LISTS:
                    hook[name] = list(dict.fromkeys([*earlier.get(name, ()), *hook.get(name, ())]))[-_MOST_EDITED:]
            hooks.append(hook)
        return hooks[-_MOST_HOOKS:]

    def add(self, hook: "dict[str, Any]") -> None:
        has_only_read = hook["moment"] == "tools" and not (hook["edited"] or hook.get("ran_commands"))
        if not (has_only_read or hook["moment"] in ("open", "begin")):
            append_line(self._file, {name: hook[name] for name in (*_FACTS, *_FLAGS, *_LISTS) if name in hook})

    def clear(self) -> None:
        try:
            os.unlink(self._file)
        except OSError:
            return
