"""The edits of a replay: the difference between two releases, then scripted ones."""

import random
import re
from pathlib import PurePosixPath

from attrs import frozen


@frozen
class Edit:
    kind: str
    path: str
    text: str | None
    """None deletes the file."""


def after(files, edit):
    return {path: text for path, text in (files | {edit.path: edit.text}).items() if text is not None}


def difference(old, new):
    return [Edit("release", path, new.get(path)) for path in sorted(old | new) if old.get(path) != new.get(path)]


_C_FUNCTION = r"^[a-z][\w ]*[ *](\w+)\((?=[^)]+ )"
_FUNCTION = {
    ".go": r"^func (?:\([^)]*\) )?(?!Test|Example|Benchmark|init)(\w+)\(",
    ".rs": r"^ *(?:pub\S* )?(?:const |unsafe )*fn (\w+)\((?!&|self|mut self)",
    ".ts": r"^export function (\w+)(?:<[^(]*>)?\(",
    ".java": r"^ *(?:public |protected )(?:static |final )*[\w<>\[\]]+ (\w+)\((?!\))",
    ".c": _C_FUNCTION,
    ".h": _C_FUNCTION,
}
_PARAMETER = {".go": "extra int, ", ".rs": "extra: u8, ", ".ts": "extra: symbol, ", ".c": "int extra, "}
_PARAMETER[".h"] = _PARAMETER[".java"] = _PARAMETER[".c"]

# Each kind of break: what to look for in a file with this suffix, and what to put there.
_BREAKS = {
    "rename-function": lambda suffix: (_FUNCTION[suffix], lambda m: m[0].replace(m[1], m[1] + "Renamed")),
    "add-parameter": lambda suffix: (_FUNCTION[suffix], lambda m: m[0] + _PARAMETER[suffix]),
    "rename-type": lambda suffix: (
        r"^(?:export |pub\S* |typedef )?(?:type|struct|enum|interface|class) \w+",
        lambda m: m[0] + "Renamed",
    ),
    "misspell-member": lambda suffix: (r"^\s+(?:if|return|let) [^\n\"'/]*\w(?:\.|->)[A-Za-z]\w*", lambda m: m[0] + "x"),
    "syntax": lambda suffix: (r"^}\n(?=\n)", lambda m: ""),
}


def scripted(files, count, seed):
    """Rounds of a break and its repair, with comments added before some breaks and while others stand."""
    chance, edits = random.Random(seed), []
    files = {path: text for path, text in files.items() if PurePosixPath(path).suffix in _FUNCTION}
    kinds = list(_BREAKS)
    for number in range(count):
        if number % 2 == 0:
            edits.append(_add_comment(files, chance.choice(list(files)), chance))
            files = after(files, edits[-1])
        broken = _break(files, kinds[number % len(kinds)], chance)
        edits.append(broken)
        if number % 3 == 0 and broken.kind != "syntax":
            edits.append(_add_comment(files, chance.choice([path for path in files if path != broken.path]), chance))
            files = after(files, edits[-1])
        edits.append(Edit("repair", broken.path, files[broken.path]))
    return edits[:count]


def _break(files, kind, chance):
    places = []
    for path, text in files.items():
        pattern, replace = _BREAKS[kind](PurePosixPath(path).suffix)
        places += [(path, match, replace) for match in re.finditer(pattern, text, re.MULTILINE)]
    path, match, replace = chance.choice(places)
    return Edit(kind, path, files[path][: match.start()] + replace(match) + files[path][match.end() :])


def _add_comment(files, path, chance):
    text = files[path]
    at = chance.choice([match.end() for match in re.finditer(r"[;})]\n\n", text)] or [len(text)])
    return Edit("comment", path, f"{text[:at]}// A remark that moves\n// the lines below it.\n\n{text[at:]}")
