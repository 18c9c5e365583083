"""Tells a coding agent what its edit broke, in the next turn.

Names are imported on first use, so that a hook process loads almost nothing.
"""

__version__ = "0.3.0"

TYPE_CHECKING = False  # importing `typing` for this would cost a hook a tenth of its time
if TYPE_CHECKING:
    from passive_lsp.api.conversation import Conversation
    from passive_lsp.api.workspace import Workspace
    from passive_lsp.catalog.schema import SettingsError
    from passive_lsp.core.attachment import Attachment
    from passive_lsp.core.builder import AttachmentBuilder
    from passive_lsp.core.diagnostic import Diagnostic, Severity
    from passive_lsp.core.registry import Registry
    from passive_lsp.core.render import Unchecked
    from passive_lsp.lsp.convert import from_lsp
    from passive_lsp.tools.answer import Answer, ToolError
    from passive_lsp.tools.toolbox import Tools

__all__ = [
    "Answer",
    "Attachment",
    "AttachmentBuilder",
    "Conversation",
    "Diagnostic",
    "Registry",
    "SettingsError",
    "Severity",
    "ToolError",
    "Tools",
    "Unchecked",
    "Workspace",
    "from_lsp",
]

_HOMES = {
    "Answer": "tools.answer",
    "Attachment": "core.attachment",
    "AttachmentBuilder": "core.builder",
    "Conversation": "api.conversation",
    "Diagnostic": "core.diagnostic",
    "Registry": "core.registry",
    "SettingsError": "catalog.schema",
    "Severity": "core.diagnostic",
    "ToolError": "tools.answer",
    "Tools": "tools.toolbox",
    "Unchecked": "core.render",
    "Workspace": "api.workspace",
    "from_lsp": "lsp.convert",
}

if not TYPE_CHECKING:  # hidden, or type checkers would accept any name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.{_HOMES[name]}", fromlist=[name]), name)

    def __dir__() -> list[str]:
        return __all__
