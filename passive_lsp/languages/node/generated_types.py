"""Recognises errors in types that a web framework generates before each of the project's own checks."""

import re
from pathlib import Path

from attrs import evolve, frozen

from passive_lsp.catalog.markers import folders_above
from passive_lsp.core.diagnostic import Diagnostic, Doubt, Effect, FileDiagnostics
from passive_lsp.languages.node.packages import REQUIRED, declared_in, may_follow_from_missing_types


@frozen
class _Generator:
    package: str
    command: str
    symptom: str
    """A regular expression, searched in `code: message` followed by the source line."""


_GENERATED = Doubt(Effect.UNSURE, "it may go when a generator runs, as it does before the project's own checks")
_GENERATORS = (
    _Generator(
        "@sveltejs/kit",
        "svelte-kit sync",
        r"""^2(30[57]|724): .*'"?([./]+\$types(\.js)?|\$env/static/\w+|\$app/types)"?'|^.* type 'RouteParams'""",
    ),
    _Generator(
        "next",
        "next typegen",
        r"^2304: .* '(PageProps|LayoutProps|RouteContext)'|^2344: [\s\S]*\b(PageProps|LayoutProps|RouteContext)<"
        r"|^2(322|345|769): [\s\S]*\bRouteImpl<",
    ),
)


def with_outdated_types_marked(workspace: Path, report: FileDiagnostics) -> tuple[Diagnostic, ...]:
    """Mark one file's errors that a generator may mend, and those that may follow from them."""
    found = report.diagnostics
    for generator in _GENERATORS:
        causes = {d for d in found if re.search(generator.symptom, f"{d.code}: {d.message}\n{report.code_near(d)}")}
        above = folders_above((workspace / found[0].path).parent, workspace) if causes else ()
        if any(generator.package in declared_in(folder, REQUIRED) for folder in above):
            advice = f" (These types are generated, and `{generator.command}` renews them.)"
            return tuple(
                evolve(d, doubts=(_GENERATED,), message=d.message + advice * (d in causes))
                if d.is_plain and (d in causes or may_follow_from_missing_types(d))
                else d
                for d in found
            )
    return found
