"""Chooses the implementation of `DiagnosticSource` for a server. A new kind of checker is added here."""

from passive_lsp.command.source import CommandSource
from passive_lsp.lsp.source import LspSource
from passive_lsp.source import DiagnosticSource, SourceInputs


def make_source(inputs: SourceInputs) -> DiagnosticSource:
    return CommandSource(inputs) if inputs.resolved.server.output else LspSource(inputs)
