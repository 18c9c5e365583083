"""What all proofs have in common."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, ClassVar

from passive_lsp.files.scan_result import FileEvent
from passive_lsp.lsp.connection import ResponseError
from passive_lsp.lsp.handshake import Handshake
from passive_lsp.lsp.session import Session

EmitItems = Callable[[str, list[Any]], None]
"""Takes a path and the server's final diagnostics for it."""

_IN_FLIGHT = 4  # With few requests in flight, a cancelled sweep leaves the server free at once.


class Proof(ABC):
    """A way to know that a server has finished with the texts that it was last sent.

    Whatever else depends on the choice of proof is an attribute here, so no other code compares proofs' names.
    """

    handshake: ClassVar = Handshake()
    accepts_pushes: ClassVar = True
    """Whether a publish that comes unasked counts as a result for a source file."""
    wants_own_events: ClassVar = True
    """Whether the server is told of changes to its own files even before it has registered for them."""
    saves_every_change: ClassVar = False
    heeds_refresh: ClassVar = False
    """Whether a request to refresh means anything. Known servers send one after every change."""
    may_ignore_overlay: ClassVar = False
    """Whether the server might check the saved file, whatever text it is shown."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.uncovered: dict[str, str] = {}
        """The files that the project's checks leave out, each with the cause. Every result for one carries it."""
        self.advanced_at = 0.0
        """When the server last finished a step that gave no result yet. That extends the deadline as a result does."""
        self.read_disk_at = 0.0
        """When the server began the command that gave its last results, if it runs one for each proof."""

    @property
    def can_be_interrupted(self) -> bool:
        """Whether an abandoned proof leaves no answer in flight that could be taken for the next one's."""
        return True

    @property
    def relies_on_publishes(self) -> bool:
        """Whether the results come as publishes, rather than as replies."""
        return False

    @property
    def version(self) -> str:
        """The server's version, for people."""
        return self.session.version

    def notice_disk(self, *, files_came_or_went: bool) -> None:  # noqa: B027 - most proofs need not know
        """Files have changed on disk since the last proof."""

    def notice_files(self, events: Mapping[str, FileEvent]) -> None:
        """These files have changed on disk, whether or not the server reads them."""
        for path, event in events.items():
            if event is FileEvent.DELETED:
                self.mark(path, "")

    def mark(self, path: str, cause: str) -> None:
        """Record why the file is not covered. An empty *cause* says that it is."""
        if cause:
            self.uncovered[path] = cause
        else:
            self.uncovered.pop(path, None)

    def sift(self, path: str, items: list[Any]) -> list[Any]:
        """Return those of the server's diagnostics that count, whether they were proved or pushed."""
        return items

    @abstractmethod
    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        """Answer for each path, or wait for ever: the caller sets the deadline."""

    async def sweep(self, paths: Sequence[str], answer: EmitItems) -> None:
        """Answer for every file that has problems. *paths* are all the project's files."""
        await self.prove(paths, answer)


async def ask_each(paths: Sequence[str], ask: Callable[[str], Awaitable[list[Any]]], answer: EmitItems) -> None:
    """A refusal for one file is raised only after the other files have been asked about."""
    if len(paths) == 1:  # Most checks are of one file, which needs no tasks.
        answer(paths[0], await ask(paths[0]))
        return
    queue = iter(paths)
    refusals: list[ResponseError] = []

    async def work() -> None:
        for path in queue:
            try:
                answer(path, await ask(path))
            except ResponseError as refusal:
                refusals.append(refusal)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(_IN_FLIGHT, len(paths))):
                group.create_task(work())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    if refusals:
        raise refusals[0]
