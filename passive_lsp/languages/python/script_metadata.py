"""Reads the dependencies that a Python script declares for itself, as PEP 723 defines them."""

import keyword
import re
import tomllib

from passive_lsp.core.diagnostic import split_lines

_BLOCK = re.compile(r"(?m)^# /// script\n((?:#(?: .*)?\n)+)# ///$")
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import) +(\w+)[^(#\n]*(?:\([^)]*\))?")


def script_dependencies(text: str) -> set[str]:
    """Their names, in lower case and with underscores, as modules spell them."""
    if "# /// script" not in text or not (block := _BLOCK.search("\n".join(split_lines(text)))):
        return set()
    try:
        listed = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1])).get("dependencies")
    except (ValueError, RecursionError):
        return set()
    names = (re.match(r"\s*([\w.-]+)", str(entry)) for entry in listed) if isinstance(listed, list) else ()
    return {re.sub(r"[-_.]+", "_", name[1]).lower() for name in names if name}


def names_from(modules: set[str], text: str) -> set[str]:
    """The names in the statements that import from these top-level modules."""
    statements = (found[0] for found in _IMPORT.finditer(text) if found[1].lower() in modules)
    return {name for one in statements for name in re.findall(r"\w+", one) if not keyword.iskeyword(name)}
