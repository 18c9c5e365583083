"""The files that are built only for another system or with a tag. gopls does not check them against an edit."""

import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from passive_lsp.core.changed_symbols import mentions
from passive_lsp.core.edits import Change
from passive_lsp.core.render import escaped, some
from passive_lsp.files.content import text_or_none
from passive_lsp.language import Links
from passive_lsp.languages.go import go_files

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_TOKEN = re.compile(r"[\w.]+|&&|\|\||[!()]")
_MOST_TOKENS = 200
_BODY = re.compile(r"(?m)^(func [^\n]*\{)\r?\n(?:[\t\r][^\n]*\n|\n)*+\}")
_DECLARED = re.compile(r"(?:func (?:\([^)]*\) )?|type |var |const )?(?!(?:package|import)\b)([^\W\d]\w*)")


class OtherBuilds(Links):
    def notes(self, edited: Sequence[str], changes: Mapping[str, Change]) -> Iterator[str]:
        users = {user for path in edited if path in changes for user in self._users_of(changes[path])}
        # A declared check may build for the other system. An edited file is open, and so gopls does check it.
        if unchecked := [escaped(path) for path in sorted(users) if path not in changes and not self._is_built(path)]:
            yield f"Note: these name what changed, but are not in this system's build or checked: {some(unchecked)}."

    def _users_of(self, change: Change) -> Iterator[str]:
        names = _redeclared(change.before or "", change.after or "")
        for path in self._left_out if names else ():
            is_same_package = path.rpartition("/")[0] == change.path.rpartition("/")[0]
            visible = names if is_same_package else {name for name in names if name[0].isupper()}
            if mentions(text_or_none(self.workspace / path) or "", visible):
                yield path

    def _is_built(self, path: str) -> bool:
        condition = go_files.constraint(path, text_or_none(self.workspace / path) or "")
        entries = (one.entry for one in self.route_of(path).checks if one.resolved and one.entry.admits(path))
        return any("GOOS" in entry.env and holds(condition, _tags(entry.env)) for entry in entries)

    @cached_property
    def _left_out(self) -> list[str]:
        paths = (path for path in self.listed if path.endswith(".go"))
        conditions = {path: go_files.constraint(path, text_or_none(self.workspace / path) or "") for path in paths}
        return [
            path
            for path, condition in conditions.items()
            if condition and "ignore" not in condition and not holds(condition, _tags({}))
        ]


def holds(condition: str, tags: set[str]) -> bool:
    """Evaluate a `//go:build` expression. Every release of Go counts as reached."""
    tokens = _TOKEN.findall(condition)[::-1]

    def take(token: str) -> bool:
        return bool(tokens[-1:] == [token] and tokens.pop())

    def any_of() -> bool:
        return all_of() | (any_of() if take("||") else False)

    def all_of() -> bool:
        return term() & (all_of() if take("&&") else True)

    def term() -> bool:
        if take("!"):
            return not term()
        if take("("):
            return any_of() & take(")")
        tag = tokens.pop() if tokens else ""
        return tag in tags or tag.startswith("go1.")

    return len(tokens) > _MOST_TOKENS or any_of()


def _tags(env: Mapping[str, str]) -> set[str]:
    system, machine = env.get("GOOS", platform.system().lower()), platform.machine().lower()
    family = [] if system in ("windows", "js", "plan9", "wasip1") else ["unix"]
    return {system, env.get("GOARCH", _ARCHITECTURES.get(machine, machine)), "gc", "cgo", *family}


def _redeclared(before: str, after: str) -> set[str]:
    """The names whose declarations are gone or differ. The bodies of functions are passed over."""
    gone = set(_declarations(before)).difference(_declarations(after))
    return {found[1] for found in map(_DECLARED.match, gone) if found}


def _declarations(text: str) -> Iterator[str]:
    """gofmt starts each function at the margin, and ends it there."""
    return map(" ".join, map(str.split, _BODY.sub(r"\1", text).splitlines()))
