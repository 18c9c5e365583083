"""The undeclared names in JavaScript that the compiler is not asked to check.

A runtime or a page may supply such a name, so it is never an error. It is the reason to name the file as not checked.
"""

import re
from typing import Any

from passive_lsp.core.diagnostic import split_lines
from passive_lsp.core.render import some
from passive_lsp.lsp.convert import read_position

SUFFIXES = (".js", ".mjs", ".cjs", ".jsx")
# "Cannot find name" and its variants. The compiler has other codes for `process`, `describe`, `$` and the like.
UNDECLARED = {2304, 2552, 2662, 2663, 18004}
USUAL_GLOBALS = re.compile(
    "__dirname|__filename|global|process|require|module|exports|Buffer|Bun|Deno|console|fetch|performance|crypto|"
    "(set|clear)(Timeout|Interval|Immediate)|queueMicrotask|structuredClone|URL|URLSearchParams|Text(En|De)coder|"
    "Abort(Controller|Signal)|Request|Response|Headers|Blob|FormData|window|self|navigator|chrome|browser|"
    "[fx]?(describe|it)|x?test|expect|jest|vi|cy|Cypress|context|(before|after)(Each|All)?|React|arguments|define"
)
_DECLARING_COMMENT = re.compile(r"/\*\s*globals?\s(.*?)\*/", re.DOTALL)


def with_checks_on(text: str) -> str:
    """The text, one line further down. A shebang is allowed only on the first line, so it becomes a comment."""
    text = text.removeprefix("\ufeff")
    return "// @ts-check\n" + (f"//{text[2:]}" if text.startswith("#!") else text)


def undeclared_names(items: list[Any], text: str, encoding: str) -> set[str]:
    lines, names = split_lines(text), set()
    for item in items:
        if isinstance(item, dict) and item.get("code") in UNDECLARED and isinstance(item.get("range"), dict):
            line, column = read_position(item["range"].get("start"), lines, encoding)
            before, name = lines[line - 1][: column - 1], re.match(r"[\w$]+", lines[line - 1][column - 1 :])
            is_in_comment = before.lstrip().startswith("*") or before.rfind("/**") > before.rfind("*/")
            if name and not is_in_comment and not USUAL_GLOBALS.fullmatch(name[0]):
                names.add(name[0])
    return names.difference(re.findall(r"[\w$]+", " ".join(_DECLARING_COMMENT.findall(text))))


def cause_for(names: set[str]) -> str:
    listed = some([f"`{name}`" for name in sorted(names)]) if names else ""
    return listed and f"plain JavaScript is checked only for syntax, and no declaration was found for {listed}"
