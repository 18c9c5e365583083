"""The frameworks whose components import TypeScript files and are imported by them, and their TypeScript plugins."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from passive_lsp.catalog.downloads import program_folders
from passive_lsp.catalog.markers import folders_above, marked, read_marker
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.files.walker import entries_of
from passive_lsp.language import Toolchain
from passive_lsp.languages.node.packages import OPTIONAL, REQUIRED, declared_in
from passive_lsp.system.paths import find_program, programs_at, search_folders

PLUGINS = "${typescript_plugins}"
_MARKUP_ONLY: dict[str, Any] = {"reach": "file", "reads": (), "warm_files": 0, "checks_copy": False}


@frozen(kw_only=True)
class Framework:
    """One kind of component. Its name is also its package, its files' suffix and their language id."""

    name: str
    program: str
    """Its own language server, which is also the name of that one's entry in the table."""
    plugin: str
    """The package that lets tsserver read components."""
    plugin_checks_from: int | None = None
    """From this major version on, the plugin checks the types in components, and the framework's server does not."""

    @property
    def suffix(self) -> str:
        return f".{self.name}"


FRAMEWORKS = (
    Framework(
        name="vue",
        program="vue-language-server",
        plugin="@vue/typescript-plugin",
        plugin_checks_from=3,
    ),
    Framework(
        name="svelte",
        program="svelteserver",
        plugin="typescript-svelte-plugin",
    ),
    Framework(
        name="astro",
        program="astro-ls",
        plugin="@astrojs/ts-plugin",
    ),
)
_BY_SUFFIX = {framework.suffix: framework for framework in FRAMEWORKS}


@frozen
class Plugin:
    """An installed plugin. *home* is the `node_modules` that holds it."""

    framework: Framework
    home: Path

    @property
    def checks_components(self) -> bool:
        first = self.framework.plugin_checks_from
        major = str(read_marker(self.home / self.framework.plugin, "package.json#version")).partition(".")[0]
        return first is not None and major.isdecimal() and int(major) >= first


class NodeToolchain(Toolchain):
    """The search for the packages, the compiler and the frameworks' plugins."""

    def configure(self, resolved: ResolvedServer) -> tuple[ResolvedServer, dict[str, Any]]:
        server, program = resolved.server, Path(resolved.server.command[0])
        packages, variables = (
            [folder / "node_modules" for folder in folders_above(resolved.root, resolved.workspace)],
            {},
        )
        homes = [*packages, *(folder for folder in program.resolve().parents if folder.name == "node_modules")]
        if "${tsdk}" in repr(server):
            homes += spare_compiler_homes()
        compilers = (home / "typescript/lib/tsserver.js" for home in homes)
        if tsserver := next(filter(Path.is_file, compilers), None):
            variables = {"tsserver": str(tsserver), "tsdk": str(tsserver.parent)}
        if tsserver and takes_plugins(server) and (plugins := _best_plugins(resolved)):
            server = with_plugins(server, plugins)
        elif leaves_types_to_plugin(program):
            compiler = [f"--tsdk={variables['tsdk']}"] if "tsdk" in variables else []
            server = evolve(server, command=(*server.command, *compiler), **_MARKUP_ONLY)
        return evolve(resolved, server=server, packages=tuple(packages)), variables


def framework_of(path: str) -> Framework | None:
    return _BY_SUFFIX.get(path[path.rfind(".") :].lower())


def takes_plugins(server: ServerConfig) -> bool:
    return server.initialization_options.get("plugins") == PLUGINS


def homes_of(program: Path) -> list[Path]:
    """The folders in which Node finds the dependencies of a program, nearest first."""
    inside = (folder for folder in program.resolve().parents if "node_modules" in folder.parts)
    return [folder if folder.name == "node_modules" else folder / "node_modules" for folder in inside]


def spare_compiler_homes() -> list[Path]:
    """Where the machine may have a compiler of its own. A project on TypeScript 7 has none to lend."""
    programs = map(find_program, ("typescript-language-server", "tsserver"))
    return [home for program in programs if program for home in homes_of(program)]


def installed_plugins(server: ServerConfig, root: Path, workspace: Path) -> list[Plugin]:
    """Every copy that tsserver could load of the plugins that the project needs, the best first."""
    folders = [*folders_above(root, workspace), *(_members(root) if marked([root], server.outer_roots) else ())]
    own = [home for folder in folders if os.path.isdir(home := folder / "node_modules")]  # noqa: PTH112
    declared = {name for folder in folders for name in declared_in(folder, (*REQUIRED, *OPTIONAL))}
    homes: list[Path] = []
    for framework in FRAMEWORKS:
        places = [f"{home}/.bin" for home in own]
        if framework.name in declared or any(os.path.isdir(f"{home}/{framework.name}") for home in own):  # noqa: PTH112
            places += [*search_folders(os.environ.get("PATH", os.defpath)), *program_folders(framework.program)]
        # The copy that came with the framework's server has that server's version.
        if program := next(programs_at(f"{place}/{framework.program}" for place in places), None):
            homes += homes_of(program)
    return _plugins_in([*(home for one in own for home in _dependency_homes(one)), *homes, *own])


def with_plugins(server: ServerConfig, plugins: Sequence[Plugin]) -> ServerConfig:
    """The entry of a server that loads *plugins*: it checks some components, and reads the others from the disk."""
    checked = {one.framework.suffix: one.framework.name for one in plugins if one.checks_components}
    read = [one.framework.suffix for one in plugins if not one.checks_components]
    listed = [
        {
            "name": one.framework.plugin,
            "location": str(one.home.parent),
            "languages": [one.framework.name] if one.checks_components else [],
        }
        for one in plugins
    ]
    options = server.initialization_options | {"plugins": listed}
    return evolve(
        server, initialization_options=options, languages=checked | server.languages, reads=(*server.reads, *read)
    )


def leaves_types_to_plugin(program: Path) -> bool:
    """Whether this is a framework's own server, in a version that checks no types."""
    own = [framework for framework in FRAMEWORKS if framework.program == program.stem]
    homes = [*homes_of(program), *_dependency_homes(program.parent.parent)] if own else []
    return next((one.checks_components for one in _plugins_in(homes) if one.framework in own), False)


def _plugins_in(homes: Iterable[Path]) -> list[Plugin]:
    return [
        Plugin(framework, home)
        for home in dict.fromkeys(homes)
        for framework in FRAMEWORKS
        if os.path.isfile(f"{home}/{framework.plugin}/package.json")  # noqa: PTH113 - this runs before every turn
    ]


def _dependency_homes(home: Path) -> list[Path]:
    """pnpm's programs are scripts, not links, so Vue's plugin is found by way of the server's package."""
    manifest = home / "@vue/language-server/package.json"
    return homes_of(manifest) if manifest.exists() else []


def _members(root: Path) -> list[Path]:
    """The packages of a monorepo, which are one or two folders deep."""
    first = _subfolders(root)
    second = [inner for folder in first if not marked([folder], ["package.json"]) for inner in _subfolders(folder)]
    return marked([*first, *second], ["package.json"])


def _subfolders(folder: Path) -> list[Path]:
    return [folder / name for name in sorted(entries_of(str(folder))) if name != "node_modules" and name[0] != "."]


def _best_plugins(resolved: ResolvedServer) -> list[Plugin]:
    """The best copy of each framework's plugin."""
    copies = installed_plugins(resolved.server, resolved.root, resolved.workspace)
    best = {one.framework: one for one in reversed(copies)}
    return [one for one in copies if best.get(one.framework) is one]
