"""What the tools need of a workspace. The engine provides a new context for each call."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Protocol, TypeVar

from passive_lsp.catalog.locate import ResolvedServer
from passive_lsp.catalog.router import Router
from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics
from passive_lsp.core.render import Unchecked
from passive_lsp.queries import Queries

T = TypeVar("T")
Survey = tuple[list[Diagnostic], list[Unchecked]]


class ToolContext(Protocol):
    """One tool call's access to the workspace's files and servers. It tracks which servers the call has used."""

    root: Path
    router: Router
    read_only: bool

    def paths(self) -> Collection[str]:
        """Return the files that are not ignored."""

    def edited(self) -> tuple[set[str], bool]:
        """Return the edited files, and whether the call belongs to a conversation.

        If it does, these are that conversation's edits. Otherwise they are the edits of all conversations.
        """

    def troubled(self) -> set[str]:
        """Return the files that had problems when they were last checked."""

    async def steady(self, work: Callable[[], Awaitable[T]]) -> T:
        """Run *work*, and run it again if the files of a server that it used changed meanwhile."""

    async def query(self, resolved: ResolvedServer, job: Callable[[Queries], Awaitable[T]]) -> T:
        """Run *job* with sole use of the server, or raise `NoAnswer`. The job may be cancelled and run again."""

    async def check(self, resolved: ResolvedServer, paths: Sequence[str]) -> tuple[dict[str, FileDiagnostics], str]:
        """Check the files. Return the classified answers that came, and the cause if some did not."""

    async def naming(self, resolved: ResolvedServer, word: str) -> list[str]:
        """Return the server's files that contain *word*."""

    def observe(
        self, earlier: Mapping[str, str | None]
    ) -> AbstractAsyncContextManager[Callable[[], Awaitable[Survey]]]:
        """Yield a function that lists the problems that are new since now, or since the *earlier* file texts."""
