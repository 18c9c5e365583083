"""The interface behind which all that concerns one language lives. `languages/` has the implementations.

Every default suits a language about which nothing is known. An edit imports only the languages that it concerns.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, final

from attrs import field, frozen

from passive_lsp.catalog.markers import marked
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.core.diagnostic import Diagnostic, Doubt, Effect, FileDiagnostics
from passive_lsp.core.edits import Change
from passive_lsp.dependents import Dependents
from passive_lsp.files.places import Places
from passive_lsp.files.scanner import Scanner

if TYPE_CHECKING:
    from passive_lsp.catalog.resolved import ResolvedServer, Route
    from passive_lsp.command.driver import Command, Driver
    from passive_lsp.lsp.proofs.base import Proof
    from passive_lsp.lsp.session import Session

NOT_CHOSEN = Doubt(
    Effect.UNSURE,
    "the project did not choose this checker",
    "The project is not set up for this checker, which can be wrong about dynamic or generated code.",
)

PATTERN = {"is_pattern": True}
"""The metadata of a field in `Profile.fields` that must hold a regular expression."""
_LONGEST_COMPARED = 250_000  # characters. The comparison may run on the event loop, and this much takes about 0.1 s.


@frozen
class Environment:
    """A folder with a project's installed packages and programs."""

    prefix: Path
    found_by: str

    @property
    def scripts(self) -> Path:
        return self.prefix / "bin"


@frozen
class EnvironmentSetting:
    """The setting that has a language's name, and gives the place of its environment."""

    path: Path
    origin: str


class Toolchain:
    """One look at the disk, for the entries whose `toolchain` names the language. It may remember what it has seen."""

    def __init__(self, workspace: Path, setting: EnvironmentSetting | None) -> None:
        self.workspace, self.setting = workspace, setting

    def root(self, server: ServerConfig, above: Sequence[Path], in_use: Iterable[ServerConfig]) -> Path:
        """The server's root for a file. *above* are the folders that may be it, the nearest first."""
        return [*marked(above, server.roots), self.workspace][0]

    def environment(self, root: Path) -> Environment | None:
        return None

    def configure(self, resolved: ResolvedServer) -> tuple[ResolvedServer, dict[str, Any]]:
        """The server with its packages and whatever else it needs here, and the values of its entry's variables."""
        return resolved, {}

    def fault_in_setting(self) -> str:
        """Why the setting leads to no environment, and how to mend that. It is empty if it leads to one."""
        return ""


class Links:
    """The imports that lead from one server's files to another's. It is made anew when the routes change."""

    def __init__(self, workspace: Path, listed: Collection[str], route_of: Callable[[str], Route]) -> None:
        self.workspace, self.listed, self.route_of = workspace, listed, route_of

    def readers_of(self, path: str) -> list[ResolvedServer]:
        """The servers whose files may import this one."""
        return []

    def notes(self, edited: Sequence[str], changes: Mapping[str, Change]) -> Iterable[str]:
        """Notes for the model on files that may use the edited ones, but are not checked against them.

        *changes* are the conversation's, from its start.
        """
        return ()


class Review:
    """The source of doubts about one server's findings. It may remember what it has read of the project."""

    def __init__(self, resolved: ResolvedServer, scanner: Scanner) -> None:
        self.resolved, self.scanner = resolved, scanner

    def doubt(self, report: FileDiagnostics) -> Iterable[Diagnostic]:
        """One file's findings, of which there is at least one, with the doubts that the language adds."""
        return report.diagnostics

    def missed_definition(self, diagnostic: Diagnostic) -> str:
        """A regular expression for the definition whose removal would cause the finding, if there is one."""
        return ""

    def take_change(self, path: str) -> None:
        """Forget what was read of a file."""


@frozen
class AwaitedBuild:
    """The findings that may go when the project builds or generates something, and the notes that say what."""

    doubts: Mapping[Diagnostic, Doubt] = field(factory=dict)
    notes: Sequence[str] = ()


class BuildRecords:
    """What a compiler has noted of its earlier runs in a folder of a copy, and by which it skips work."""

    def __init__(self, folder: Path, workspace: Path) -> None:
        self.folder, self.workspace = folder, workspace

    def outdate(self) -> bool:
        """See that the next run skips nothing that a change may affect. Returns whether it would have. This blocks."""
        return False


class Language:
    """What is particular to one language. It has no state: one instance serves every workspace and thread."""

    toolchain: ClassVar[type[Toolchain]] = Toolchain
    links: ClassVar[type[Links]] = Links
    review: ClassVar[type[Review]] = Review
    build_records: ClassVar[type[BuildRecords]] = BuildRecords

    def review_build(self, scanner: Scanner, edited: Sequence[str], found: Sequence[Diagnostic]) -> AwaitedBuild:
        """The doubts that a build can end without changing any result. Each turn and stop asks for them anew."""
        return AwaitedBuild()

    def dependents(self, server: ServerConfig) -> type[Dependents]:
        return Dependents

    @final
    def keeps_interface(self, change: Change, language_id: str) -> bool:
        """A guess that the change cannot show in other files. It only spares a turn the wait for their checks."""
        before, after = change.before, change.after
        if not (change.known and before and after) or max(len(before), len(after)) > _LONGEST_COMPARED:
            return False
        return self.has_same_interface(before, after, language_id)

    def has_same_interface(self, before: str, after: str, language_id: str) -> bool:
        """Whether only comments differ, and the bodies of functions whose types are declared."""
        return False

    def fault_in_encoding(self, data: bytes) -> str:
        """Why the toolchain rejects a file that is not valid UTF-8. It is empty if it accepts the file."""
        return ""

    def can_serve(self, program: Path) -> bool:
        """False for a version manager's stand-in that has no program behind it."""
        return True

    def adapter(self, tool: Path) -> tuple[str, ...]:
        """The command of our own server in front of an entry's `adapted` tool, if there is one."""
        return ()

    def proof(self, session: Session) -> Proof:
        """The proof that the server's entry names, which is one of the profile's `proofs`."""
        raise NotImplementedError

    def driver(self, command: Command) -> Driver:
        """The driver for the entry's `output`, which is one of the profile's `outputs`."""
        raise NotImplementedError

    def complete_route(
        self,
        route: Route,
        name: str,
        in_use: Iterable[ServerConfig],
        find: Callable[[ServerConfig], ResolvedServer | None],
    ) -> None:
        """Add the servers that take a file with one of the profile's `plugin_suffixes` through a plugin."""

    def cell_for_server(self, source: str, *, knows_notebooks: bool) -> str:
        """A notebook's cell as a server can read it, with the same lines."""
        return source

    def true_in_notebook(self, report: FileDiagnostics, resolved: ResolvedServer) -> Iterable[Diagnostic]:
        """Those of a server's findings in a notebook's joined text that are true when the notebook is run."""
        return report.diagnostics

    def import_folders(self, resolved: ResolvedServer) -> Mapping[str, Sequence[Path]]:
        """For each search path, the folders that the environment adds to it. A copy must put its own before them."""
        return {}

    def unseen_inputs_changed(self, resolved: ResolvedServer, listed: Collection[str], since: int) -> bool:
        """Whether anything that the server reads, and no scan sees, may have changed since this `time.time_ns`.

        If so, a stop is confirmed by a restart. *listed* are the files that scans follow. This may block.
        """
        return True

    def unsearched(self, resolved: ResolvedServer, listed: Collection[str], name: str) -> list[str]:
        """Notes on files that hold *name*, but that the server cannot search for it. This may block."""
        return []


@frozen(kw_only=True, slots=False)
class Profile:
    """What must be known of a language before its code is imported."""

    name: str
    """It is also the value of `toolchain` that asks for the language."""
    load: Callable[[], Language]
    suffixes: tuple[str, ...]
    reads: tuple[str, ...] = ()
    """The suffixes of other files that its own can import."""
    plugin_suffixes: tuple[str, ...] = ()
    """Those of `suffixes` that a server may take through a plugin, although its entry does not list them."""
    interpreters: Mapping[str, str] = field(factory=dict)
    """For a suffix, a regular expression for the programs whose name in a `#!` line stands for it."""
    launchers: str = ""
    """A regular expression for its programs that run another one, named among their arguments."""
    fields: type | None = None
    """An attrs class of the keys in an entry that only this language reads. See `ServerConfig.fields_of`."""
    proofs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    markers: tuple[str, ...] = ()
    """The files that decide a root or an environment, besides those that entries list."""
    variables: tuple[str, ...] = ()
    """The variables that its toolchain fills in. A key is left out if its variable has no value."""
    folder_variables: Mapping[str, str] = field(factory=dict)
    """Variables for any entry's `settings`: each is the URI of the nearest folder with this marker, or of the root."""
    places: Places = field(factory=Places)
    """Its folders of packages, its caches and the like, which git does not list."""
    program_folders: tuple[str, ...] = ()
    """The folders, at or above a root, in which any server's program is looked for."""
    has_programs_in_environment: bool = False
    """Whether any server's program is looked for in its environment, whatever that server's toolchain."""
    search_paths: tuple[str, ...] = ()
    """The environment variables that list folders to import from. In a copy they must lead into the copy."""
    build_variables: Mapping[str, str] = field(factory=dict)
    """The environment variables that name a folder for build output, and the value for a copy if one is set."""

    @cached_property
    def language(self) -> Language:
        return self.load()


UNKNOWN = Language()


class Languages:
    """The languages that a catalog is given. Iterating gives their profiles, and imports none of them."""

    def __init__(self, profiles: Iterable[Profile] = ()) -> None:
        self._profiles = {profile.name: profile for profile in profiles}
        self.places = Places.joined(profile.places for profile in self)

    def __iter__(self) -> Iterator[Profile]:
        return iter(self._profiles.values())

    def named(self, name: str) -> Language:
        return self._profiles[name].language if name else UNKNOWN

    def of_file(self, path: str) -> Language:
        return next((one.language for one in self if path.lower().endswith(one.suffixes)), UNKNOWN)

    def of_server(self, server: ServerConfig) -> Language:
        """The language that has the entry's proof or driver, else that of its `toolchain`, else that of its files."""
        own = (one for one in self if server.proof in one.proofs or server.output in one.outputs)
        if profile := next(own, self._profiles.get(server.toolchain)):
            return profile.language
        by_type = map(self.of_file, (*server.languages, *server.reads))
        return next((language for language in by_type if language is not UNKNOWN), UNKNOWN)
