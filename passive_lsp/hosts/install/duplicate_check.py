"""Finds out whether a host reports diagnostics itself, so that the model would hear of each problem twice."""

from pathlib import Path

from passive_lsp.catalog.plugins import load_claude_plugins
from passive_lsp.core import jsonc


def claude_plugins(root: Path, user_folder: Path) -> str | None:
    names = [server.name for server in load_claude_plugins(root).servers if server.diagnostics]
    if not names:
        return None
    return (
        f"Claude Code's plugins run language servers too ({', '.join(names)}), so the model may be told twice. "
        'Disable those plugins with /plugin, or set "diagnostics": false in their server entries.'
    )


def opencode_servers(root: Path, user_folder: Path) -> str | None:
    for folder in (root / ".opencode", root, user_folder.parent):  # the first that has the setting decides
        for file in (folder / "opencode.jsonc", folder / "opencode.json"):
            try:
                setting = jsonc.loads(file.read_text(encoding="utf-8-sig"))["lsp"]
            except (OSError, ValueError, KeyError, TypeError, RecursionError):
                continue
            if setting is False:
                return None
            return f'opencode runs language servers too, so the model may be told twice. Set "lsp": false in {file}.'
    return None
