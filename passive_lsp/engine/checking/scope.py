"""The files of one server at one root, and what a change means to it."""

import os
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path, PurePosixPath

from passive_lsp.catalog.classify import is_overruled
from passive_lsp.catalog.markers import NameMatcher, file_of, is_changed, is_near
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.router import Router
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.core.diagnostic import WHOLE_CHECK
from passive_lsp.core.edits import Change
from passive_lsp.dependents import Dependents
from passive_lsp.files.content import Stamp, is_misnamed
from passive_lsp.files.scanner import Scanner
from passive_lsp.files.text_changes import has_no_texts
from passive_lsp.system.paths import relative_name


class ServerScope:
    """Owns a checker's current `ResolvedServer`, and the list and indexes of its files."""

    def __init__(self, resolved: ResolvedServer, router: Router, scanner: Scanner) -> None:
        self._router, self._scanner = router, scanner
        self._dependents: Dependents | None = None
        self._listed: Collection[str] = ()
        self._files: list[str] = []
        self._use(resolved)

    @property
    def server(self) -> ServerConfig:
        return self.resolved.server

    @property
    def dependents(self) -> Dependents:
        if self._dependents is None:
            # A change may break a file that cannot be checked, which must then be named.
            misnamed = filter(self._is_routed_here, filter(is_misnamed, self._scanner.paths))
            files = [*self.files(), *misnamed]
            kind = self.resolved.language.dependents(self.server)
            self._dependents = kind(self.server, self._scanner, files, self._config_names)
        return self._dependents

    def reroute(self, resolved: ResolvedServer) -> None:
        """The routes have changed. The word index is kept if the files are the same, as they mostly are."""
        earlier, files = self.resolved, self._files
        self._use(resolved)
        if self._dependents and (resolved.server != earlier.server or self.files() != files):
            self._dependents = None

    def owns(self, path: str) -> bool:
        """Whether the router gives this file to the server. A mere input is no server's."""
        if path == WHOLE_CHECK:
            return self.server.declared is not None
        return not (self.is_input(path) or is_misnamed(path)) and self._is_routed_here(path)

    def _is_routed_here(self, path: str) -> bool:
        return any(resolved.key == self.resolved.key for resolved in self._router.route(path).checkers)

    def is_input(self, path: str) -> bool:
        return self._scanner.is_input(path)

    def may_read(self, path: str) -> bool:
        """Whether the server's build can read this file, whatever its type."""
        if not self.server.reads_any_file:
            return False
        return (self.resolved.workspace / path).is_relative_to(self.resolved.root) and not self.is_written(path)

    def is_outside_project(self, path: str) -> bool:
        """Whether the file really is in an installed package or outside the workspace. Servers cache those for good."""
        real = Path(os.path.realpath(self.resolved.workspace / path))
        return not real.is_relative_to(self.resolved.workspace) or self._scanner.places.is_in_packages(path)

    @property
    def listed(self) -> Collection[str]:
        """All of the workspace's files."""
        return self._scanner.paths

    def exists(self, path: str) -> bool:
        return path in self._scanner.paths or path == WHOLE_CHECK

    def reports_on(self, path: str) -> bool:
        """Whether its results for this file count. A sweep also finds things in other roots and in ignored files."""
        if self.server.declared and self.server.reach == "project":  # Whatever it finds fails the project's check.
            return self.exists(path) and not is_misnamed(path)
        return self.exists(path) and (self.owns(path) or (self.is_config_file(path) and not is_misnamed(path)))

    def files(self) -> list[str]:
        if self._listed is not (paths := self._scanner.paths):
            added = filter(self.owns, (path for path in paths if path not in self._listed))
            self._listed, self._files = paths, sorted([*filter(paths.__contains__, self._files), *added])
        return self._files

    def stamps(self, paths: Iterable[str] | None) -> dict[str, Stamp]:
        """The last scan's stamps of these files, or with None of all the server's."""
        return {
            path: stamp for path in (self.files() if paths is None else paths) if (stamp := self._scanner.stamp(path))
        }

    def some_files(self, most: int) -> list[str]:
        return sorted(islice(filter(self.owns, self._scanner.paths), most))

    def config_paths(self) -> list[str]:
        """Where its configuration files would be, whether or not they exist."""
        if not self.resolved.root.is_relative_to(self.resolved.workspace):
            return []
        folder = self.resolved.root.relative_to(self.resolved.workspace)
        return [(folder / file_of(marker)).as_posix() for marker in self.server.config if "*" not in marker]

    def is_source(self, path: str) -> bool:
        """Whether its results may depend on this file. Its files can import those of another root."""
        if self.server.is_stop_check:  # It may write ignored files at every run.
            return not self.is_input(path)
        return self.owns(path) if self.server.reach == "file" else self.server.depends_on(path)

    @property
    def is_overruled(self) -> bool:
        """Whether the project's own checker runs beside it, so that only its first word on an edited file is heard."""
        folder = relative_name(self.resolved.root, self.resolved.workspace)
        route = self._router.route(PurePosixPath(folder, f"_{next(iter(self.server.languages), '')}").as_posix())
        return route.is_last_word_running and is_overruled(self.resolved, route)

    def may_keep_interface(self, change: Change) -> bool:
        """A guess that the change cannot show in other files. It may take a tenth of a second."""
        is_comparable = self.server.ignores_bodies and not self.is_input(change.path)
        return is_comparable and self.resolved.language.keeps_interface(
            change, self.server.language_of(change.path) or ""
        )

    def is_written(self, path: str) -> bool:
        """Whether the server makes this file itself."""
        return self._is_under(self.server.writes, path)

    def may_rewrite(self, path: str) -> bool:
        return self._is_under(self.server.rewrites, path)

    def _is_under(self, names: Iterable[str], path: str) -> bool:
        return any((self.resolved.workspace / path).is_relative_to(self.resolved.root / name) for name in names)

    def changes_config(self, change: Change) -> bool:
        return self.is_config_file(change.path) and any(is_changed(m, change) for m in self.server.config)

    def is_changed_by(self, changes: Iterable[Change]) -> bool:
        return any(self.is_source(change.path) or self.changes_config(change) for change in changes)

    def take_change(self, change: Change) -> None:
        """Data that was too much to keep is not indexed either."""
        self.review.take_change(change.path)
        if self._dependents and not (has_no_texts(change) and self.server.language_of(change.path) is None):
            self._dependents.take_change(change.path)

    def _use(self, resolved: ResolvedServer) -> None:
        self.resolved = resolved
        self.review = resolved.language.review(resolved, self._scanner)
        self._config_names = NameMatcher(file_of(marker).rpartition("/")[2] for marker in resolved.server.config)
        self._listed, self._files = (), []

    def is_config_file(self, path: str) -> bool:
        if path.rpartition("/")[2] not in self._config_names:
            return False
        return any(is_near(marker, path, self.resolved.workspace, self.resolved.root) for marker in self.server.config)
