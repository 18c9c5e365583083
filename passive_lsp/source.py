"""What the engine needs of anything that finds problems in files. The LSP client is one implementation."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Protocol

from attrs import field, frozen

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.diagnostic import FileDiagnostics
from passive_lsp.files.content import Stamp
from passive_lsp.files.present_copy import PresentCopy
from passive_lsp.files.scan_result import FileEvent
from passive_lsp.journal.journal import Journal
from passive_lsp.language import Languages
from passive_lsp.queries import Queries

Emit = Callable[[str, FileDiagnostics], None]
"""Receives a path and the final result for it."""
Overlay = Mapping[str, str]
"""Texts to check in place of those on disk, by path."""
NO_OVERLAY: Overlay = MappingProxyType({})


class ServerGone(Exception):
    """The process could not be started, has exited, or cannot be talked to."""


class NoAnswer(Exception):
    """The server is running, but gave no final answer for some of the files. The message says why."""


class ServerTimeout(NoAnswer):
    """The deadline passed."""


class ServerUnhealthy(NoAnswer):
    """The server has said that it cannot do its job, so its answers would call every file clean."""


@frozen
class SourceInputs:
    """All that a new source is given."""

    resolved: ResolvedServer
    read: Callable[[str], str | None]
    """Gives a file's text as of the last scan, or None."""
    wake: asyncio.Event
    """The source sets this when it has something to report unasked, or has exited."""
    journal: Journal
    stamps: Callable[[Sequence[str] | None], Mapping[str, Stamp]]
    """Gives the last scan's stamps of these files, or with None of all the server's. Deleted files are left out."""
    next_scan: Callable[[], Awaitable[None]]
    """Waits for a new scan. What that finds goes to `files_changed`, and may cancel the call in progress."""
    present_copy: PresentCopy | None = None
    languages: Languages = field(factory=Languages)
    """These two are for a check that must build first. A source that runs on a copy already has neither."""


@frozen(kw_only=True)
class SourceStatus:
    """What a source knows about its own process."""

    is_started: bool
    """It has finished starting, and has not been told to stop."""
    exit_cause: str | None = None
    pid: int | None = None
    """The process at the top of its tree, while that runs."""
    version: str = ""
    silent_since: float | None = None
    """When, by `time.monotonic`, it began to owe a message that has not come."""
    read_disk_at: float = 0
    """When, by `time.monotonic`, it last began to read the whole project afresh, as a new process would."""
    is_estimate: bool = False
    """Its last results came from a quicker stand-in. A sweep that follows with no change gives the exact ones."""
    timeouts: int = 0
    """How many calls in a row have timed out."""
    needs_restart: bool = False
    """It must be replaced before the next call, as when a late answer could be taken for the next result."""
    capabilities: Mapping[str, Any] | None = None
    registered: Sequence[str] = field(factory=tuple)
    """The capabilities that it added after starting. Both are for the journal."""


class DiagnosticSource(Protocol):
    """One run of a language server, a command, or several programs that work as one.

    Its `ServerConfig` says how far its results reach, and whether it can sweep and rewind. Calls to `check`,
    `sweep`, `restore` and `queries` never overlap. Each may raise `NoAnswer` or `ServerGone`. After a call has
    failed or was cancelled, no late answer to it may reach a later call: if the source cannot ensure that, it
    reports `needs_restart`.
    """

    @property
    def is_interruptible(self) -> bool:
        """Whether a call can be cancelled without a restart."""

    @property
    def may_ignore_overlay(self) -> bool:
        """Whether it might check the saved file, whatever text it is shown."""

    async def start(self) -> None: ...

    def files_changed(self, events: Mapping[str, FileEvent]) -> None:
        """Note changes on disk. Every later call must take them into account."""

    async def check(
        self, paths: Sequence[str], emit: Emit, *, overlay: Overlay = NO_OVERLAY, may_stay_closed: bool = False
    ) -> bool:
        """Emit the final result for each of *paths*. Returns whether the call covered the whole project."""

    async def sweep(self, paths: Sequence[str], emit: Emit, *, overlay: Overlay = NO_OVERLAY) -> None:
        """Check the whole project, which consists of *paths*. A file that is not emitted is clean."""

    async def restore(self, paths: Sequence[str]) -> None:
        """Go back to the texts on disk after an overlay of *paths*."""

    def flush(self, emit: Emit) -> None:
        """Pass on the noted changes, and emit what has come unasked about the texts now on disk."""

    def take_refresh(self) -> bool:
        """Whether it has said, since the last call of this, that its earlier results may be wrong."""

    def queries(self) -> Queries | None:
        """Navigation, refactoring and fix hints, if it has any."""

    def status(self) -> SourceStatus: ...

    def ping(self) -> None:
        """Provoke a sign of life, which ends `silent_since`."""

    def kill(self, cause: str) -> None:
        """End it at once. A call in progress raises `ServerGone` with *cause*."""

    async def stop(self) -> None:
        """End it politely. This returns when all of its processes are gone."""


SourceFactory = Callable[[SourceInputs], DiagnosticSource]
