"""Names the extra that an adapter needs."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        advice = f"This adapter needs its framework, in a recent version: pip install 'passive-lsp[{extra}]'"
        raise ImportError(f"{advice} ({error})", name=error.name) from error
