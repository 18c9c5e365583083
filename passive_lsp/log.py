"""Structured events that follow the application's logging set-up and never make one."""

import logging

import structlog
from structlog.typing import FilteringBoundLogger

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
