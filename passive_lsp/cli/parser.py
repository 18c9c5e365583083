"""Parses the command line, runs the subcommand, and turns failures into messages and exit codes."""

import argparse
import io
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from passive_lsp.hosts import NAMES

USAGE_ERROR = 2
VSCODE = "vscode"
_INTERRUPTED = 130


def build() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="passive-lsp", description="Tells a coding agent what its edit broke.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('passive-lsp')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *, in_project: bool = True) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        if in_project:
            added.add_argument("--root", type=Path, help="the project's folder (default: this one's repository)")
        return added

    command("demo", "play a scripted agent on a sample project, and show what its model is told", in_project=False)
    command("watch", "print what a model would be told while you edit")
    hook = commands.add_parser("hook", help="answer an agent host's hook (`install` sets this up)")
    hook.add_argument("host", choices=list(NAMES))
    hook.add_argument("--shared", action="store_true", help="the hook is committed, so its project is trusted")
    for name, summary in (
        ("status", "show the running servers and the conversations"),
        ("servers", "list the known servers, whether each is installed, and how to install it"),
    ):
        command(name, summary).add_argument("--json", action="store_true", help="for programs")
    doctor = command("doctor", "show what is checked, what stands in the way, and how to mend that")
    form = doctor.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="for programs")
    form.add_argument("--fix", action="store_true", help="first install the servers that would add something")
    doctor.add_argument("--all", action="store_true", help="list every check, server and step, with its reason")
    doctor.add_argument("--yes", "-y", action="store_true", help="with --fix: download without asking")
    editor = command("editor", "pass an editor's snapshots, one a line on stdin, to this project's daemon")
    editor.add_argument("--name", default="editor", help="what `status` and `doctor` call it")
    command("stop", "end this project's daemon and its servers")
    trust = command("trust", "let this project's code run, and approve the programs that its settings name")
    answer = trust.add_mutually_exclusive_group()
    answer.add_argument("--yes", "-y", action="store_true", help="trust and approve without asking")
    answer.add_argument("--revoke", action="store_true", help="withdraw the trust and the approvals")
    for name, summary, default in (
        ("install", "add the hooks to an agent host's settings", "those on PATH"),
        ("uninstall", "take the hooks out of an agent host's settings", "all"),
    ):
        setup = command(name, summary)
        hosts_help = f"{', '.join(NAMES)} (default: {default}); or {VSCODE}, for the editor extension"
        setup.add_argument("hosts", nargs="*", type=_host, metavar="HOST", help=hosts_help)
        scope = setup.add_mutually_exclusive_group()
        scope.add_argument("--user", action="store_true", help="in your own settings, for every project")
        scope.add_argument("--shared", action="store_true", help="in the file that the team commits")
        setup.add_argument("--dry-run", action="store_true", help="show the change, and write nothing")
        setup.add_argument("--editor", metavar="COMMAND", help=f"with {VSCODE}: one editor (default: those on PATH)")
    _add_tools(command)
    return parser


def _add_tools(command: Callable[[str, str], argparse.ArgumentParser]) -> None:
    def tool(name: str, summary: str, *, lists: bool = False, changes: bool = False) -> argparse.ArgumentParser:
        added = command(name, summary)
        added.set_defaults(module="tools")
        added.add_argument("--json", action="store_true", help="for programs")
        if lists:
            added.add_argument("--limit", type=int, metavar="N", help="list at most this many (default: 100)")
        if changes:
            added.add_argument("--apply", action="store_true", help="make the change; without this, show a diff")
        return added

    check = tool("check", "list all problems in some files; exits 1 for errors, 2 if nothing was checked", lists=True)
    check.add_argument("paths", nargs="*", metavar="PATH", help="files or folders (default: the edited files)")
    check.add_argument("--since", metavar="REF", help="list only what is new since this git commit")
    position = "path:line:column, or path:line:name"
    tool("definition", "show where a name is defined", lists=True).add_argument("position", help=position)
    tool("references", "list the uses of a name", lists=True).add_argument("position", help=position)
    tool("hover", "show a name's type and documentation").add_argument("position", help=position)
    symbols = tool("symbols", "outline a file, or search the project's symbols", lists=True)
    symbols.add_argument("path", nargs="?", metavar="PATH_OR_NAME")
    symbols.add_argument("--query", metavar="NAME", help="a part of a name to search for")
    actions = tool("actions", "show the quick fixes and refactorings at a place", changes=True)
    actions.add_argument("position", help=f"path:line, {position}")
    actions.add_argument("--pick", metavar="N", help="an action's number, or a part of its title")
    rename = tool("rename", "rename a name wherever it is used", changes=True)
    rename.add_argument("position", help=position)
    rename.add_argument("name", help="the new name")
    move = tool("rename-file", "move a file or folder, and update what imports it", changes=True)
    move.add_argument("old")
    move.add_argument("new")
    log = command("log", "explain why the model was told something, or not")
    log.add_argument("about", nargs="?", default="", metavar="PATH[:LINE]")
    log.add_argument("--last", type=int, default=10, metavar="N", help="how many turns (default: 10)")
    log.add_argument("--summary", action="store_true", help="count what was told, fixed and held, and what it cost")
    log.add_argument("--json", action="store_true", help="for programs")
    log.add_argument(
        "--export", nargs="?", const="-", metavar="FILE", help="write an evidence pack (default: print it)"
    )
    mcp = command("mcp", "offer these tools to a model over MCP")
    mcp.add_argument("--read-only", action="store_true", help="leave out the tool that changes files")


def _host(name: str) -> str:
    # This replaces argparse's `choices`, which rejects an empty list before Python 3.12.
    if name not in (*NAMES, VSCODE):
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(NAMES)}, {VSCODE}")
    return name


def _set_output_encoding() -> None:
    """A message may not fit the encoding. On Windows a pipe would get the code page, but agents read UTF-8."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8" if sys.platform == "win32" else None, errors="backslashreplace")


def run(arguments: list[str]) -> int:
    parser = build()
    options = parser.parse_args(arguments)
    if "hosts" in options and options.editor is not None and VSCODE not in options.hosts:
        parser.error(f"--editor goes with `{options.command} {VSCODE}`")
    _set_output_encoding()
    from passive_lsp.catalog.schema import SettingsError
    from passive_lsp.files.root import project_root
    from passive_lsp.system.spelling import real_path

    if "root" in options:
        options.root = Path(real_path(options.root) if options.root else project_root("."))
    try:
        status: int = import_module(f"passive_lsp.cli.{getattr(options, 'module', options.command)}").run(options)
    except (SettingsError, OSError) as error:
        print(f"passive-lsp: {error}", file=sys.stderr)
        return USAGE_ERROR
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status
