"""Chooses the implementation of `DiagnosticSource` for a server. A new kind of checker is added here."""

from passive_lsp.command.source import CommandSource
from passive_lsp.core.diagnostic import FileDiagnostics
from passive_lsp.lsp.convert import to_report
from passive_lsp.lsp.source import LspSource
from passive_lsp.source import DiagnosticSource, SourceInputs


def make_source(inputs: SourceInputs) -> DiagnosticSource:
    return CommandSource(inputs) if inputs.resolved.server.is_command else LspSource(inputs)


def read_editor_report(items: object, path: str, text: str | None) -> FileDiagnostics:
    """An editor agrees on no position encoding with us, so LSP's default holds."""
    return to_report(items, path, text, "utf-16")
