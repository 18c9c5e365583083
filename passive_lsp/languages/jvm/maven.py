"""A Maven build: its top, which only the `<module>` lists of its POMs tell, and what it reads that no scan sees.

Invariant: in doubt those inputs have changed. That costs a restart, but the other mistake could hold a stop wrongly.
"""

import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.files.content import text_or_none
from passive_lsp.system.file_times import SECOND, changed_at
from passive_lsp.system.paths import relative_name

_POM = "pom.xml"
_IN_PROJECT = (".java", ".jar", "pom.xml", "extensions.xml", ".config", ".classpath", ".prefs")
_IN_HOME = (".jar", ".pom", "settings.xml", "toolchains.xml")
_GRADLE = (".gradle", ".gradle.kts")
_JAVA_OPTIONS = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
_OTHER_REPOSITORY = re.compile(r"maven\.repo\.local|<localRepository|(?:user|global)Settings|(?:^|\s)-g?s\b|-settings")
_COARSEST_CLOCK = 2 * SECOND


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


class _Unknown(Exception):
    """The build may read from a place that is not looked at."""


def may_have_changed(resolved: ResolvedServer, listed: Collection[str], since: int) -> bool:
    """*listed* are the files that scans follow, and *since* is a `time.time_ns`. This walks folders, and so blocks."""
    try:
        return any(changed_at(file.stat()) >= since - _COARSEST_CLOCK for file in _unseen_inputs(resolved, listed))
    except (_Unknown, OSError, KeyError):
        return True


def _unseen_inputs(resolved: ResolvedServer, listed: Collection[str]) -> Iterator[Path]:
    pom = text_or_none(resolved.root / "pom.xml")
    if pom is None or re.search(r"<(?:relativePath|module|subproject|\w*[dD]irectory|systemPath)>[^<]*\.\.", pom):
        raise _Unknown
    yield from filter(Path.exists, (folder / "pom.xml" for folder in resolved.root.parents))
    for file in _files(resolved.root, (*_IN_PROJECT, *_GRADLE)):
        if file.name.endswith(_GRADLE):  # The server then takes the build for Gradle's.
            raise _Unknown
        path = relative_name(file, resolved.workspace)
        is_followed = path in listed and set(path.split("/")).isdisjoint(resolved.server.writes)
        if not (is_followed and (file.suffix == ".java" or file.name == "pom.xml")):
            yield file
    if (home := _maven_home(resolved)).exists():
        yield from _files(home, _IN_HOME)


def _maven_home(resolved: ResolvedServer) -> Path:
    """The folder of the user's settings and local repository. Java finds it by the account, and not by `HOME`."""
    server = resolved.server
    variables = os.environ | server.env
    options = " ".join([*server.command, *(variables.get(name, "") for name in _JAVA_OPTIONS)])
    named = set(re.findall(r"-Duser\.home=(\S+)", options))
    home = Path(named.pop() if named else _account_home(), ".m2")
    settings = re.sub(r"(?s)<!--.*?-->", "", text_or_none(home / "settings.xml") or "")
    choices = (options, settings, text_or_none(resolved.root / ".mvn/maven.config") or "", repr(server.settings))
    if named or not (home.is_absolute() and home.parent.is_dir()) or any(map(_OTHER_REPOSITORY.search, choices)):
        raise _Unknown
    return home


def _account_home() -> str:
    if sys.platform == "win32":
        return str(Path.home())
    import pwd

    return pwd.getpwuid(os.getuid()).pw_dir


def _files(top: Path, endings: tuple[str, ...]) -> Iterator[Path]:
    waiting = [str(top)]
    while waiting:
        with os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if not entry.is_dir():
                    yield from [Path(entry.path)] if entry.name.endswith(endings) else ()
                elif entry.is_symlink():
                    raise _Unknown
                elif entry.name not in (".git", "node_modules"):
                    waiting.append(entry.path)
