"""Structured events that follow the application's logging set-up and never make one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from structlog.typing import FilteringBoundLogger

INTERNAL_ERROR = "internal_error"
"""The event for a bug of ours. A server's faults have events of their own, at lower levels."""

_standard = logging.getLogger("passive_lsp")
_standard.addHandler(logging.NullHandler())
_through_standard: FilteringBoundLogger = structlog.wrap_logger(
    _standard,
    processors=[
        structlog.stdlib.filter_by_level,
        structlog.processors.format_exc_info,
        structlog.processors.KeyValueRenderer(key_order=["event"]),
    ],
    wrapper_class=structlog.stdlib.BoundLogger,
).bind()


def log() -> FilteringBoundLogger:
    """Unconfigured, structlog prints to stdout; events then go to the standard `logging` module instead."""
    return structlog.get_logger("passive_lsp") if structlog.is_configured() else _through_standard


def log_internal_error(during: str, error: BaseException) -> None:
    log().error(INTERNAL_ERROR, during=during, exc_info=error)


@contextmanager
def logging_internal_errors(during: str) -> Iterator[None]:
    """For work that nobody waits for, or whose failure must not stop what comes after it."""
    try:
        yield
    except Exception as error:
        log_internal_error(during, error)
