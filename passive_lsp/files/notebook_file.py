"""Converts between the JSON of a notebook and its joined text (`core/notebook.py`)."""

import json
import re
from collections.abc import Callable
from typing import Any

from passive_lsp.core.diagnostic import split_lines
from passive_lsp.core.notebook import cells_of, join

# The body of any other cell magic is in another language, or is not run.
RUN_AS_PYTHON = frozenset(["capture", "debug", "ipytest", "prun", "pypy", "python", "python3", "time", "timeit"])
CELL_MAGIC = re.compile(r"\A(?:\s*#.*\n)*\s*%%(\w*).*")
# IPython runs these without their percent sign, unless the name is a variable.
_BARE_MAGIC = re.compile(
    r"""\s*(?:(?:ls|lsmagic|pwd|who|whos)\s*\Z|(?:alias|autoreload|cat|cd|conda|config|cp|env|history|load|load_ext
    |ls|mamba|matplotlib|mkdir|mv|pip|pylab|reload_ext|reset|rm|run|set_env|store|time|timeit|uv)
    [ \t]+(?!(?:if|in|is|and|or|not)\b)(?:[\w"'~$]|[-./]+(?![\s=])|[./]+$))""",
    re.VERBOSE | re.MULTILINE,
)
_SOURCE_KEY = re.compile(r'"source"\s*:\s*')
_LIST_SPACING = re.compile(r"\[(\s*).*?(\s*)\]", re.DOTALL)
_LINE = re.compile(r".*\n|.+")


class BadNotebook(Exception):
    """A notebook cannot be read or changed. The message says why."""


def joined_text(document: str) -> str:
    sources = _python_cells(document).items()
    return join((number, python_part(_text_of(source))) for number, source in sources)


def document_for(text: str) -> str:
    """A new notebook whose joined text is *text*. It has nothing else of the one that the text came from."""
    sources = {cell.number: cell.source for cell in cells_of(text)}
    code: dict[str, object] = {"cell_type": "code", "execution_count": None, "outputs": []}
    cells: list[object] = [
        {**(code if number in sources else {"cell_type": "raw"}), "metadata": {}, "source": sources.get(number, "")}
        for number in range(1, max(sources) + 1)
    ]
    metadata = {"language_info": {"name": "python"}}
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4})


def with_text(document: str, text: str, count_magics: Callable[[str], int]) -> str:
    """Give the notebook this joined text. Only the sources of the cells that differ are written again."""
    stored, old, new = _python_cells(document), cells_of(joined_text(document)), cells_of(text)
    if [cell.number for cell in old] != [cell.number for cell in new] or new[0].offset > 1:
        raise BadNotebook("the change does not stay within the notebook's cells")
    for before, after in zip(old, new, strict=True):
        if before.source != after.source:
            is_whole = before.source == _text_of(stored[before.number])
            if not is_whole or count_magics(before.source) != count_magics(after.source):
                raise BadNotebook(f"the change would overwrite a magic in cell {before.number}")
            document = _with_source(document, before.number, after.source)
    return document


def _with_source(document: str, number: int, source: str) -> str:
    wanted, decoder = json.loads(document), json.JSONDecoder()
    cell = wanted["cells"][number - 1]
    old = cell["source"]
    source = source.replace("\n", "\r\n") if "\r\n" in "".join(old) else source
    cell["source"] = source if isinstance(old, str) else _LINE.findall(source)
    for key in _SOURCE_KEY.finditer(document):
        value, end = decoder.raw_decode(document, key.end())
        if value == old:
            changed = document[: key.end()] + _written_like(document[key.end() : end], cell["source"]) + document[end:]
            # Another cell, or an output, may hold the same source.
            if json.dumps(json.loads(changed)) == json.dumps(wanted):
                return changed
    raise BadNotebook(f"the source of cell {number} cannot be found in the file")


def _written_like(old: str, value: str | list[str]) -> str:
    escapes = old.isascii() and "\\u" in old
    if isinstance(value, str) or not value or not (spacing := _LIST_SPACING.fullmatch(old)):
        return json.dumps(value, ensure_ascii=escapes)
    items = f",{spacing[1] or ' '}".join(json.dumps(line, ensure_ascii=escapes) for line in value)
    return f"[{spacing[1]}{items}{spacing[2]}]"


def python_part(source: str) -> str:
    """The cell without what is not Python. A cell magic's own line stays, since it may define a name."""
    if (magic := CELL_MAGIC.match(source)) and magic[1] not in RUN_AS_PYTHON:
        return magic[0]
    return "%" + source.strip().partition("\n")[0] if _BARE_MAGIC.match(source) else source


def _python_cells(document: str) -> dict[int, Any]:
    """Map the number of each Python cell to its source, as it is stored."""
    if not document.strip():  # Editors create a notebook as an empty file.
        return {}
    try:
        notebook = json.loads(document)
    except (ValueError, RecursionError) as error:
        raise BadNotebook(f"not valid JSON, so Jupyter cannot open it: {error}") from None
    if not isinstance(cells := _part(notebook, "cells"), list):
        raise BadNotebook("not a notebook of format 4: it has no list of cells")
    metadata = _part(notebook, "metadata")
    language = _part(metadata, "kernelspec", "language") or _part(metadata, "language_info", "name") or "python"
    if not re.fullmatch(r"i?python[\d.]*", str(language), re.IGNORECASE):
        raise BadNotebook(f"a notebook in {language!s:.40}; only Python notebooks are checked")
    found = {}
    for number, cell in enumerate(cells, 1):
        kind, source = _part(cell, "cell_type"), _part(cell, "source")
        is_text = isinstance(source, str | list) and all(isinstance(line, str) for line in source)
        if not isinstance(kind, str) or (kind == "code" and not is_text):
            raise BadNotebook(f"not a valid notebook: cell {number} needs a cell_type, and a source that is text")
        if kind == "code" and _part(cell, "metadata", "vscode", "languageId") in (None, "python"):
            found[number] = source
    return found


def _text_of(source: str | list[str]) -> str:
    # JSON can hold half of a surrogate pair, which cannot be stored or hashed.
    return "\n".join(split_lines("".join(source))).encode(errors="replace").decode()


def _part(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
