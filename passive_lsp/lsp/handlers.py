"""The handlers of a server's notifications, `publishDiagnostics` among them, and of its requests.

A publish is only stored here. It may be stale, so a proof decides whether it goes on to the registry.
"""

import asyncio
import os
import re
import time
from collections.abc import Callable, Container, Iterable
from typing import Any

from attrs import frozen
from cachetools import FIFOCache
from lsprotocol import types

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.log import log
from passive_lsp.lsp.connection import ResponseError
from passive_lsp.lsp.convert import relative_path
from passive_lsp.lsp.file_watchers import Watcher, read_watchers
from passive_lsp.lsp.notebooks import notebook_behind

_FIRST_WAIT = 10.0  # The waits have limits, since the user's log level may hide the message.
_LATER_WAIT = 2.0  # A new file that its configuration leaves out causes no listing.
_ACKNOWLEDGED = {
    types.WINDOW_WORK_DONE_PROGRESS_CREATE,
    types.WINDOW_SHOW_MESSAGE_REQUEST,
    types.WORKSPACE_CODE_LENS_REFRESH,
    types.WORKSPACE_INLAY_HINT_REFRESH,
    types.WORKSPACE_INLINE_VALUE_REFRESH,
    types.WORKSPACE_SEMANTIC_TOKENS_REFRESH,
}


class FileListing:
    """The files that the server has yet to list. *pattern* matches the log message that ends a listing.

    Pyright takes a file for a library's if it first meets the file through an import that site-packages resolves, as in
    an editable install. It then calls the file clean for as long as it runs. A file that is listed or open first is
    safe.
    """

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._awaits_first = bool(pattern)
        self._created: set[str] = set()

    def expect_files(self, paths: Iterable[str]) -> None:
        if self._pattern:
            self._created.update(paths)

    def read_log_message(self, message: str) -> None:
        if self._pattern and re.search(self._pattern, message):
            self.stop_waiting()

    def stop_waiting(self) -> None:
        self._awaits_first = False
        self._created.clear()

    def longest_wait(self, open_files: Container[str]) -> float:
        """The seconds for which a request should wait for a listing. It is 0 if none is needed."""
        if self._awaits_first:
            return _FIRST_WAIT
        return _LATER_WAIT if any(path not in open_files for path in self._created) else 0


@frozen
class Publication:
    """The content of one `publishDiagnostics`, and when it came."""

    items: list[Any]
    version: int | None
    time: float


class Handlers:
    """Owns all that the server has said unasked. *wake* is set when there is something for the checker to take."""

    def __init__(self, resolved: ResolvedServer, wake: asyncio.Event) -> None:
        self._resolved = resolved
        self._wake = wake
        self._pushed: dict[str, None] = {}
        self._wants_refresh = False
        self.published: dict[str, Publication] = {}
        self.shown: Container[str] = ()
        """The open documents, which need not be on disk."""
        self.closed: Container[str] = ()
        """The documents that were closed. After a rename, the server's last word on one is not about the new name."""
        self.sends_versions = False
        self.registered: dict[str, str] = {}
        self.watchers: dict[str, list[Watcher]] = {}
        self.in_progress: set[object] = set()
        self.began: FIFOCache[str, int] = FIFOCache(1000)
        """For each progress token, the value of `begun` when it last began."""
        self.begun = 0
        """How many times any progress has begun."""
        self.listing = FileListing(resolved.server.files_listed)
        self.status: dict[str, Any] = {}
        self.health_error = ""
        """The message in which the server said that it cannot do its job."""
        self.extensions: dict[str, Callable[[Any], None]] = {}
        """The proof's own handlers, for notifications that are not in the protocol."""
        self.activity = asyncio.Event()
        """Set by every message, and when the connection ends."""

    def take_pushed(self) -> Iterable[str]:
        """The files for which something was published since the last call."""
        pushed, self._pushed = self._pushed, {}
        return pushed

    def take_refresh(self) -> bool:
        wanted, self._wants_refresh = self._wants_refresh, False
        return wanted

    def forget_files(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.published.pop(path, None)

    def on_notification(self, method: str, params: Any) -> None:
        match method:
            case types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS:
                self._take_publish(params)
            case types.PROGRESS:
                self._take_progress(str(params["token"]), params["value"].get("kind"))
            case types.WINDOW_LOG_MESSAGE | types.WINDOW_SHOW_MESSAGE:
                self._look_for_health_error(str(params["message"]))
                self._look_for_build(str(params["message"]))
                self.listing.read_log_message(str(params["message"]))
            case "experimental/serverStatus":
                self.status = dict(params)
                self.health_error = str(params.get("message")) if params.get("health") == "error" else ""
                self._look_for_health_error(str(params.get("message")))
            case _ if method in self.extensions:
                self.extensions[method](params)
        self.activity.set()

    def on_request(self, method: str, params: Any) -> object:
        self.activity.set()
        match method:
            case types.WORKSPACE_CONFIGURATION:
                return [self._section(item.get("section")) for item in params["items"]]
            case types.WORKSPACE_WORKSPACE_FOLDERS:
                return [{"uri": self._resolved.root.as_uri(), "name": self._resolved.root.name}]
            case types.CLIENT_REGISTER_CAPABILITY:
                for entry in params["registrations"]:
                    self._register(entry["id"], entry["method"], entry.get("registerOptions"))
            case types.CLIENT_UNREGISTER_CAPABILITY:
                for entry in params.get("unregisterations") or params["unregistrations"]:  # LSP misspells the key.
                    self.registered.pop(entry["id"], None)
                    self.watchers.pop(entry["id"], None)
            case types.WORKSPACE_DIAGNOSTIC_REFRESH:
                self._wants_refresh = True
                self._wake.set()
            case types.WORKSPACE_APPLY_EDIT:
                return types.ApplyWorkspaceEditResult(
                    applied=False, failure_reason="This client applies no edit without a preview."
                )
            case types.WINDOW_SHOW_DOCUMENT:
                return types.ShowDocumentResult(success=False)
            case _ if method not in _ACKNOWLEDGED:
                raise ResponseError(types.ErrorCodes.MethodNotFound, f"{method} is not supported")
        return None

    def on_close(self) -> None:
        self.activity.set()
        self._wake.set()

    def _take_publish(self, params: Any) -> None:
        path = relative_path(params["uri"], self._resolved.workspace, self.closed)
        items, version = params["diagnostics"] or [], params.get("version")
        if path is None or not isinstance(items, list):
            reason = "not a list" if path else "outside the workspace"
            log().debug("diagnostics.dropped", server=self._resolved.key, uri=params["uri"], reason=reason)
            return
        if (notebook := notebook_behind(path)) and notebook in self.shown:
            path = notebook
        if not (path in self.published or path in self.shown or os.path.exists(self._resolved.workspace / path)):  # noqa: PTH110 - Path's can raise
            return
        version = version if isinstance(version, int) else None
        self.sends_versions |= version is not None
        earlier = self.published.get(path)
        if not (version and earlier and earlier.version and version < earlier.version):
            self.published[path] = Publication(items, version, time.monotonic())
            self._pushed[path] = None
            self._wake.set()

    def _take_progress(self, token: str, kind: object) -> None:
        if kind == "begin":
            self.begun += 1
            self.began[token] = self.begun
            self.in_progress.add(token)
        elif kind == "end":
            self.in_progress.discard(token)

    def _look_for_build(self, message: str) -> None:
        server = self._resolved.server
        for kind, pattern in ("begin", server.build_starts), ("end", server.build_ends):
            if pattern and re.search(pattern, message):
                self._take_progress("logged build", kind)

    def _look_for_health_error(self, message: str) -> None:
        if self._resolved.server.not_working and re.search(self._resolved.server.not_working, message):
            self.health_error = message

    def _register(self, name: str, method: str, options: Any) -> None:
        self.registered[name] = method
        if method == types.WORKSPACE_DID_CHANGE_WATCHED_FILES:
            self.watchers[name] = list(read_watchers(options, self._resolved.root))

    def _section(self, section: str | None) -> object:
        return _look_up(self._resolved.server.settings, section) if section else self._resolved.server.settings


def _look_up(settings: object, section: str) -> object:
    """Sections come dotted, and settings may be written nested, with dotted keys, or as a mixture of the two."""
    found = None
    for key, value in settings.items() if isinstance(settings, dict) else ():
        if key == section:
            found = _merged(found, value)
        elif section.startswith(f"{key}."):
            found = _merged(found, _look_up(value, section.removeprefix(f"{key}.")))
        elif key.startswith(f"{section}."):
            for part in reversed(key.removeprefix(f"{section}.").split(".")):
                value = {part: value}
            found = _merged(found, value)
    return found


def _merged(under: object, over: object) -> object:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(under.get(key), value) for key, value in over.items()}
    return under if over is None else over
