"""JSON with comments and trailing commas, as in `tsconfig.json`."""

import json
import re
from typing import Any

# A string is matched so that nothing inside it is. One that is never closed runs to the end, as does a comment.
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])", re.DOTALL)


def loads(text: str) -> Any:
    """Raises ValueError with the place in *text*, or RecursionError if the text nests too deeply."""
    return json.loads(_TRAILING_COMMA.sub(_blanked, without_comments(text)).removeprefix("\ufeff"), strict=False)


def without_comments(text: str) -> str:
    return _COMMENT.sub(_blanked, text)


def _blanked(found: re.Match[str]) -> str:
    return found[1] or re.sub(r"[^\n]", " ", found[0])
