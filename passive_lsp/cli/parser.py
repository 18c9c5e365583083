"""The command line's grammar, and how a failure reads."""

import argparse
import io
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

USAGE_ERROR = 2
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
    hook.add_argument("host", choices=["claude", "codex", "gemini", "opencode"])
    for name, summary in (
        ("status", "show the running servers and the conversations"),
        ("servers", "list the known servers, whether each is installed, and how to install it"),
        ("doctor", "show which server checks what and why, and what stands in the way"),
    ):
        command(name, summary).add_argument("--json", action="store_true", help="for programs")
    command("stop", "end this project's daemon and its servers")
    trust = command("trust", "review and allow the programs that this project asks to run")
    answer = trust.add_mutually_exclusive_group()
    answer.add_argument("--yes", "-y", action="store_true", help="approve without asking")
    answer.add_argument("--revoke", action="store_true", help="withdraw the approval")
    for name, summary, default in (
        ("install", "add the hooks to an agent host's settings", "those on PATH"),
        ("uninstall", "take the hooks out of an agent host's settings", "all"),
    ):
        setup = command(name, summary)
        hosts_help = f"claude, codex, gemini or opencode (default: {default})"
        setup.add_argument("hosts", nargs="*", type=_host, metavar="HOST", help=hosts_help)
        setup.add_argument("--user", action="store_true", help="in your own settings, for every project")
        setup.add_argument("--dry-run", action="store_true", help="show the change, and write nothing")
    return parser


def _host(name: str) -> str:
    # Not `choices`: before Python 3.12 they reject an empty list.
    from passive_lsp.integrations.install import HOSTS

    if name not in HOSTS:
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(HOSTS)}")
    return name


def run(arguments: list[str]) -> int:
    options = build().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a message or a path may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    from passive_lsp.catalog.schema import SettingsError
    from passive_lsp.files.root import project_root

    if "root" in options:
        options.root = options.root.resolve() if options.root else Path(project_root("."))
    try:
        status: int = import_module(f"passive_lsp.cli.{options.command}").run(options)
    except (SettingsError, OSError) as error:
        print(f"passive-lsp: {error}", file=sys.stderr)
        return USAGE_ERROR
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status
