"""`passive-lsp install vscode` and `uninstall vscode`: puts the extension into each editor, or takes it out."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from passive_lsp.cli.parser import USAGE_ERROR, VSCODE
from passive_lsp.integrations.editors import vscode


def install(options: argparse.Namespace) -> int:
    return _in_each_editor(_install, options)


def uninstall(options: argparse.Namespace) -> int:
    return _in_each_editor(_uninstall, options)


def _in_each_editor(change: Callable[[Path, argparse.Namespace], str], options: argparse.Namespace) -> int:
    try:
        editors = vscode.find_editors(options.editor)
    except vscode.EditorError as error:
        print(f"{VSCODE}: {error}", file=sys.stderr)
        return USAGE_ERROR
    status = 0
    for editor in editors:
        try:
            print(f"{VSCODE}: {change(editor, options)}")
        except vscode.EditorError as error:
            print(f"{VSCODE}: {error}", file=sys.stderr)
            status = 1
    return status


def _install(editor: Path, options: argparse.Namespace) -> str:
    if options.dry_run:
        return f"would install the extension with {editor}"
    vscode.install(editor)
    return f"installed the extension with {editor}, for every trusted folder. Reload the windows that are open."


def _uninstall(editor: Path, options: argparse.Namespace) -> str:
    if not vscode.is_installed(editor):
        return f"{editor} does not have the extension"
    if options.dry_run:
        return f"would remove the extension with {editor}"
    vscode.uninstall(editor)
    return f"removed the extension with {editor}. Reload the windows that are open."
