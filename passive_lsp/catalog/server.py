"""One entry of the server table. Every way in which servers differ is a field here."""

from typing import Any, Literal

from attrs import field, frozen

from passive_lsp.core.diagnostic import Severity

ProofName = Literal["auto", "pull", "publish", "changes", "tsserver", "tsc", "diagnose-files", "recheck", "flycheck"]
_NO_SETTING = {"setting": False}
_NOT_NEGATIVE = {"least": 0}


@frozen(kw_only=True)
class ServerConfig:
    """A *marker* is a file name, or `file#dotted.key` for a key in a TOML or JSON file."""

    name: str = field(metadata=_NO_SETTING)
    command: tuple[str, ...]
    languages: dict[str, str]
    """From a suffix (`.py`, `.d.ts`) or a whole file name (`Dockerfile`) to its LSP language id."""

    # How it is run. Times are in seconds.
    install: str = ""
    env: dict[str, str] = field(factory=dict)
    initialization_options: dict[str, Any] = field(factory=dict)
    settings: dict[str, Any] = field(factory=dict)
    user_config: dict[str, str] = field(factory=dict)
    """Text to append to files under `XDG_CONFIG_HOME`. The server is given a private copy of them."""
    toolchain: Literal["", "python", "node"] = ""
    startup_timeout: float = field(default=30, metadata=_NOT_NEGATIVE)
    request_timeout: float = field(default=15, metadata=_NOT_NEGATIVE)
    shutdown_timeout: float = field(default=2, metadata=_NOT_NEGATIVE)
    restart_on_crash: bool = True
    max_restarts: int = field(default=3, metadata=_NOT_NEGATIVE)

    # Where and when it is chosen.
    diagnostics: bool = True
    severity: Severity | None = None
    roots: tuple[str, ...] = ()
    """Markers of a project's root. The nearest above a file wins."""
    outer_roots: tuple[str, ...] = ()
    """Markers of a root that spans several projects. These win over `roots`."""
    workspace_folder: str = ""
    """A fixed root, absolute or relative to the workspace. It wins over all markers."""
    role: str = ""
    """Built-in servers with the same role are rivals: a file gets one of them."""
    chosen_by: tuple[str, ...] = ()
    """Markers by which a project asks for this server."""
    fallback: bool = True
    """Whether it may run in a project that did not ask for it."""
    unless_beside: str = ""
    """A file, relative to the real program, that gives it away as a namesake that is no server."""

    # What its results depend on.
    reach: Literal["file", "project"] = "project"
    config: tuple[str, ...] = ()
    """Markers of its configuration, as globs. It is restarted when one changes."""
    module: str = ""
    """A regular expression for the text of a file whose names others can use only by importing it."""
    reads: tuple[str, ...] = ()
    """Suffixes of files that it does not check but that sources import."""
    writes: tuple[str, ...] = ()
    """Files and folders that it creates in its root, which are nobody's edit."""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    """Markers of the lists in which a project says what is checked, for servers that check any open file."""

    # How to get a final answer from it.
    proof: ProofName = "auto"
    sweep: Literal["none", "workspace", "each", "pushed"] = "none"
    """How it checks the whole project: one workspace pull, a pull for each file, or as part of every proof."""
    rewind: Literal["project", "file", "none"] = "file"
    rewind_needs: str = ""
    """An argument without which it reads imports from the disk, and so can rewind no more than a file."""
    checks_closed_files: bool = False
    position_encoding: Literal["", "utf-8", "utf-16", "utf-32"] = ""
    """What its columns really count, if that is not what it agrees to."""
    open_only: Severity | None = None
    """Findings of this severity and below are given for open files only."""
    knows_only_open_files: bool = False
    """It has no index, so the files that hold a name are opened before it is asked for references or a rename."""
    max_open: int = field(default=256, metadata={"least": 1})
    warm_files: int = 0
    """Without a sweep, a project of up to this many files is warmed up whole; of a larger one, a single file."""
    reopens: bool = False
    """A document is closed and opened again rather than changed, so that nothing kept from before can show."""

    # How to read its findings: regular expressions, searched in `source(code): message`.
    syntax: str = ""
    unused: str = ""
    certain: str = ""
    """What is nearly always real even where the project did not choose this server. Empty means all."""
    missing_module: str = ""
    """An import that did not resolve. The first group is the module."""
    trim: str = ""
    """A part of messages that tells the model nothing."""
    not_working: str = ""
    """Searched in its log and status messages instead: it is running, but would call everything clean."""

    # Filled in by whoever loads it.
    origin: str = field(default="", metadata=_NO_SETTING)
    """The file, or other source, that defined it. Empty for the built-in table."""
    plugin_root: str = field(default="", metadata=_NO_SETTING)

    def language_of(self, path: str) -> str | None:
        """The whole name wins, then the longest suffix. Exact case goes first: `.C` is not `.c`."""
        for key in endings_of(path.rpartition("/")[2]):
            if key in self.languages:
                return self.languages[key]
            for own, language in self.languages.items():
                if own.lower() == key.lower():
                    return language
        return None

    def depends_on(self, path: str) -> bool:
        return self.language_of(path) is not None or path.lower().endswith(self.reads)


def endings_of(name: str) -> list[str]:
    """The whole name, and then each suffix from the longest."""
    return [name, *(name[at:] for at, character in enumerate(name) if character == ".")]
