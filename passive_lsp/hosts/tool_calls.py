"""Sorts the tool calls in a hook's payload into those that read, those that edit named files, and the rest.

Every hook loads this module, so it keeps its imports to a minimum.
"""

import os

from passive_lsp.files.root import native_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_EDIT_TOOLS = {"Edit", "MultiEdit", "NotebookEdit", "Write", "replace", "write_file", "edit", "write", "notebook_edit"}
PATH_ARGUMENTS = ("file_path", "filePath", "notebook_path", "path")
_FILE_READERS = ("Read", "read_file", "read")
# These change no file of the project. A tool that is not known may change any.
_READ_TOOLS = {
    *("Read", "Glob", "Grep", "LSP", "WebFetch", "WebSearch", "ToolSearch", "AskUserQuestion", "TodoWrite"),
    *("TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "EnterPlanMode", "ExitPlanMode"),
    *("read_file", "read_many_files", "list_directory", "glob", "grep_search", "web_fetch", "write_todos"),
    *("grep", "read", "list", "webfetch", "todowrite", "update_plan", "view_image"),
    *("find", "ls", "tool_search", "todo_write", "list_agents", "list_bash", "fetch_copilot_cli_documentation"),
}
_BACKGROUND_ARGUMENTS = ("run_in_background", "is_background")
_PATCH_HEADERS = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")
_SHELL_ID = "shellId: "
_MAX_COMMAND_LENGTH = 32_000  # characters, for all commands of one hook


def activity(payload: "dict[str, Any]") -> "dict[str, Any]":
    """Return the fields of the daemon's `Hook` that say what the payload's tool calls have done."""
    edited, read, commands, background, ran_commands = [], [], [], [], False
    for call in calls_in(payload):
        tool, arguments = str(call.get("tool_name")), call.get("tool_input")
        arguments = arguments if isinstance(arguments, dict) else {}
        paths = _edited_paths(tool, arguments)
        if paths and all(map(str.isprintable, paths)):
            edited += [] if _was_refused(call) else [absolute(payload["cwd"], path) for path in paths]
        elif tool in _FILE_READERS:
            read += [absolute(payload["cwd"], path) for path in _named_path(arguments) if path.isprintable()]
        elif tool not in _READ_TOOLS:
            ran_commands = True
            commands.append(str(arguments.get("command") or ""))
            if shell := _running_shell(call):
                background.append(shell)
            elif any(map(arguments.get, _BACKGROUND_ARGUMENTS)) or _went_to_background(call):
                background.append(str(call.get("tool_use_id") or ""))
    text = "\n".join(commands)[:_MAX_COMMAND_LENGTH]
    return {
        "edited": edited,
        "read": read,
        "ran_commands": ran_commands,
        "commands": text,
        "background_started": background,
    }


def prompt_activity(payload: "dict[str, Any]") -> "dict[str, Any]":
    """The same for a prompt. Two hosts report the end of background work as a prompt that no person wrote."""
    rest, ended = str(payload.get("prompt") or "").strip(), []
    if rest.startswith("<system_notification>") and rest.endswith("</system_notification>"):  # Copilot CLI
        ended = [_shell_id(line) for line in rest.splitlines() if _SHELL_ID in line and " has " in line]
        return {"is_background_report": True, "background_ended": ended}
    while rest.startswith("<task-notification>"):
        notification, _, rest = rest.partition("</task-notification>")
        rest = rest.lstrip()
        if "<status>" in notification:
            ended.append(notification.partition("<tool-use-id>")[2].partition("</")[0])
    is_report = "<task-notification>" in str(payload.get("prompt")) and not rest
    return {"is_background_report": is_report, "background_ended": ended}


def calls_in(payload: "dict[str, Any]") -> "list[dict[str, Any]]":
    calls = payload.get("tool_calls")
    return (
        [call if isinstance(call, dict) else {} for call in calls] if calls and isinstance(calls, list) else [payload]
    )


def _edited_paths(tool: str, arguments: "dict[str, Any]") -> list[str]:
    if tool == "apply_patch":
        lines = str(arguments.get("command") or arguments.get("patchText")).splitlines()
        return [line.partition(": ")[2].strip() for line in lines if line.startswith(_PATCH_HEADERS)]
    return _named_path(arguments) if tool in _EDIT_TOOLS else []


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


def _went_to_background(call: "dict[str, Any]") -> bool:
    """Claude Code moves a command there when it times out or the person asks."""
    response = call.get("tool_response")
    first_line = response[:200].partition("\n")[0] if isinstance(response, str) else ""
    return first_line.startswith("Command ") and "background" in first_line


def _running_shell(call: "dict[str, Any]") -> str:
    """Copilot CLI ends a result with the id of a command that was sent to the background, or outlasted its wait."""
    result = call.get("tool_result")
    last_line = str(result.get("text_result_for_llm")).rstrip().rpartition("\n")[2] if isinstance(result, dict) else ""
    return _shell_id(last_line) if last_line.startswith("<command ") and _SHELL_ID in last_line else ""


def _shell_id(line: str) -> str:
    return line.rpartition(_SHELL_ID)[2].partition(" ")[0].rstrip(")>")
