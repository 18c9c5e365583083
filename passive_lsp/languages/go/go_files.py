"""What the go command makes of a file: whether it builds it, and what else the file depends on."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from passive_lsp.catalog.markers import folders_above
from passive_lsp.files.content import text_or_none

C_SUFFIXES = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".m", ".inc")
# These are the names that go/build knows.
_PORT_WORDS = (
    "aix|android|darwin|dragonfly|freebsd|hurd|illumos|ios|js|linux|nacl|netbsd|openbsd|plan9|solaris|wasip1|windows|"
    "zos|386|amd64|amd64p32|arm|armbe|arm64|arm64be|loong64|mips|mipsle|mips64|mips64le|mips64p32|mips64p32le|ppc|"
    "ppc64|ppc64le|riscv|riscv64|s390|s390x|sparc|sparc64|wasm"
)
OTHER_PORT = re.compile(rf" \[(?:{_PORT_WORDS})(?:,(?:{_PORT_WORDS}))?\]\Z")
"""gopls ends a message so if only the build for another system has the problem."""
_PORT_SUFFIX = re.compile(rf"_({_PORT_WORDS})(?:_({_PORT_WORDS}))?(?:_test)?\.go\Z")
_NAMES_PORT = re.compile(rf"\b(?:unix|{_PORT_WORDS})\b")
_PACKAGE = re.compile(r"^package\s", re.MULTILINE)
_CONSTRAINT = re.compile(r"^\ufeff?//(?:go:build| \+build)[ \t]+([^\r\n]*)", re.MULTILINE)
_IMPORT_C = re.compile(r'^[ \t]*(?:import[ \t]*\(?[ \t]*)?"C"[ \t]*\)?[ \t]*(?://.*)?\r?$', re.MULTILINE)
_EMBED = re.compile(r"^[ \t]*//go:embed[ \t]+(.*)", re.MULTILINE)


def constraint(path: str, text: str) -> str:
    """The condition under which the file is built, or nothing if it always is."""
    clause = _PACKAGE.search(text)
    line = _CONSTRAINT.search(text, 0, clause.start() if clause else len(text))
    suffix = _PORT_SUFFIX.search(path)
    parts = [line[1].strip()] if line else []
    if suffix:
        parts = [*(f"({part})" if "||" in part else part for part in parts), *filter(None, suffix.groups())]
    return " && ".join(parts) or ("cgo" if cgo_use(text) else "")


def names_port(condition: str) -> bool:
    return bool(_NAMES_PORT.search(condition))


def is_passed_over(file: Path, root: Path) -> bool:
    """Whether `./...` in the file's module leaves it out because of its name or that of a folder."""
    for entry in (file, *file.parents) if file.is_relative_to(root) else ():
        if entry == root:
            break
        if entry.name == "testdata" or entry.name.startswith(("_", ".")):
            # `go.work` may list a module that lies below such a folder.
            return not any((folder / "go.mod").is_file() for folder in folders_above(file.parent, entry))
    return False


def cgo_use(text: str) -> tuple[str, frozenset[str]] | None:
    """The preamble and the C names in use. cgo generates definitions from these, and from nothing else in the file."""
    imports = list(_IMPORT_C.finditer(text)) if '"C"' in text else []
    return (text[: imports[-1].end()], frozenset(re.findall(r"\bC\.(\w+)", text))) if imports else None


def any_may_be_embedded(files: Iterable[Path], root: Path) -> bool:
    """Whether a `go:embed` line in a folder above one of *files* may name it."""
    patterns: dict[Path, list[tuple[str, ...]]] = {}
    for file in files:
        for folder in folders_above(file.parent, root):
            if folder not in patterns:
                patterns[folder] = _embed_patterns(folder)
            parts = file.relative_to(folder).parts
            if any(all(map(fnmatchcase, parts, pattern)) for pattern in patterns[folder]):
                return True
    return False


def _embed_patterns(folder: Path) -> list[tuple[str, ...]]:
    try:
        lines = [line for file in folder.glob("*.go") for line in _EMBED.findall(text_or_none(file) or "")]
    except OSError:
        return []
    words = (word for line in lines for word in re.findall(r'"[^"]*"|`[^`]*`|\S+', line))
    return [PurePosixPath(word.strip('"`').removeprefix("all:")).parts for word in words]
