"""The files of one server instance, and what a change means to it."""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from itertools import islice
from pathlib import PurePosixPath

from passive_lsp.catalog.locate import ResolvedServer
from passive_lsp.catalog.markers import NameMatcher, file_of, is_changed
from passive_lsp.catalog.router import Router
from passive_lsp.core.edits import Change
from passive_lsp.engine.checking.dependents import Dependents
from passive_lsp.files.scanner import Scanner


class ServerScope:
    """Valid until the router's next change of mind."""

    def __init__(self, resolved: ResolvedServer, router: Router, tree: Scanner) -> None:
        self.resolved, self._router, self._tree = resolved, router, tree
        self.server = resolved.server
        self._config_names = NameMatcher(file_of(marker).rpartition("/")[2] for marker in self.server.config)
        self._listed: Collection[str] = ()
        self._files: list[str] = []
        self._modules_seen: set[str] = set()
        self.is_own_module: Callable[[str], bool] = lambda name: name in self._modules_seen or name in self._modules

    def successor(self, resolved: ResolvedServer) -> "ServerScope":
        """It keeps the index of words if the files are the same, as after most edits of a manifest."""
        successor = ServerScope(resolved, self._router, self._tree)
        if "dependents" in vars(self) and resolved.server == self.server and successor.files() == self.files():
            successor.dependents = self.dependents
        return successor

    def owns(self, path: str) -> bool:
        return any(resolved.key == self.resolved.key for resolved in self._router.route(path).resolved_servers)

    def reports_on(self, path: str) -> bool:
        """Its own files, and its configuration. A sweep also finds things in other roots and ignored files."""
        return path in self._tree.paths and (self.owns(path) or self._is_config_file(path))

    def files(self) -> list[str]:
        if self._listed is not (paths := self._tree.paths):
            come = filter(self.owns, (path for path in paths if path not in self._listed))
            self._listed, self._files = paths, sorted([*filter(paths.__contains__, self._files), *come])
        return self._files

    def some_files(self, most: int) -> list[str]:
        return sorted(islice(filter(self.owns, self._tree.paths), most))

    def is_source(self, path: str) -> bool:
        """Whether its results may depend on this file. Its files can import those of another root."""
        return self.owns(path) if self.server.reach == "file" else self.server.depends_on(path)

    def is_written(self, path: str) -> bool:
        """Whether the server makes this file itself."""
        file = self.resolved.workspace / path if self.server.writes else None
        return file is not None and any(file.is_relative_to(self.resolved.root / name) for name in self.server.writes)

    def changes_config(self, change: Change) -> bool:
        return self._is_config_file(change.path) and any(is_changed(m, change) for m in self.server.config)

    def is_changed_by(self, changes: Iterable[Change]) -> bool:
        return any(self.is_source(change.path) or self.changes_config(change) for change in changes)

    def note_change(self, path: str) -> None:
        self._modules_seen.update(self._module_of(path))
        if "dependents" in vars(self):
            self.dependents.note_change(path)

    @cached_property
    def dependents(self) -> Dependents:
        return Dependents(self.server, self._tree, self.files(), self._config_names)

    @cached_property
    def _modules(self) -> set[str]:
        return {name for path in self._tree.paths if self.server.depends_on(path) for name in self._module_of(path)}

    def _module_of(self, path: str) -> Iterable[str]:
        """The names under which the file could be imported at top level: those that are in no package."""
        while path:
            path, _, name = path.rpartition("/")
            if f"{path}/__init__.py" not in self._tree.paths:
                yield name.partition(".")[0]

    def _is_config_file(self, path: str) -> bool:
        if path.rpartition("/")[2] not in self._config_names:
            return False
        if not any(PurePosixPath(path).match(file_of(marker)) for marker in self.server.config):
            return False
        folder, root = (self.resolved.workspace / path).parent, self.resolved.root
        return folder.is_relative_to(root) or root.is_relative_to(folder)
