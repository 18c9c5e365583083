"""Changes to JSON text that preserve its formatting. Every function but `parse` takes text that `parse` accepts.

Invariant: bytes outside the edit do not change, and `delete` undoes an `append` to a non-empty container.
"""

import json
import re
from collections import Counter
from typing import Any

from attrs import frozen

from passive_lsp.hosts.install.formats import Unusable

Keys = tuple[str | int, ...]

_DECODER = json.JSONDecoder()
_VALUE_START = re.compile(r"[^ \t\r\n,:]")


@frozen
class _Member:
    """One member of a JSON object or array: its key or index, and its offsets in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


def parse(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        cause = "a comment" if text.startswith(("//", "/*"), error.pos) else f"invalid JSON ({error.msg})"
        raise Unusable(
            f"it has {cause} at line {error.lineno}, column {error.colno}. Make it plain JSON, and try again."
        ) from error
    except (ValueError, RecursionError) as error:
        raise Unusable(f"it cannot be read as JSON ({error}).") from error


def source(text: str, keys: Keys) -> str:
    start, end = _span(text, keys)
    return text[start:end]


def replace(text: str, keys: Keys, new_source: str) -> str:
    start, end = _span(text, keys)
    return text[:start] + new_source + text[end:]


def append(text: str, keys: Keys, value: Any, *, key: str | None = None) -> str:
    """Add *value* to the array at *keys*, or under *key* to the object there, laid out like the file."""
    start, end = _span(text, keys)
    members = _members(text, start)
    newline = "\r\n" if "\r\n" in text else "\n"
    step = _indent_step(text)
    label = "" if key is None else f"{json.dumps(key)}: "

    def laid_out(margin: str) -> str:
        return f"\n{label}{json.dumps(value, indent=step)}".replace("\n", newline + margin)

    if members:
        last = members[-1]
        on_own_lines = "\n" in text[start : members[0].start]
        added = laid_out(_margin(text, last.start)) if on_own_lines else f" {label}{json.dumps(value)}"
        return f"{text[: last.end]},{added}{text[last.end :]}"
    if keys and "\n" not in text.strip():
        added = label + json.dumps(value)
    else:
        added = laid_out(_margin(text, start) + step) + newline + _margin(text, start)
    return text[: start + 1] + added + text[end - 1 :]


def delete(text: str, keys: Keys) -> str:
    start, end = _span(text, keys[:-1])
    members = _members(text, start)
    index = [member.key for member in members].index(keys[-1])
    if len(members) == 1:
        return text[: start + 1] + text[end - 1 :]
    if index == 0:
        return text[: members[0].start] + text[members[1].start :]
    return text[: members[index - 1].end] + text[members[index].end :]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise Unusable(f"it has the key {json.dumps(key)} twice in one object. Merge the two, and try again.")
    return dict(pairs)


def _span(text: str, keys: Keys) -> tuple[int, int]:
    start, end = _skip(text, 0), len(text.rstrip())
    for key in keys:
        start, end = next((member.value_start, member.end) for member in _members(text, start) if member.key == key)
    return start, end


def _members(text: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    start = _skip(text, opening + 1)
    while text[start] not in "]}":
        key, value_start = len(members), start
        if text[opening] == "{":
            key, key_end = _DECODER.raw_decode(text, start)
            value_start = _skip(text, key_end)
        _, end = _DECODER.raw_decode(text, value_start)
        members.append(_Member(key, start, value_start, end))
        start = _skip(text, end)
    return members


def _skip(text: str, position: int) -> int:
    found = _VALUE_START.search(text, position)
    return found.start() if found else len(text)


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line.removesuffix(line.lstrip(" \t"))


def _indent_step(text: str) -> str:
    found = re.search(r'\n([ \t]+)"', text)
    return found[1] if found else "  "
