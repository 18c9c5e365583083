"""Finds the top of a Maven build, which only the `<module>` lists of its POMs tell."""

import os
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

_POM = "pom.xml"


def top_of_build(module: Path, above: Sequence[Path]) -> Path:
    """The outermost of the folders *above* whose build has this module. A POM that nothing lists is its own build."""
    return next((folder for folder in reversed(above) if module in _members(folder)), module)


def _members(top: Path) -> set[Path]:
    seen: set[Path] = set()
    waiting = [top / _POM]
    while waiting:
        if (pom := waiting.pop()) not in seen:
            seen.add(pom)
            listed = (Path(os.path.normpath(pom.parent / name)) for name in _listed_in(pom))
            waiting += [place if place.suffix == ".xml" else place / _POM for place in listed]
    return {pom.parent for pom in seen}


def _listed_in(pom: Path) -> list[str]:
    """The modules of every profile count. Maven 4 calls them subprojects."""
    try:
        project = ElementTree.parse(pom)
    except (OSError, ValueError, LookupError, ElementTree.ParseError):
        return []
    elements = (*project.iterfind(".//{*}modules/{*}module"), *project.iterfind(".//{*}subprojects/{*}subproject"))
    return [(element.text or "").strip() for element in elements]
