"""Names the extra that an adapter needs."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        cause = f"This adapter needs its framework, in the version that passive-lsp[{extra}] asks for ({error})."
        fix = f"In a clone of passive-lsp, run: pip install '.[{extra}]'"
        raise ImportError(f"{cause} {fix}", name=error.name) from error
