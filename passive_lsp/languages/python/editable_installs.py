"""Reads where an environment's editable installs lead. Their files are parsed, and never run."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from attrs import frozen

from passive_lsp.files.content import pth_lines, text_or_none


@frozen
class EditableInstall:
    """A folder from which Python imports a package's sources."""

    folder: Path
    is_hooked: bool
    """It is reached through setuptools' import hook, which no checker follows, rather than a line of a `.pth` file."""


def editable_installs(packages: Iterable[Path]) -> list[EditableInstall]:
    found: list[EditableInstall] = []
    for folder in packages:
        with suppress(OSError):
            found += _read(folder, folder.stat().st_mtime_ns)
    return list(dict.fromkeys(found))


@lru_cache(maxsize=256)
def _read(packages: Path, modified: int) -> list[EditableInstall]:
    lines = (line for file in sorted(packages.glob("*.pth")) for line in pth_lines(file))
    listed = [packages / line for line in lines if not line.startswith(("#", "import ", "import\t"))]
    hooked = [folder for file in sorted(packages.glob("__editable___*_finder.py")) for folder in _mapped(_text(file))]
    return [EditableInstall(folder.resolve(), folder not in listed) for folder in (*listed, *hooked) if folder.is_dir()]


def _mapped(finder: str) -> Iterator[Path]:
    """A package that is mapped to a folder of another name cannot be put on a search path, and is left out."""
    with suppress(ValueError, SyntaxError, TypeError, AttributeError):
        for mapping in re.findall(r"(?m)^MAPPING\b[^=]*= *(\{.*\})", finder):
            for name, place in ast.literal_eval(mapping).items():
                parts, path = tuple(name.split(".")), Path(place)
                if path.with_suffix("").parts[-len(parts) :] == parts:
                    yield path.parents[len(parts) - 1]


def _text(file: Path) -> str:
    return text_or_none(file) or ""
