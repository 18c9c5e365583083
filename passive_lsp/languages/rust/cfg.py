"""Finds the parts of a Rust file that a `cfg` attribute turns off."""

import platform
import re
import sys
from collections.abc import Collection, Iterator

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|\br(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL)
_ATTRIBUTE = re.compile(r"#(!?)\[\s*cfg\s*\(([^\]]*)\)\s*\]")
_TOKEN = re.compile(r'(\w+)\s*\(|(\w+)(?:\s*=\s*"([^"]*)")?|\)')
_SYSTEM = {"linux": "linux", "darwin": "macos", "win32": "windows"}.get(sys.platform)
_FAMILY = "windows" if sys.platform == "win32" else "unix"
_ARCHITECTURES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}
_VALUES = {
    "target_os": _SYSTEM,
    "target_family": _FAMILY,
    "target_arch": _ARCHITECTURES.get(platform.machine().lower()),
}
_FLAGS = {"unix": _FAMILY == "unix", "windows": _FAMILY == "windows", "debug_assertions": True}


def parts_turned_off(text: str, features: Collection[str] | None) -> dict[str, str]:
    """Map the text of each such part to its condition. A condition that cannot be decided counts as met."""
    text = text.replace("\r\n", "\n")
    code = _NOT_CODE.sub(lambda found: " " * len(found[0]), text)
    parts = {}
    for attribute in _ATTRIBUTE.finditer(code):
        condition = " ".join(text[attribute.start(2) : attribute.end(2)].split())
        if _values(_TOKEN.finditer(condition), features) == [False]:
            part = text[attribute.end() : _end_of_part(code, attribute.end(), is_inner=bool(attribute[1]))]
            if not re.fullmatch(r"\s*(pub\S*\s+)?mod\s+\w+\s*;", part):  # That module's own file is named instead.
                parts[part] = condition
    return parts


def _end_of_part(code: str, start: int, *, is_inner: bool) -> int:
    """An inner attribute covers the rest of its block, and an outer one the next item."""
    depth = 0
    for mark in re.compile(r"[][(){};]").finditer(code, start):
        depth += (mark[0] in "[({") - (mark[0] in "])}")
        if depth < 0 or (depth == 0 and mark[0] in "};" and not is_inner):
            return mark.end()
    return len(code)


def _values(tokens: Iterator[re.Match[str]], features: Collection[str] | None) -> list[bool | None]:
    """Evaluate a list of conditions up to its closing bracket. None stands for unknown."""
    values: list[bool | None] = []
    for token in tokens:
        operator, name, value = token.groups()
        if operator:
            inner, decisive = _values(tokens, features), operator != "all"
            result = decisive if decisive in inner else None if None in inner else not decisive
            values.append(not result if operator == "not" and result is not None else result)
        elif name == "feature":
            values.append(None if features is None else value in features)
        elif name:
            values.append(_VALUES[name] == value if _VALUES.get(name) else _FLAGS.get(name))
        else:
            break
    return values
