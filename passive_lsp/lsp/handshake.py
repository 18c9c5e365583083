"""What we tell a server about ourselves."""

import os

from attrs import frozen
from lsprotocol import types

from passive_lsp.catalog.resolved import ResolvedServer


@frozen(kw_only=True)
class Handshake:
    """The parts of the start that depend on the proof."""

    advertises_pull: bool = False
    """Most servers stop pushing when they see this."""
    advertises_push: bool = True
    sends_ranges: bool = False
    """A change has a range if the server declares incremental sync, as some servers that answer pulls demand.

    The others get whole texts: a range would corrupt the text of a server that reads an open file again from disk.
    """
    sends_settings: bool = False
    """The settings are sent after `initialized`, for servers that never ask for them, or wait for them."""


def initialize_params(resolved: ResolvedServer, handshake: Handshake) -> types.InitializeParams:
    pulls, listens = handshake.advertises_pull, handshake.advertises_push
    tags = list(types.DiagnosticTag)  # Without these, unused code comes as errors rather than hints.
    published = types.PublishDiagnosticsClientCapabilities(
        version_support=True, data_support=True, tag_support=types.ClientDiagnosticsTagOptions(tags)
    )
    pulled = types.DiagnosticClientCapabilities(
        dynamic_registration=True, data_support=True, tag_support=types.ClientDiagnosticsTagOptions(tags)
    )
    symbol_kinds = types.ClientSymbolKindOptions(list(types.SymbolKind))
    actions = types.CodeActionClientCapabilities(
        code_action_literal_support=types.ClientCodeActionLiteralOptions(
            types.ClientCodeActionKindOptions(["quickfix", "refactor", "source"])
        ),
        is_preferred_support=True,
        data_support=True,
        resolve_support=types.ClientCodeActionResolveOptions(["edit"]),
    )
    return types.InitializeParams(
        process_id=os.getpid(),
        client_info=types.ClientInfo("passive-lsp"),
        root_uri=resolved.root.as_uri(),
        root_path=str(resolved.root),
        workspace_folders=[types.WorkspaceFolder(resolved.root.as_uri(), resolved.root.name)],
        initialization_options=resolved.server.initialization_options,
        capabilities=types.ClientCapabilities(
            general=types.GeneralClientCapabilities(position_encodings=["utf-32", "utf-16", "utf-8"]),
            window=types.WindowClientCapabilities(work_done_progress=True),
            workspace=types.WorkspaceClientCapabilities(
                configuration=True,
                workspace_folders=True,
                did_change_watched_files=types.DidChangeWatchedFilesClientCapabilities(
                    dynamic_registration=True, relative_pattern_support=True
                ),
                diagnostics=types.DiagnosticWorkspaceClientCapabilities(refresh_support=True) if pulls else None,
                symbol=types.WorkspaceSymbolClientCapabilities(symbol_kind=symbol_kinds),
                workspace_edit=types.WorkspaceEditClientCapabilities(
                    document_changes=True, resource_operations=list(types.ResourceOperationKind)
                ),
                file_operations=types.FileOperationClientCapabilities(will_rename=True),
            ),
            text_document=types.TextDocumentClientCapabilities(
                synchronization=types.TextDocumentSyncClientCapabilities(did_save=True),
                publish_diagnostics=published if listens else None,
                diagnostic=pulled if pulls else None,
                definition=types.DefinitionClientCapabilities(link_support=True),
                hover=types.HoverClientCapabilities(content_format=list(types.MarkupKind)),
                document_symbol=types.DocumentSymbolClientCapabilities(
                    symbol_kind=symbol_kinds, hierarchical_document_symbol_support=True
                ),
                code_action=actions,
                rename=types.RenameClientCapabilities(),
            ),
            notebook_document=types.NotebookDocumentClientCapabilities(types.NotebookDocumentSyncClientCapabilities())
            if resolved.server.notebooks == "cells"
            else None,
            experimental={"serverStatusNotification": True},
        ),
    )
