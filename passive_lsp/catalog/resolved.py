"""What routing finds: a server with its program and environment, and the route of a file."""

from pathlib import Path
from typing import NamedTuple

from attrs import define, field, frozen

from passive_lsp.catalog.declaration import Declaration
from passive_lsp.catalog.path_filter import PathFilter
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.core.diagnostic import Doubt
from passive_lsp.language import UNKNOWN, Environment, Language
from passive_lsp.system.paths import relative_name


@frozen(kw_only=True)
class ResolvedServer:
    """One server at one root, ready to start. If the value for a key changes, the server is restarted."""

    server: ServerConfig
    """The table entry, with an absolute program and the toolchain's variables filled in."""
    workspace: Path
    root: Path
    chosen: bool
    """Whether the project or the user asked for this server, rather than getting it as the default."""
    language: Language = field(default=UNKNOWN, eq=False, repr=False)
    packages: tuple[Path, ...] = ()
    """The folders of installed packages."""
    environment: Environment | None = None
    """The environment that holds them."""
    editable: tuple[Path, ...] = ()
    """The workspace's folders from which that environment's editable installs are imported."""
    path_filter: PathFilter | None = None
    """The files that the checker's own configuration covers, if it says."""
    build: object = None
    """What its toolchain found of the project's build. Only its own language reads this."""
    untrusted_folder: Path | None = None
    """The top of the project, if that is not trusted. The server must find no program in it."""
    copy_of: "ResolvedServer | None" = None
    """If the workspace is a copy of the earlier project, this is the server on the real one."""
    cache: Path | None = None
    """The folder for its build output, if that is not the usual one."""
    builds: tuple["ResolvedServer", ...] = ()
    """What runs before a declared check."""
    key: str = field()

    @property
    def checks_a_build(self) -> bool:
        """Whether it runs on a copy of the project, in which the present sources have been built."""
        return bool(self.builds or (self.server.declared and self.server.declared.emits))

    @property
    def builds_all_it_reads(self) -> bool:
        return self.checks_a_build and not (self.server.declared and self.server.declared.lacks_builds)

    @key.default
    def _name_and_root(self) -> str:
        folder = relative_name(self.root, self.workspace)
        name, declared = self.server.name, self.server.declared
        name += f"#{'stop' * declared.is_stop_check}{declared.number}" if declared else ""
        return name if folder == "." else f"{name}@{folder}"


class FoundCheck(NamedTuple):
    """A declared check, and what the search for its program gave."""

    entry: ServerConfig
    declared: Declaration
    resolved: ResolvedServer | None
    obstacle: str = ""


@define
class Route:
    """The servers that check one file, and what stands in the way of others."""

    resolved_servers: list[ResolvedServer] = field(factory=list)
    obstacles: list[str] = field(factory=list)
    """Why a server that should check the file does not."""
    notes: list[str] = field(factory=list)
    """Why a server does not check the file, where another server does instead."""
    missing: list[ServerConfig] = field(factory=list)
    """The servers that would check the file if they were installed."""
    awaiting_trust: list[str] = field(factory=list)
    """What is not run for the file until the user approves it. The obstacles or the notes say the same."""
    awaits_trust: bool = False
    """Whether a program would run for this file if the folder were trusted."""
    last_word: ServerConfig | None = None
    """The checker with the last word that the project asks for, whether or not it can run."""
    is_last_word_heard: bool = True
    """It is false if the project runs that checker only on other files."""
    checks: list[FoundCheck] = field(factory=list)
    """The declared checks for files of this type in this folder. `narrowed` fills in the rest from them."""
    for_stop: list[ResolvedServer] = field(factory=list)
    """The declared checks that run only for the stop. The others are among the servers."""
    deciders: dict[str, list[ResolvedServer]] = field(factory=dict)
    """By a server's name, the commands that say which of its findings hold a stop."""
    doubts: dict[str, Doubt | None] = field(factory=dict)
    """By the name of each server whose tool is declared, the doubt if no check would fail on its findings here."""

    @property
    def checkers(self) -> list[ResolvedServer]:
        return [*self.resolved_servers, *self.for_stop] if self.for_stop else self.resolved_servers

    @property
    def is_last_word_running(self) -> bool:
        return any(self.last_word and one.server.name == self.last_word.name for one in self.resolved_servers)
