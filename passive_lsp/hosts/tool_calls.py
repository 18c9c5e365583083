"""The tool calls in a hook's payload: those that read, those that edit named files, commands, and the unknown.

Every hook loads this module, so it keeps its imports to a minimum.
"""

import os

from passive_lsp.files.root import native_path
from passive_lsp.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PATH_ARGUMENTS = ("file_path", "filePath", "notebook_path", "path")
_PATCH_HEADERS = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")
_MAX_COMMAND_LENGTH = 32_000  # characters, for all commands of one hook


def activity(host: Host, payload: "dict[str, Any]") -> "dict[str, Any]":
    """Return the fields of the daemon's `Hook` that say what the payload's tool calls have done."""
    edited, read, calls, commands, background = [], [], [], [], []
    for call in calls_in(payload):
        tool, arguments = str(call.get("tool_name")), call.get("tool_input")
        arguments = arguments if isinstance(arguments, dict) else {}
        paths = _edited_paths(tool, arguments) if tool in host.edit_tools else []
        if paths and all(map(str.isprintable, paths)):
            edited += [] if _was_refused(call) else [absolute(payload["cwd"], path) for path in paths]
        elif tool in host.file_readers:
            read += [absolute(payload["cwd"], path) for path in _named_path(arguments) if path.isprintable()]
        elif tool not in host.reading_tools:
            calls.append(str(call.get("tool_use_id") or ""))
            if (job := host.background_id(call | {"tool_input": arguments})) is not None:
                background.append(job)
            if tool in host.shell_tools:
                commands.append(str(arguments.get("command") or ""))
    return {
        "edited": edited,
        "read": read,
        "calls": calls,
        "ran_commands": bool(calls),
        "commands": "\n".join(commands)[:_MAX_COMMAND_LENGTH],
        "background_started": background,
    }


def calls_in(payload: "dict[str, Any]") -> "list[dict[str, Any]]":
    calls = payload.get("tool_calls")
    return (
        [call if isinstance(call, dict) else {} for call in calls] if calls and isinstance(calls, list) else [payload]
    )


def _edited_paths(tool: str, arguments: "dict[str, Any]") -> list[str]:
    if tool == "apply_patch":
        lines = str(arguments.get("command") or arguments.get("patchText")).splitlines()
        return [line.partition(": ")[2].strip() for line in lines if line.startswith(_PATCH_HEADERS)]
    return _named_path(arguments)


def _named_path(arguments: "dict[str, Any]") -> list[str]:
    return [path for path in map(arguments.get, PATH_ARGUMENTS) if path and isinstance(path, str)][:1]


def absolute(folder: str, path: str) -> str:
    return os.path.join(
        folder, os.path.expanduser(path) if path.startswith(("~/", f"~{os.sep}")) else native_path(path)
    )


def _was_refused(call: "dict[str, Any]") -> bool:
    """An edit often fails because somebody else has just changed the file, and must not claim that change."""
    if call.get("status") == "error" or ("error" in call and call.get("tool_name") != "apply_patch"):
        return True  # A patch is left out, since it can fail after it has changed some files.
    return isinstance(response := call.get("tool_response"), str) and response.startswith("<tool_use_error>")
