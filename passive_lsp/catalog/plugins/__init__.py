"""Servers from plugins. Invariant: loading runs no server, writes nothing and never raises for bad input."""

from passive_lsp.catalog.plugins.claude import load_claude_plugins
from passive_lsp.catalog.plugins.paths import load_entry_points, load_plugins
from passive_lsp.catalog.plugins.result import Plugins, Skipped, merge

__all__ = ["Plugins", "Skipped", "load_claude_plugins", "load_entry_points", "load_plugins", "merge"]
