"""Keeps the model from hearing one mistake twice, where the project's own checker runs beside another of its kind."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Protocol, TypeVar

from attrs import frozen

from passive_lsp.core.diagnostic import Diagnostic, Effect


@frozen
class Role:
    """The job that a server shares with others, such as checking Python's types."""

    name: str
    has_last_word: bool
    is_declared: bool = False

    @property
    def leads(self) -> bool:
        return self.has_last_word or self.is_declared


class Finding(Protocol):
    """One server's diagnostic, and whether the model has heard of it."""

    @property
    def server(self) -> str: ...
    @property
    def diagnostic(self) -> Diagnostic: ...
    @property
    def told(self) -> object: ...


_F = TypeVar("_F", bound=Finding)


def without_rival_findings(
    findings: Sequence[_F], roles: Mapping[str, Role], checked_by: Callable[[str], Iterable[str]]
) -> list[_F]:
    """On each line, keep the findings of one of the rivals: one that was told, or else the project's own command.

    Another mistake on that line then comes when the first is fixed. A provisional finding goes once the last word on
    its file is in and lacks it. *checked_by* gives the servers that have a current result for all of a file.
    """
    if not (led := {role.name for role in roles.values() if role.leads}):
        return list(findings)
    silent = _repeated_elsewhere([finding for finding in findings if finding.server in roles], roles, led)
    lines: dict[tuple[str, str, int], list[_F]] = {}
    for finding in findings:
        if (role := roles.get(finding.server)) and id(finding) not in silent:
            lines.setdefault((role.name, finding.diagnostic.path, finding.diagnostic.text_line), []).append(finding)
    for (name, path, _), rivals in lines.items():
        if name in led:
            silent.update(_all_but_the_first(rivals, roles))
        answered = (roles[server] for server in checked_by(path) if server in roles)
        is_lacking = not any(roles[one.server].has_last_word for one in rivals)
        if is_lacking and any(role.name == name and role.has_last_word for role in answered):
            silent.update(
                id(one) for one in rivals for doubt in one.diagnostic.doubts if doubt.effect is Effect.PROVISIONAL
            )
    return [finding for finding in findings if id(finding) not in silent]


def _repeated_elsewhere(findings: Sequence[_F], roles: Mapping[str, Role], led: set[str]) -> set[int]:
    """Rivals may put one mistake on different lines of a statement. Each then has it as often, in the same words."""
    groups: dict[tuple[str, str, str], list[_F]] = {}
    for one in findings:
        if (name := roles[one.server].name) in led:
            groups.setdefault((name, one.diagnostic.path, one.diagnostic.message.partition("\n")[0]), []).append(one)
    silent: set[int] = set()
    for rivals in groups.values():
        lines: dict[str, set[int]] = {}
        for one in rivals:
            lines.setdefault(one.server, set()).add(one.diagnostic.text_line)
        if len(set(map(len, lines.values()))) == 1 and len(set(map(frozenset, lines.values()))) > 1:
            silent.update(_all_but_the_first(rivals, roles))
    return silent


def _all_but_the_first(rivals: Sequence[_F], roles: Mapping[str, Role]) -> Iterator[int]:
    first = min(rivals, key=lambda one: (not one.told, not roles[one.server].leads, one.server))
    return (id(one) for one in rivals if one.server != first.server)
