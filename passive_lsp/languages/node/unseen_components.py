"""Tells which of TypeScript's errors only follow from components that the server cannot read."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from passive_lsp.catalog.markers import folders_above, read_marker
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.table import built_in
from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics, as_gap, doubted
from passive_lsp.language import NOT_CHOSEN
from passive_lsp.languages.node.components import Framework, framework_of, takes_plugins
from passive_lsp.languages.node.packages import (
    is_about_import,
    is_untyped,
    may_follow_from_missing_types,
    package_of,
    specifiers_in,
)

_ALIAS = re.compile(r"^[@~#$][\w-]*/|^[@~#$]")


def with_unseen_components_marked(
    resolved: ResolvedServer, listed: Collection[str], report: FileDiagnostics
) -> tuple[Diagnostic, ...]:
    """Mark one file's errors that would go if the server read the components that the file imports."""
    found, text = report.diagnostics, report.text or ""
    file = resolved.workspace / found[0].path
    unseen = {
        specifier: framework
        for specifier in specifiers_in(text)
        if (framework := framework_of(specifier))
        and not resolved.server.depends_on(specifier)
        and _exists(specifier, file.parent, resolved.workspace, listed)
    }
    if not unseen:
        return found
    clauses = re.findall(r"""\bimport\s+(?:type\s+)?([^"';]*?)\bfrom\s*["']([^"'\n]+)""", text)
    names = {name for clause, specifier in clauses if specifier in unseen for name in re.findall(r"[\w$]+", clause)}

    def marked(d: Diagnostic) -> Diagnostic:
        named = [framework for specifier, framework in unseen.items() if re.search(_quoted(specifier), d.message)]
        # Under a catch-all declaration, the compiler names the pattern instead.
        named += [framework for framework in unseen.values() if f'"*{framework.suffix}"' in d.message]
        uses_component = not names.isdisjoint(re.findall(r"[\w$]+", report.code_near(d)))
        if (named and is_about_import(d)) or (uses_component and may_follow_from_missing_types(d)):
            cause = why_unseen(resolved, [*named, *unseen.values()][0])
            return as_gap(d, f"{cause} Imports from them are not checked.")
        return doubted(d, NOT_CHOSEN) if is_untyped(d) else d

    return tuple(marked(d) if d.is_plain else d for d in found)


def why_unseen(resolved: ResolvedServer, framework: Framework) -> str:
    """A sentence on why the server does not see these components, and what would help."""
    gap = f"{resolved.server.name} cannot read {framework.suffix} files"
    if takes_plugins(built_in().get(resolved.server.name, resolved.server)):
        return f"{gap} without {framework.plugin}, which `{built_in()[framework.program].install}` installs."
    return f"{gap}."


def _quoted(specifier: str) -> str:
    return rf"""['"]{re.escape(specifier)}['"]"""


def _exists(specifier: str, folder: Path, workspace: Path, listed: Collection[str]) -> bool:
    """Aliases are not resolved: any file whose path ends as the specifier does may be the one."""
    if specifier.startswith("."):
        return os.path.isfile(folder / specifier)  # noqa: PTH113 - a Path raises for a name that is too long
    above = folders_above(folder, workspace)
    if any(os.path.isfile(one / "node_modules" / specifier) for one in above):  # noqa: PTH113
        return True
    # A package's `exports` may map the name to any file.
    if any(read_marker(one / "node_modules" / package_of(specifier), "package.json#exports") for one in above):
        return True
    ending = "/" + _ALIAS.sub("", specifier)
    return any(f"/{path}".endswith(ending) for path in listed)
