"""Finds the warnings that would fail a server's own command, as the project has set that up."""

import re
from collections.abc import Sequence

from attrs import evolve

from passive_lsp.catalog.markers import folders_above, read_marker
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.diagnostic import Diagnostic, Severity, Weight


def with_failures_marked(resolved: ResolvedServer, found: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Mark those of one file's warnings and hints that fail the command.

    Nothing is marked in a script without a suffix, since the tool's own command passes over such a file.
    """
    mild = {d for d in found if d.weight is Weight.BY_SEVERITY and d.severity is not Severity.ERROR}
    if not mild or not resolved.chosen or resolved.server.is_script(found[0].path):
        return tuple(found)
    least = _least_that_fails(resolved)
    return tuple(evolve(d, weight=Weight.FAILS) if d in mild and d.severity.at_least(least) else d for d in found)


def _least_that_fails(resolved: ResolvedServer) -> Severity:
    for folder in folders_above(resolved.root, resolved.workspace):
        for condition, severity in resolved.server.fails_on_if.items():
            marker, _, pattern = condition.partition("=")
            value = read_marker(folder, marker)
            if value is not None and re.search(pattern, str(value), re.IGNORECASE):
                return severity
    return resolved.server.fails_on
