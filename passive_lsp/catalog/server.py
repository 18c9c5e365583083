"""One entry of the server table. Every way in which servers differ is a field here, or in a language's own."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any, Literal, TypeVar, cast

from attrs import field, fields_dict, frozen

from passive_lsp.catalog.declaration import Declaration
from passive_lsp.core.diagnostic import Severity
from passive_lsp.core.notebook import is_notebook

PROOFS = ("auto", "pull", "pull-or-publish", "publish", "after-scan", "changes", "build", "recheck", "recompile")
"""The proofs that suit any language. A language's profile may name more."""
FILES = "${files}"
FORMATS = ("sarif", "github", "diff", "names")
"""The forms of output that suit any language."""
_Record = TypeVar("_Record")
_NO_SETTING = {"setting": False}
_NOT_NEGATIVE = {"least": 0}


@frozen(kw_only=True)
class ServerConfig:
    """The immutable definition of one language server or command: how to run it, when to choose it, and its quirks.

    A *marker* is a file name, or `file#dotted.key` for a key in a TOML or JSON file.
    """

    name: str = field(metadata=_NO_SETTING)
    command: tuple[str, ...]
    languages: dict[str, str]
    """Maps a suffix (`.py`, `.d.ts`) or a whole file name (`Dockerfile`) to its LSP language id.

    A name with a `*` sets the language of some files whose suffix is listed too.
    """

    # How it is run. Times are in seconds.
    output: str = ""
    """Marks the entry as a command, and says how to read it: a regular expression, or a format's name."""
    adapted: str = ""
    """A tool that takes the place of a missing `command`. Its language puts a server of ours in front of it."""
    runs_project_code: bool = True
    """Whether it may load the project's code or run its build. If so, it runs only in a trusted folder."""
    install: str = ""
    env: dict[str, str] = field(factory=dict)
    initialization_options: dict[str, Any] = field(factory=dict)
    settings: dict[str, Any] = field(factory=dict)
    user_config: dict[str, str] = field(factory=dict)
    """Text to append to files in the user's configuration folder. The server is given a private copy of them."""
    cache_files: dict[str, str] = field(factory=dict)
    """Texts to write to files under `${cache}`, before each start."""
    toolchain: str = ""
    """The language that finds its root and its environment, and fills in its variables."""
    startup_timeout: float = field(default=30, metadata=_NOT_NEGATIVE)
    request_timeout: float = field(default=15, metadata=_NOT_NEGATIVE)
    shutdown_timeout: float = field(default=2, metadata=_NOT_NEGATIVE)
    hook_wait: float = field(default=0, metadata=_NOT_NEGATIVE)
    """Under a host's hooks a turn waits this long for it, if that is longer and nobody has set `wait`."""
    restart_on_crash: bool = True
    max_restarts: int = field(default=3, metadata=_NOT_NEGATIVE)

    # Where and when it is chosen.
    diagnostics: bool = True
    severity: Severity | None = None
    roots: tuple[str, ...] = ()
    """Markers of a project's root. The nearest above a file wins."""
    outer_roots: tuple[str, ...] = ()
    """Markers of a root that spans several projects. These win over `roots`."""
    root_encloses: tuple[str, ...] = ()
    """Markers that the server looks for only inside its root. So the root is never below the nearest of them."""
    syntax_only_without: tuple[str, ...] = ()
    """Markers of a build, from among `roots`. If the root has none, the model is told that only syntax is checked."""
    workspace_folder: str = ""
    """A fixed root, absolute or relative to the workspace. It wins over all markers."""
    role: str = ""
    """Built-in servers with the same role are alternatives: a file gets only one of them."""
    last_word_on: str = ""
    """A role. This checker runs beside that role's server, and overrules one that the project did not ask for."""
    chosen_by: tuple[str, ...] = ()
    """Markers by which a project asks for this server."""
    fallback: bool = True
    """Whether it may run in a project that did not ask for it."""
    starts_on_read: bool = False
    """It is cheap to start and writes nothing, so it may start as soon as the agent reads one of its files."""
    settings_of: tuple[str, ...] = ()
    """Marks an entry of `config/checks/settings.toml`, and names the servers whose settings it checks."""
    unless_beside: str = ""
    """If this file exists relative to the resolved program, that is another program of the same name, not a server."""

    # What its results depend on.
    reach: Literal["file", "project"] = "project"
    reads_imports: bool = False
    """For a `reach` of one file: an edit to another can still mend a finding, so each new one is checked again."""
    config: tuple[str, ...] = ()
    """Markers of the server's configuration, as globs. The server is restarted when one changes."""
    module: str = ""
    """A regular expression that matches a file's text if other files must import it to use its names."""
    ignores_bodies: bool = False
    """Its results for other files depend neither on a file's comments, nor on the bodies of its typed functions."""
    reads: tuple[str, ...] = ()
    """Suffixes of files that the server does not check, but that source files import."""
    reads_any_file: bool = False
    """Its build can read any file under its root, as a build script does, so every change is checked again."""
    writes: tuple[str, ...] = ()
    """Files and folders that the server creates in its root. Changes to them do not count as edits."""
    rewrites: tuple[str, ...] = ()
    """Like `writes`, for generated inputs that others write too. Only a change while it is at work is its own."""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    """`include` and `exclude` are markers of a project's lists of files to check.

    They are needed for servers that check any open file, whether or not the project lists it.
    """
    skips_hidden_files: bool = False
    """The checker's own command passes over files and folders whose names start with a dot."""

    # How to get a final answer from it.
    proof: str = "auto"
    sweep: Literal["none", "workspace", "each", "pushed"] = "none"
    """How it checks the whole project: one workspace pull, a pull for each file, or as part of every proof."""
    rewind: Literal["project", "file", "none"] = "file"
    rewind_needs: str = ""
    """An argument that a project rewind needs.

    Without it the server reads imports from disk, so only a file can be rewound.
    """
    checks_copy: bool = False
    """It gives the same results on a copy of the project elsewhere, so a copy can stand in for an inexact rewind."""
    errors_hide_others: bool = False
    """An error keeps its later passes from running, so a result with errors may lack other problems."""
    errors_hide_errors: bool = False
    """Those later passes find errors too, as when it lints only what compiles and prints its lints as errors."""
    checks_closed_files: bool = False
    skips_excluded_files: bool = False
    """It calls a file clean if its configuration leaves the file out, so we test each with a syntax error first."""
    position_encoding: Literal["", "utf-8", "utf-16", "utf-32"] = ""
    """The encoding that the server really uses for columns, if that differs from the negotiated one."""
    open_only: Severity | None = None
    """The server reports diagnostics of this severity and below only for open files."""
    knows_only_open_files: bool = False
    """The server has no index, so files that contain a name are opened before a references or rename request."""
    max_open: int = field(default=256, metadata={"least": 1})
    warm_files: int = 0
    """For a server without a sweep: the warm-up checks every file of a project with at most this many files.

    In a larger project it checks a single file.
    """
    warm_batch: int = field(default=64, metadata={"least": 1})
    """The most files that are sent at once while nothing waits for them. An edit may have to queue behind these."""
    warm_callers: int = 0
    """When the agent reads a file, up to this many of its importers are checked, which speeds up their next check."""
    reopens: bool = False
    """Close and reopen a document instead of changing it, so that the server cannot report from stale state."""
    notebooks: Literal["script", "cells"] = "script"
    """How it is shown a notebook: as one Python file, or cell by cell through LSP's notebook messages."""

    # What fails the tool's own command, and so holds a stop where the project chose the tool.
    fails_on: Severity = Severity.ERROR
    """The mildest severity that does."""
    fails_on_if: dict[str, Severity] = field(factory=dict)
    """Conditions under which it is another. The first that holds in the nearest folder wins.

    A condition is a marker, or `marker=pattern` with a regular expression to search for in the marker's value.
    The marker `${version}` stands for the version that the server gives.
    """

    # How to classify its diagnostics. These are regular expressions, searched in `source(code): message`.
    syntax: str = ""
    unused: str = ""
    certain: str = ""
    """Matches diagnostics that are reliable even if the project did not choose this server. Empty matches all."""
    provisional: str = ""
    """Matches those that are told until the checker with the last word has answered."""
    silenced_line: str = ""
    silenced_file: str = ""
    """For a checker with the last word: these match its comments that silence a source line, or a whole file."""
    trim: str = ""
    """Matches a part of a message that is removed, because it tells the model nothing."""
    build_starts: str = ""
    build_ends: str = ""
    """These match the log messages around a build that shows no progress. The time between them counts as progress."""
    files_listed: str = ""
    """Matches the log message that says it has listed the project's files. Requests wait for that."""
    not_working: str = ""
    """Matches a log or status message which shows that the server runs, but would report every file as clean."""

    # The loader fills these in. They are not settings.
    language_fields: dict[str, Any] = field(factory=dict, metadata=_NO_SETTING)
    """The entry's keys that only one language reads. That language's profile has the record which explains them."""
    origin: str = field(default="", metadata=_NO_SETTING)
    """The file, or other source, that defined it. Empty for the built-in table."""
    plugin_root: str = field(default="", metadata=_NO_SETTING)
    declared: Declaration | None = field(default=None, metadata=_NO_SETTING)
    """How the project declares it, if it comes from the project's CI, hooks or scripts."""
    script_suffix: Callable[[str], str] | None = field(default=None, eq=False, repr=False, metadata=_NO_SETTING)
    """Gives the suffix that a script's `#!` line stands for. The `Router` fills it in."""

    @property
    def is_command(self) -> bool:
        """Whether it is run for each check, rather than kept running as a language server."""
        return bool(self.output)

    @property
    def has_own_driver(self) -> bool:
        """Whether `output` names a language's format. A regular expression has groups, and so is never a name."""
        return self.output not in FORMATS and self.output.isidentifier()

    @property
    def takes_files(self) -> bool:
        """Whether it is a command that checks only the files that it is given."""
        return FILES in self.command or bool(self.settings_of)

    @property
    def runs_at_stop(self) -> bool:
        return self.declared is not None and self.declared.at_stop

    @property
    def is_stop_check(self) -> bool:
        return self.declared is not None and self.declared.is_stop_check

    def admits(self, path: str) -> bool:
        """Whether the file is in the scope of its declaration."""
        return self.declared is None or self.declared.scope.admits(path, self.script_suffix)

    def fields_of(self, record: type[_Record]) -> _Record:
        """Those of `language_fields` that belong to one language's *record*."""
        names = fields_dict(cast(Any, record))
        return record(**{key: value for key, value in self.language_fields.items() if key in names})

    def language_of(self, path: str) -> str | None:
        """The file's language by its name or, without a suffix, by its `#!` line."""
        suffix = self.script_suffix(path) if self.script_suffix else ""
        return self.language_by_name(path + suffix)

    def language_by_name(self, path: str) -> str | None:
        """Match the whole file name first, then the longest suffix. An exact-case match wins, as `.C` is not `.c`."""
        for key in endings_of(path.rpartition("/")[2]):
            if key in self.languages:
                return self.languages[key]
            for own, language in self.languages.items():
                if own.lower() == key.lower() or ("*" in own and fnmatchcase(key, own)):
                    return language
        return None

    def is_script(self, path: str) -> bool:
        """Whether only its `#!` line makes this a file of the server's. A server knows of it only while it is open."""
        return self.script_suffix is not None and self.script_suffix(path) in self.languages

    def must_be_open(self, path: str) -> bool:
        """Whether the server's own list of the project's files lacks this one."""
        return self.is_script(path) or (is_notebook(path) and not self.is_command)

    def depends_on(self, path: str) -> bool:
        if self.declared and path.startswith(self.declared.unaffected_by):
            return False
        return self.language_of(path) is not None or path.lower().endswith(self.reads)


def endings_of(name: str) -> list[str]:
    """The whole name, and then each suffix from the longest."""
    return [name, *(name[at:] for at, character in enumerate(name) if character == ".")]
