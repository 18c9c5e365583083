"""The `Router`'s answer for one file."""

from attrs import define, field

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.server import ServerConfig


@define
class Route:
    """The servers that check one file, and what stands in the way of others."""

    resolved_servers: list[ResolvedServer] = field(factory=list)
    obstacles: list[str] = field(factory=list)
    """Why a server that should check the file does not."""
    notes: list[str] = field(factory=list)
    """Why a server does not check the file, where another server does instead."""
    awaits_trust: bool = False
    """Whether a program would run for this file if the folder were trusted."""
    last_word: ServerConfig | None = None
    """The checker with the last word that the project asks for, whether or not it can run."""

    @property
    def is_last_word_running(self) -> bool:
        return any(self.last_word and one.server.name == self.last_word.name for one in self.resolved_servers)
