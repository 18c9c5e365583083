"""What the operations need of a workspace. The engine hands one in for each call."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Protocol, TypeVar

from passive_lsp.catalog.locate import ResolvedServer
from passive_lsp.catalog.router import Router
from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics
from passive_lsp.core.render import Unchecked
from passive_lsp.lsp.client import LspClient

T = TypeVar("T")
Survey = tuple[list[Diagnostic], list[Unchecked]]


class ToolContext(Protocol):
    root: Path
    router: Router
    read_only: bool

    def paths(self) -> Collection[str]:
        """The files that are not ignored."""

    def edited(self) -> tuple[set[str], bool]:
        """What its conversation, or else any, has edited; and whether it has a conversation of its own."""

    def troubled(self) -> set[str]:
        """The files last known to have problems."""

    async def steady(self, work: Callable[[], Awaitable[T]]) -> T:
        """Do *work* again if the files of a server that it used changed meanwhile."""

    async def use(self, resolved: ResolvedServer, job: Callable[[LspClient], Awaitable[T]]) -> T:
        """Give *job* the server to itself. It may be cancelled and run again. Raises `NoAnswer`."""

    def read(self, resolved: ResolvedServer, report: FileDiagnostics) -> FileDiagnostics:
        """Apply the settings to what a server found."""

    async def naming(self, resolved: ResolvedServer, word: str) -> list[str]: ...

    def observe(
        self, earlier: Mapping[str, str | None]
    ) -> AbstractAsyncContextManager[Callable[[], Awaitable[Survey]]]:
        """Yields a way to learn what is new since now, or since these files had their *earlier* texts."""
