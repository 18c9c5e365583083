"""Reads as much of a project's mypy settings as is needed to run it. The rules are those of mypy's `config_parser`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from passive_lsp.catalog.markers import read_document, read_marker

# mypy takes the first of these. The first two count even without a section of its own.
_PLACES = {"mypy.ini": "mypy", ".mypy.ini": "mypy", "pyproject.toml": "tool.mypy", "setup.cfg": "mypy"}


@frozen
class MypySettings:
    """The global section of the file that mypy would use in *root*. Without such a file, *file* is empty."""

    root: Path
    file: str
    values: Mapping[str, Any]

    @classmethod
    def read(cls, root: Path) -> "MypySettings":
        for name, section in _PLACES.items():
            if isinstance(values := read_marker(root, f"{name}#{section}"), dict):
                return cls(root, name, values)
            if name.endswith("mypy.ini") and read_document(root / name) is not None:
                return cls(root, name, {})
        return cls(root, "", {})

    def listed(self, key: str) -> list[str]:
        """A list, which may be written as one string with commas."""
        value = self.values.get(key, [])
        items = value if isinstance(value, list) else str(value).split(",")
        return [text for item in items if (text := str(item).strip())]

    @property
    def names_targets(self) -> bool:
        return any(map(self.listed, ("files", "packages", "modules")))

    @property
    def exclude(self) -> list[str]:
        value = self.values.get("exclude", [])
        return [text for item in (value if isinstance(value, list) else [value]) if (text := str(item).strip())]
