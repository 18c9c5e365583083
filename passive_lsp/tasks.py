"""Background tasks whose failure is never lost."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from passive_lsp.log import log_internal_error

_T = TypeVar("_T")


def spawn(work: Coroutine[Any, Any, _T], name: str) -> asyncio.Task[_T]:
    """Start a task that nobody may be waiting for. If it raises, that is logged as a bug."""
    task = asyncio.create_task(work, name=name)
    task.add_done_callback(_log_failure)
    return task


def _log_failure(task: asyncio.Task[Any]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log_internal_error(task.get_name(), error)
