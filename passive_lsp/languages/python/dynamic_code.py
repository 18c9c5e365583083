"""The findings that ty cannot know to be true, in a project that was not written for a type checker.

Frameworks add attributes and change types while the program runs, and the checker sees none of that. So a finding about
types is believed only if each type in it is *plain*: built in, or a class of the project's that no framework builds.
"""

import builtins
import re
import sys
import typing
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from attrs import evolve

from passive_lsp.core.diagnostic import Diagnostic, Doubt, Effect, FileDiagnostics, search_finding
from passive_lsp.files.scanner import Scanner
from passive_lsp.language import NOT_CHOSEN

_CANNOT_KNOW = Doubt(Effect.DROPPED, "a checker that the project did not choose cannot know it")
_MOST_SEARCHED = 200  # files

_PLAIN_TYPES = {*dir(builtins), *typing.__all__, "AlwaysTruthy", "AlwaysFalsy", "class", "def", "module"}
_PLAIN_TYPES |= {"Path", "date", "datetime", "timedelta", "Decimal", "UUID"}
# ty follows pydantic's models, but not the options with which they take other arguments than their fields.
_PLAIN_BASES = _PLAIN_TYPES | {"ABC", "ABCMeta", "Enum", "IntEnum", "StrEnum", "Flag", "BaseModel"}
_PLAIN_DECORATORS = {"dataclass", "define", "frozen", "final", "total_ordering", "runtime_checkable", "unique"}
_TAKES_OTHER_ARGUMENTS = re.compile(r"alias_generator|AliasChoices|AliasPath|\b(model|root)_validator\b|\bextra\s*=")
_IS_PART = re.compile(r"Mixin|Base(?!Model)|Abstract|Test")  # Subclasses or fixtures complete such a class.
_FROM_DJANGO = re.compile(r"objects|id|pk|\w+_id|\w+_set|get_\w+_display")  # It adds these where a model has none.

_CLASS = re.compile(
    r"^((?:[ \t]*@.*\n)*)([ \t]*)class (\w+)(?:\[.*?\])?(?:\(([^:]*)\))?:(.*(?:\n\2[ \t].*|\n\r?$)*)", re.M
)
_IMPORTS = re.compile(r"^[ \t]*(?:from|import) [^(#\n]*(?:\([^)]*\))?", re.M)
_ATTRIBUTE = re.compile(r"(?:has no (?:attribute|member)|^Unresolved attribute) `(\w+)`")
_TYPE = re.compile(r"\b([Ee]xpected|type|found|[Cc]lass|union|on|and|with) `([^`]*)`")
_NO_TYPE = re.compile(r"""Literal\[(?:"(?:\\.|[^"\\])*"|[^]"])*\]|@\w+|\w+(?=: )|\.[a-z_]\w*$|\.\.\. omitted [\w ]+""")
_ARITY = re.compile(r"missing-argument|unknown-argument|too-many-positional-arguments")
# These name no types, come from a constructor that may convert its arguments, or concern only a checker's own rules.
_UNVERIFIABLE = (
    r"\((no-matching-overload|[\w-]*-(property-override|submodule)|lost-keyword[\w-]*|invalid-(parameter-default|type-form)"
    r"|redundant-[\w-]*)\)|: Argument is incorrect|Union variant"
)
_NAMES_CLASS = re.compile(r"\b(_*[A-Z]\w*|__init__|cls)\(")
_NAMES_CALLEE = re.compile(r"\b(?:function|method|class|constructor|of|to) `")


class _Class(NamedTuple):
    bases: list[str]
    is_plain: bool
    """Whether its own statement leaves it plain, whatever its bases do."""


class _Module(NamedTuple):
    classes: dict[str, _Class]
    imported_words: list[str]


class ClassIndex:
    """The project's classes, read on demand from a file and from those that it may import."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._modules: dict[str, _Module] = {}
        self._found: dict[tuple[str, str], tuple[str, _Class] | None] = {}
        self._searched: dict[str, list[str]] = {}

    def take_change(self, path: str) -> None:
        self._modules.pop(path, None)
        self._found.clear()
        self._searched.clear()
        if "_by_name" in vars(self) and path.endswith(".py"):
            self._by_name[_module_name(path)].add(path)

    def knows_module(self, top: str) -> bool:
        return top in sys.stdlib_module_names or bool(self._by_name.get(top))

    def is_plain(self, name: str, path: str) -> bool:
        return all(one.is_plain if one else base in _PLAIN_BASES for base, one in self.ancestry(name, path).items())

    def ancestry(self, name: str, path: str) -> dict[str, _Class | None]:
        """The class that a file means by *name*, and those above it. One that is not the project's is None."""
        found: dict[str, _Class | None] = {}
        waiting = [(name, path)]
        for key in waiting:
            if key not in self._found:
                self._found[key] = None if key[0] in _PLAIN_BASES else next(self._definitions(*key), None)
            where, found[key[0]] = definition = self._found[key] or ("", None)
            # A base with the class's own name comes from elsewhere, as in `class Model(db.Model)`.
            bases = (
                [f"other {base}" if base == key[0] else base for base in definition[1].bases] if definition[1] else []
            )
            waiting += [(base, where) for base in bases if base not in found]
        return found

    def _definitions(self, name: str, start: str) -> Iterator[tuple[str, _Class]]:
        if start not in self._searched:
            self._searched[start] = self._nearest_imports(start)
        for path in self._searched[start]:
            if found := self._module(path).classes.get(name):
                yield path, found

    def _nearest_imports(self, start: str) -> list[str]:
        """A file, then those that it may import, and so on."""
        paths, seen = [start], {start}
        for path in paths:
            for word in self._module(path).imported_words:
                paths += (others := sorted(self._by_name.get(word, set()) - seen))
                seen.update(others)
                if len(paths) >= _MOST_SEARCHED:
                    return paths[:_MOST_SEARCHED]
        return paths

    def _module(self, path: str) -> _Module:
        if path not in self._modules:
            self._modules[path] = _read_module(self._scanner.text(path) or "")
        return self._modules[path]

    @cached_property
    def _by_name(self) -> defaultdict[str, set[str]]:
        found = defaultdict(set)
        for path in self._scanner.paths:
            if path.endswith(".py"):
                found[_module_name(path)].add(path)
        return found


def definition_of_attribute(diagnostic: Diagnostic) -> str:
    """A regular expression for the definition of the attribute that a finding misses. Empty for other findings."""
    if not (missed := _ATTRIBUTE.search(diagnostic.message)):
        return ""
    name = missed[1]
    statement = rf"^[ \t]*(?:(?:async def|def|class) {name}\b|(?:self\.)?{name}(?::| =).*(?<![,\r])\r?$)"
    return rf"""{statement}|(?:related_name|backref)\W+{name}\b|\bannotate\(\s*{name}="""


def doubt_on_types(d: Diagnostic, report: FileDiagnostics, index: ClassIndex) -> Doubt | None:
    """The doubt about a finding. One that has none yet is of a kind that the table calls certain."""

    def is_plain(name: str) -> bool:
        return index.is_plain(name, d.path)

    def is_own(name: str) -> bool:
        """A field of a model is declared with one type, and read with another."""
        above = index.ancestry(name, d.path)
        return bool(above[name]) and not any(base.endswith("Field") for base in above)

    line = report.line_of(d)
    code = line[d.column - 1 : d.end_column - 1 if d.end_line == d.line else None]
    if search_finding(_UNVERIFIABLE, d) or (d.doubts and code.startswith("*")):
        return _CANNOT_KNOW
    if _ARITY.fullmatch(d.code) and not d.doubts:
        if "__init__`" in d.message and "(" in line and not _NAMES_CLASS.search(line):
            return NOT_CHOSEN  # A variable may hold a subclass with another constructor.
        return None if _NAMES_CALLEE.search(d.message) else _doubt_on_constructor(d, line, index)
    if not d.doubts:
        return None
    types = _TYPE.findall(d.message.partition("\n")[0])
    names = {name for _, text in types for name in re.findall(r"[A-Za-z_]\w*", _NO_TYPE.sub("", text))}
    # An argument is checked by its class's name alone, which no framework changes.
    is_known = is_own if d.message.startswith("Argument to") else is_plain
    owners = [name for name in re.findall(r"\b([A-Z]\w*)\.", code) if is_own(name)]
    if "Self" in names:
        above = (text for text in reversed(report.lines[: d.text_line]) if text.startswith("class "))
        owners += re.findall(r"^class (\w+)", next(above, ""))
    bases = {base: own for name in (*names, *owners) for base, own in index.ancestry(name, d.path).items()}
    missed = _ATTRIBUTE.search(d.message)
    is_model = any(base.endswith("Model") and base != "BaseModel" and not own for base, own in bases.items())
    if missed and is_model and _FROM_DJANGO.fullmatch(missed[1]):
        return _CANNOT_KNOW
    cannot_know = evolve(_CANNOT_KNOW, definition=definition_of_attribute(d))
    if (module := re.match(r"Module `(\w+)", d.message)) and not index.knows_module(module[1]):
        return cannot_know  # A library may fill its modules late, as Django does with `mail.outbox`.
    if "Self" in names and any(map(_IS_PART.search, bases)):
        return cannot_know
    if not all(name in _PLAIN_TYPES or is_known(name) for name in names) or not all(map(is_plain, owners)):
        return cannot_know
    if missed and re.search(rf"\.{missed[1]} = |setattr\(", report.text or ""):
        return cannot_know
    if not any(text == "None" or " | " in text for role, text in types if role.lower() != "expected"):
        return None
    # The code may know that the value never has the member that fails, unless a type hint has just gained it.
    members = "|".join(sorted(names - {"None"})) or "list|dict|tuple|str"
    return evolve(_CANNOT_KNOW, definition=rf"""(?:->|:) ["']?(?:{members})(?:\[.*\])?["']?(?:[:,)]| =|\r?$)""")


def _doubt_on_constructor(d: Diagnostic, line: str, index: ClassIndex) -> Doubt | None:
    """The message names no function, so the checker has derived the signature, as from a model's fields."""
    own = [name for name in re.findall(r"(\w+)\(", line) if index.ancestry(name, d.path)[name]]
    if not own:
        return NOT_CHOSEN
    return None if all(index.is_plain(name, d.path) for name in own) else _CANNOT_KNOW


def _read_module(text: str) -> _Module:
    classes = {}
    for decorators, _, name, arguments, body in _CLASS.findall(text):
        bases = re.findall(r"(\w+)\s*(?:,|$)", re.sub(r"\[.*?\]+|\b(?!metaclass)\w+\s*=[^,]*|#.*", "", arguments))
        is_plain = _PLAIN_DECORATORS.issuperset(re.findall(r"@(?:\w+\.)*(\w+)", decorators))
        classes[name] = _Class(bases, is_plain and not _TAKES_OTHER_ARGUMENTS.search(arguments + body))
    return _Module(classes, re.findall(r"\w+", " ".join(_IMPORTS.findall(text))))


def _module_name(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem == "__init__" else file.stem
