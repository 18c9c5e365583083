"""Guesses whether an edit has left a file's interface as it was: all that a checker reads of it for other files.

The guess only spares a turn the wait for the files that use it. They are checked behind the turn all the same.
"""

from collections.abc import Callable
from functools import lru_cache

from passive_lsp.core.edits import Change
from passive_lsp.core.interfaces import braces, python

_LONGEST = 250_000  # characters. The comparison runs on the event loop, and this much takes about 0.1 s.
_COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "python": python.has_same_interface,
    "c": braces.C.has_same_interface,
    "cpp": braces.C.has_same_interface,
    "java": braces.JAVA.has_same_interface,
    "typescript": braces.TYPESCRIPT.has_same_interface,
    "typescriptreact": braces.TYPESCRIPT.has_same_interface,
}


@lru_cache(maxsize=64)
def keeps_interface(change: Change, language: str | None) -> bool:
    """Whether only comments have changed, and the bodies of functions whose types are declared.

    *language* is an LSP language id.
    """
    before, after, compare = change.before, change.after, _COMPARISONS.get(language or "")
    if not (compare and change.known and before and after) or max(len(before), len(after)) > _LONGEST:
        return False
    return compare(before, after)
