"""What the edit tools in a hook's payload replaced. Only a hook that brings in a new root loads this."""

from passive_lsp.hosts.tool_calls import PATCH_TOOLS, absolute, calls_in, named_path, patch_lines
from passive_lsp.system.spelling import real_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_TEXT_ARGUMENTS = (
    ("old_string", "new_string"),
    ("oldString", "newString"),
    ("old_str", "new_str"),
    ("oldText", "newText"),
    ("old_text", "new_text"),
)
_MOST_CHARACTERS = 50_000  # A request has at most 1 MB, and JSON takes up to 12 bytes for a character.
_UNCLEAR = ["", ""]  # This step cannot be undone.


def replacements(payload: "dict[str, Any]") -> dict[str, list[list[str]]]:
    """Map the real path of each edited file to its old and new texts, in order, unless it was written whole."""
    found: dict[str, list[list[str]]] = {}
    written, room = set(), _MOST_CHARACTERS
    for call in calls_in(payload):
        for path, step in _steps(call):
            path = real_path(absolute(payload["cwd"], path))
            if step is None:
                written.add(path)
            else:
                room -= sum(map(len, step))
                found.setdefault(path, []).append(step if room >= 0 else _UNCLEAR)
    return {path: steps for path, steps in found.items() if path not in written}


def _steps(call: "dict[str, Any]") -> "Iterator[tuple[str, list[str] | None]]":
    arguments = call.get("tool_input")
    if not isinstance(arguments, dict):
        return
    if call.get("tool_name") in PATCH_TOOLS:
        yield from _hunks(patch_lines(arguments))
        return
    for path in named_path(arguments):
        if "content" in arguments:
            yield path, None
        if "new_source" in arguments:  # A notebook's tool does not say what the cell held.
            yield path, _UNCLEAR
        edits = arguments.get("edits")
        for edit in edits if isinstance(edits, list) else [arguments]:
            for old, new in _TEXT_ARGUMENTS:
                if isinstance(edit, dict) and isinstance(edit.get(old), str) and isinstance(edit.get(new), str):
                    yield path, [edit[old], edit[new]] if edit[old] else None


def _hunks(patch: list[str]) -> "Iterator[tuple[str, list[str]]]":
    path, old, new = "", "", ""
    for line in (*patch, "***"):
        if line.startswith(("@@", "***")):
            if path and old != new:
                yield path, [old, new]
            old = new = ""
            if " File: " in line and line.startswith("***"):
                path = line.partition(": ")[2].strip() if line.startswith("*** Update") else ""
        else:
            old += "" if line.startswith("+") else f"{line[1:]}\n"
            new += "" if line.startswith("-") else f"{line[1:]}\n"
