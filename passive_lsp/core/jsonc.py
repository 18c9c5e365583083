"""JSON with comments and trailing commas, as in `tsconfig.json`."""

import json
import re
from typing import Any

# A string is matched so that nothing inside it is. One that is never closed runs to the end, as does a comment.
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])", re.DOTALL)


def loads(text: str) -> Any:
    """Raises ValueError, or RecursionError if the text nests too deeply."""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda found: found[1] or " ", text)
    return json.loads(text.removeprefix("\ufeff"), strict=False)
