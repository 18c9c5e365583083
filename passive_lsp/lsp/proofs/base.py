"""What all proofs have in common."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from passive_lsp.lsp.connection import ResponseError
from passive_lsp.lsp.session import Session

EmitItems = Callable[[str, list[Any]], None]
"""Takes a path and the server's final diagnostics for it."""

_IN_FLIGHT = 4  # few, so that a cancelled sweep leaves the server free at once


class Proof(ABC):
    """A way to know that a server has finished with the texts that it was last sent."""

    def __init__(self, session: Session) -> None:
        self.session = session

    @property
    def can_be_interrupted(self) -> bool:
        """Whether an abandoned proof leaves nothing in flight that could pass for the next one."""
        return True

    @property
    def relies_on_publishes(self) -> bool:
        return False

    def notice_disk(self, *, files_came_or_went: bool) -> None:  # noqa: B027 - most proofs need not know
        """Files have changed on disk since the last proof."""

    @abstractmethod
    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        """Answer for each path, or wait for ever: the caller sets the deadline."""

    async def sweep(self, paths: Sequence[str], answer: EmitItems) -> None:
        """Answer for every file that has problems. *paths* are all the project's files."""
        await self.prove(paths, answer)


async def ask_each(paths: Sequence[str], ask: Callable[[str], Awaitable[list[Any]]], answer: EmitItems) -> None:
    """A refusal for one file is raised only after the others have had their turn."""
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
