"""What one server still has to look at, from the most urgent to the least."""

from collections.abc import Collection, Iterable

from attrs import define, field

from passive_lsp.catalog.server import ServerConfig
from passive_lsp.core.edits import Change
from passive_lsp.engine.checking.scope import ServerScope

Queue = dict[str, None]

MAX_CHANGED_FILES = 5000


@define
class WorkQueue:
    start: bool = False
    """Start the server even if there is nothing to check."""
    index: bool = False
    """Read the files' words, so that the first edit need not."""
    edited: Queue = field(factory=dict)
    unread: list[Change] = field(factory=list)
    """Changes for which the files that name them have not been looked up."""
    near: Queue = field(factory=dict)
    sweep: bool = False
    sweep_is_near: bool = False
    """The change could show anywhere, as when the configuration changed."""
    pushed: Queue = field(factory=dict)
    """Files for which the server published unasked."""
    imported: set[str] = field(factory=set)
    """Edited files whose importers a stop wants checked."""
    far: Queue = field(factory=dict)
    """The warm-up, or the stop's importers. An edit drops them."""
    unfinished: set[str] = field(factory=set)
    """The changed files for which silence would not yet mean clean."""

    failed: dict[str, str] = field(factory=dict)
    """The files that were given up, each with the reason. An edit or a later answer takes one off."""
    retried: set[str] = field(factory=set)

    @property
    def has_near_work(self) -> bool:
        return bool(self.edited or self.unread or self.near or self.sweep_is_near)

    def add(self, changes: list[Change], territory: ServerScope, *, swept: bool, own: Collection[str]) -> None:
        """*own* are the files that a conversation has edited, as against those that git or a person brought."""
        server = territory.server
        config = list(filter(territory.changes_config, changes))
        sources = [change for change in changes if territory.is_source(change.path)]
        if len(sources) > MAX_CHANGED_FILES:
            sources.sort(key=lambda change: change.path not in own)
            reason = f"more than the limit of {MAX_CHANGED_FILES:,} files changed at once"
            left = (change.path for change in sources[MAX_CHANGED_FILES:] if change.path in own)
            self.failed |= dict.fromkeys(filter(territory.owns, left), reason)
            del sources[MAX_CHANGED_FILES:]
        self.unfinished.update(change.path for change in (*config, *sources))
        self.edited |= dict.fromkeys(change.path for change in sources if territory.owns(change.path))
        if (sources or config) and server.sweep != "none" and not swept:
            self.sweep |= bool(config) or not _looks_up_names(server)  # else the look-up decides
            self.sweep_is_near |= bool(config) or server.sweep == "pushed"
        if _looks_up_names(server):
            self.unread += sources
            if config and server.sweep == "none":
                self.near |= dict.fromkeys(territory.files())

    def warm_up(self, territory: ServerScope, *, swept: bool) -> None:
        self.start = True
        self.index = _looks_up_names(territory.server)
        if territory.server.sweep != "none":
            self.sweep = not swept
        elif most := territory.server.warm_files:
            files = territory.some_files(most + 1)
            self.far |= dict.fromkeys(files if len(files) <= most else files[:1])

    def give_up(self, queue: Queue, paths: Iterable[str], reason: str) -> None:
        for path in paths:
            queue.pop(path, None)
            if queue is not self.far:
                self.failed[path] = reason

    def retry(self, territory: ServerScope) -> None:
        """Once for each text: a file may be the very thing that hangs the server."""
        again = list(filter(territory.owns, sorted(self.failed.keys() - self.retried)))[:MAX_CHANGED_FILES]
        self.retried.update(again)
        self.edited |= dict.fromkeys(again)


def _looks_up_names(server: ServerConfig) -> bool:
    return server.reach == "project" and server.sweep != "pushed"
