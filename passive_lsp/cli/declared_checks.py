"""The table with which `doctor` opens: each check that the project declares, and what becomes of it."""

import re
from collections.abc import Iterator
from typing import Any

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.declaration import Declaration
from passive_lsp.catalog.declared import is_worth_running, why_set_aside
from passive_lsp.catalog.install_hints import install_advice
from passive_lsp.catalog.resolved import FoundCheck
from passive_lsp.catalog.router import Router
from passive_lsp.core.render import cut, some

TURN, STOP = "in the turn", "at the stop"
_LIKELY_CHECK = re.compile(r"lint|check|fmt|format|type|spell|style|verify|vet\b")


def describe(catalog: Catalog, router: Router) -> dict[str, Any]:
    permissions, declarations = catalog.permissions(), router.declarations
    checks = [_found_row(check, is_trusted=not permissions.untrusted_folder) for check in router.checks()]
    causes = ((entry, why_set_aside(entry, catalog, permissions)) for entry in declarations.entries)
    checks += [_declared_row(entry.name, entry.declared, cause) for entry, cause in causes if entry.declared and cause]
    checks += [_row(one.tool, one.text, one.place, one.cause) for one in declarations.skipped if one.cause]
    unknown = sorted(
        (one for one in declarations.skipped if not one.cause), key=lambda one: not _LIKELY_CHECK.search(one.text)
    )
    steps = [{"command": one.text, "declared_in": one.place} for one in unknown]
    return {"checks": checks, "unknown_steps": steps, "unread": list(declarations.faults)}


def _found_row(check: FoundCheck, *, is_trusted: bool) -> dict[str, Any]:
    entry, declared, resolved, _ = check
    if not is_trusted:
        return _declared_row(entry.name, declared, "it waits for `passive-lsp trust`")
    if not is_worth_running(entry):
        return _declared_row(entry.name, declared, "CI lets it fail")
    if resolved is None:
        return _declared_row(entry.name, declared, f"{entry.command[0]} was not found. {install_advice(entry)}")
    row = _declared_row(entry.name, declared, "; ".join(_remarks(check)))
    return row | {"runs": STOP if declared.at_stop else TURN, "program": resolved.server.command[0]}


def _declared_row(tool: str, declared: Declaration, why: str) -> dict[str, Any]:
    return _row(tool, declared.text, declared.place, why, declared.scope.folder)


def _row(tool: str, command: str, place: str, why: str, folder: str = "") -> dict[str, Any]:
    return {"tool": tool, "command": command, "declared_in": place, "folder": folder or None, "runs": None, "why": why}


def _remarks(check: FoundCheck) -> Iterator[str]:
    _, declared, resolved, _ = check
    assert resolved
    if declared.may_fail:
        yield "CI lets it fail, so it holds no stop"
    if resolved.builds:
        yield f"on a copy, after {some(list(dict.fromkeys(build.server.name for build in resolved.builds)))}"
    elif declared.builds:
        yield "without the build before it, a program of which was not found"
    is_pinned = any(resolved.server.command[0].startswith(str(folder)) for folder in declared.program_folders)
    if re.search(r"\d", declared.pin) and not is_pinned:
        yield f"with the installed version, where the project pins {cut(declared.pin, 16)}"
