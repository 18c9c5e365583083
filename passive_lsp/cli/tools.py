"""`check`, `definition`, `rename` and the other commands that ask the daemon's servers."""

import argparse
import json
import os
import re
import sys
from pathlib import Path

from passive_lsp.cli.terminal import progress
from passive_lsp.daemon.tool_client import call
from passive_lsp.tools.answer import Answer, ToolError

_REFUSED = 2
_NOT_ARGUMENTS = ("command", "module", "root", "json")
_PATH_AND_REST = re.compile(r"(.+?)(:\d+(?::.*)?)?", re.DOTALL)


def run(options: argparse.Namespace) -> int:
    root = options.root
    arguments = {
        name: value for name, value in vars(options).items() if name not in _NOT_ARGUMENTS and value is not None
    }
    if options.command == "symbols" and "query" not in arguments and _is_a_name(root, arguments.get("path", ".")):
        arguments["query"] = arguments.pop("path")
    if "paths" in arguments:
        arguments["paths"] = [from_here(root, path) for path in arguments["paths"]]
    if "old" in arguments and from_here(root, arguments["old"]) != arguments["old"]:
        arguments["new"] = from_here(root, arguments["new"], even_if_absent=True)
    for name in arguments.keys() & {"position", "path", "old"}:
        arguments[name] = from_here(root, arguments[name])
    try:
        with progress("Asking the servers"):
            answer = call(root, options.command.replace("-", "_"), **arguments)
    except ToolError as error:
        return refuse(error, as_json=options.json)
    return show(answer, as_json=options.json)


def show(answer: Answer, *, as_json: bool) -> int:
    print(json.dumps(answer.data, indent=2) if as_json else answer.text)
    return answer.status


def refuse(error: ToolError, *, as_json: bool) -> int:
    if as_json:
        print(json.dumps({"error": str(error)}))
    print(f"passive-lsp: {error}", file=sys.stderr)
    return _REFUSED


def from_here(root: Path, given: str, *, even_if_absent: bool = False) -> str:
    """Return a path or position as seen from the root.

    A path counts from the current folder if it exists there. Otherwise it counts from the root, as in our answers.
    """
    path, rest = parts.groups("") if (parts := _PATH_AND_REST.fullmatch(given)) else ("", "")
    if not (even_if_absent or os.path.lexists(path)) or not Path.cwd().is_relative_to(root):
        return given
    return os.path.normpath(Path.cwd().relative_to(root) / path) + rest


def _is_a_name(root: Path, word: str) -> bool:
    return word.isidentifier() and not os.path.lexists(root / from_here(root, word))
