"""A checker as it runs on a copy of the project."""

import os
from pathlib import Path

from attrs import evolve

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.files.project_copy import ProjectCopy
from passive_lsp.language import Languages


def on_copy(resolved: ResolvedServer, copy: ProjectCopy, languages: Languages) -> ResolvedServer:
    server = resolved.server
    builds = (pair for profile in languages for pair in profile.build_variables.items())
    env = server.env | {name: value for name, value in builds if name in os.environ or name in server.env}
    env |= copy.variables(os.environ | env) | _search_paths_in_copy(resolved, copy, languages)
    return evolve(
        resolved,
        server=evolve(server, env=env, command=copy.command(server.command)),
        workspace=copy.root,
        root=copy.counterpart(resolved.root) or copy.root,
        copy_of=resolved,
        cache=copy.cache,
        builds=tuple(on_copy(build, copy, languages) for build in resolved.builds),
    )


def _search_paths_in_copy(resolved: ResolvedServer, copy: ProjectCopy, languages: Languages) -> dict[str, str]:
    """A search path that led to the real project would show the server the edits, whose errors would pass for old."""

    def in_copy(entry: str) -> str:
        return str(copy.counterpart(Path(os.path.realpath(entry))) or entry) if Path(entry).is_absolute() else entry

    variables = os.environ | resolved.server.env
    names = (name for profile in languages for name in profile.search_paths if variables.get(name))
    paths = {name: list(map(in_copy, variables[name].split(os.pathsep))) for name in names}
    for name, folders in resolved.language.import_folders(resolved).items():
        for folder in filter(None, map(copy.counterpart, folders)):
            paths.setdefault(name, []).append(str(folder))
    return {name: os.pathsep.join(entries) for name, entries in paths.items()}
