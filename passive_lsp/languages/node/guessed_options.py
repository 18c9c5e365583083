"""The findings in a TypeScript file that has no configuration, and so is checked under guessed options."""

import re
from typing import Any

from passive_lsp.languages.node.plain_javascript import UNDECLARED, USUAL_GLOBALS

_WARNING = 2
_MISSING_MODULE = 2307
_FOLLOW_FROM_THE_GUESS = {
    *range(7000, 7100),  # implicit `any`
    *(2580, 2581, 2582, 2584, 2591, 2592, 2593, 2867, 2868),  # the types of Node, Bun, jQuery and test runners
    *(2550, 2583, 2585, 2802),  # `lib` and `target`
    *(1192, 1202, 1203, 1259, 1309, 1323, 1343, 1375, 1378, 1431, 1432, 1470, 1479, 2732, 2882, 5097),  # `module`
    *(2686, 2874, 2875, 6142, 17004),  # `jsx`
    *(1206, 1219, *range(1238, 1242), 1270, 1271),  # `experimentalDecorators`
}
# A missing export, or a wrong number of arguments. Codes below 2000 and those of JSX tags are for syntax.
_WRONG_UNDER_ANY_OPTIONS = {2305, 2459, 2554, 2555, 2724, 2657, 17002, 17008, 17014, 17015}
_QUOTED = re.compile(r"'([^']*)'")
_OWN_SOURCE = re.compile(r"\.\.?/(.*/)?[^./]*(\.[cm]?[jt]sx?)?")


def sorted_out(items: list[Any]) -> list[Any]:
    """Drop what the guess has caused, and make a warning of what it may have caused."""
    kept = []
    for item in items:
        code = item.get("code") if isinstance(item, dict) else None
        if not isinstance(code, int):
            kept.append(item)
            continue
        name = quoted[1] if (quoted := _QUOTED.search(str(item.get("message")))) else ""
        if not _follows_from_the_guess(code, name):
            kept.append(
                item if _is_certain(code, name) else item | {"severity": max(item.get("severity") or 1, _WARNING)}
            )
    return kept


def _follows_from_the_guess(code: int, name: str) -> bool:
    if code == _MISSING_MODULE:
        return name.startswith(("node:", "bun:")) or name == "bun"
    return code in _FOLLOW_FROM_THE_GUESS or (code in UNDECLARED and bool(USUAL_GLOBALS.fullmatch(name)))


def _is_certain(code: int, name: str) -> bool:
    if code == _MISSING_MODULE:
        return bool(_OWN_SOURCE.fullmatch(name))
    return code < 2000 or code in UNDECLARED or code in _WRONG_UNDER_ANY_OPTIONS
