"""Tells the scanner which files the workspace's checkers can use."""

from collections.abc import Collection, Iterable, Iterator

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.router import Router
from passive_lsp.files.text_budget import file_type


class RoutedReaders:
    """Owns the file types that are known to be of use. A wrong "no" for a large batch leaves its past unknown."""

    def __init__(self, catalog: Catalog, router: Router) -> None:
        self._catalog, self._router = catalog, router
        self.is_configuration = router.is_marker
        self._used: set[str] = set()

    def can_use(self, paths: Collection[str], listed: Collection[str]) -> bool:
        example = next(iter(paths))
        if file_type(example) not in self._used:
            # The engine's router belongs to its event loop, and has not heard of this scan's markers yet.
            router = Router(self._catalog, self._router.declarations)
            if _is_checked(router, paths) or _is_imported(router, example, listed):
                self._used.add(file_type(example))
        return file_type(example) in self._used


def _is_checked(router: Router, paths: Iterable[str]) -> bool:
    """A checker that the project needs but lacks counts too, since the model is told of it at each such file."""
    return any(
        (route := router.route(path)).checkers or route.obstacles or router.is_out_of_scope(path)
        for path in _one_of_each_folder(paths)
    )


def _is_imported(router: Router, path: str, listed: Collection[str]) -> bool:
    readers = [server for server in router.servers() if server.reach == "project" and server.depends_on(path)]
    endings = tuple({ending.lower() for server in readers for ending in server.languages})
    sources = _one_of_each_folder(other for other in listed if other.lower().endswith(endings)) if endings else ()
    return any(one.server.depends_on(path) for source in sources for one in router.route(source).resolved_servers)


def _one_of_each_folder(paths: Iterable[str]) -> Iterator[str]:
    """Files of one type in one folder have the same servers."""
    seen = set()
    for path in paths:
        if (kind := (path.rpartition("/")[0], file_type(path))) not in seen:
            seen.add(kind)
            yield path
