"""The tool calls in a hook's payload: those that read, those that edit named files, commands, and the unknown.

Every hook loads this module, so it keeps its imports to a minimum.
"""

import os

from passive_lsp.files.root import native_path
from passive_lsp.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PATH_ARGUMENTS = ("file_path", "filePath", "notebook_path", "path")
PATCH_TOOLS = ("apply_patch", "ApplyPatch")
_PATCH_HEADERS = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")
_FOLDER_ARGUMENTS = ("workdir", "dir_path", "directory", "working_directory")
_ID_LENGTH = 500  # characters


def activity(host: Host, payload: "dict[str, Any]") -> "dict[str, Any]":
    """Return the fields of the daemon's `Hook` that say what the payload's tool calls have done.

    One more, `words`, is for choosing the roots, and does not go to the daemon.
    """
    edited, read, others = [], [], []
    for call in calls_in(payload):
        tool, arguments = str(call.get("tool_name")), call.get("tool_input")
        arguments = arguments if isinstance(arguments, dict) else {}
        paths = _edited_paths(tool, arguments) if tool in host.edit_tools else []
        if paths and all(map(str.isprintable, paths)):
            edited += [] if _was_refused(call) else [absolute(payload["cwd"], path) for path in paths]
        elif tool in host.file_readers:
            read += [absolute(payload["cwd"], path) for path in named_path(arguments) if path.isprintable()]
        elif tool not in host.reading_tools:
            others.append(call | {"tool_input": arguments})
    fields = _effects(host, others, payload["cwd"]) if others else {}
    return fields | {"edited": edited, "read": read + fields.get("read", []), "ran_commands": bool(others)}


def call_id(call: "dict[str, Any]") -> str:
    """What the hooks before and after a call have in common. Not every host gives an id."""
    return str(call.get("tool_use_id") or (call.get("tool_name"), call.get("tool_input")))[:_ID_LENGTH]


def _effects(host: Host, calls: "list[dict[str, Any]]", cwd: str) -> "dict[str, Any]":
    from passive_lsp.hosts.effects import Effects

    effects, background = Effects(cwd), []
    for call in calls:
        tool, arguments = call.get("tool_name"), call["tool_input"]
        if (job := host.background_id(call)) is not None:
            background.append(job)
        folder = next((one for one in map(arguments.get, _FOLDER_ARGUMENTS) if one and isinstance(one, str)), "")
        if tool in host.shell_tools and isinstance(text := arguments.get("command"), str):
            is_powershell = str(tool).lower() == "powershell"
            effects.add_command(text, folder, is_background=job is not None, is_powershell=is_powershell)
        elif tool is None or (tool in (*host.shell_tools, *host.edit_tools) and job is None):
            effects.may_write = True  # The payload does not say what it did.
        else:
            effects.add_unknown_tool(str(tool), arguments, folder)
    return effects.fields() | {"calls": list(map(call_id, calls)), "background_started": background}


def calls_in(payload: "dict[str, Any]") -> "list[dict[str, Any]]":
    calls = payload.get("tool_calls")
    return (
        [call if isinstance(call, dict) else {} for call in calls] if calls and isinstance(calls, list) else [payload]
    )


def _edited_paths(tool: str, arguments: "dict[str, Any]") -> list[str]:
    if tool in PATCH_TOOLS:
        return [line.partition(": ")[2].strip() for line in patch_lines(arguments) if line.startswith(_PATCH_HEADERS)]
    return named_path(arguments)


def patch_lines(arguments: "dict[str, Any]") -> list[str]:
    """Each host has its own name for the argument that holds the patch."""
    return "\n".join(text for text in arguments.values() if isinstance(text, str)).splitlines()


def named_path(arguments: "dict[str, Any]") -> list[str]:
    return [path for path in map(arguments.get, _PATH_ARGUMENTS) if path and isinstance(path, str)][:1]


def absolute(folder: str, path: str) -> str:
    return os.path.join(
        folder, os.path.expanduser(path) if path.startswith(("~/", f"~{os.sep}")) else native_path(path)
    )


def _was_refused(call: "dict[str, Any]") -> bool:
    """An edit often fails because somebody else has just changed the file, and must not claim that change."""
    if call.get("status") == "error" or ("error" in call and call.get("tool_name") not in PATCH_TOOLS):
        return True  # A patch is left out, since it can fail after it has changed some files.
    return isinstance(response := call.get("tool_response"), str) and response.startswith("<tool_use_error>")
