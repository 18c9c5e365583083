"""`passive-lsp servers`: every known server, and whether its program is there. Nothing is run."""

import argparse
import json
from typing import Any

from passive_lsp.catalog.catalog import Catalog, Permissions
from passive_lsp.catalog.install_hints import install_hint
from passive_lsp.catalog.locate import Locator, Search
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.cli.terminal import print_section
from passive_lsp.languages import LANGUAGES

_LANGUAGES_SHOWN = 2


def run(options: argparse.Namespace) -> int:
    catalog = Catalog(options.root, LANGUAGES)
    permissions = catalog.permissions()
    allowed = {server.name: server for server in catalog.servers(permissions)}
    servers = {server.name: server for server in catalog.servers(Permissions())} | allowed
    entries = [_entry(servers[name], catalog, permissions, is_allowed=name in allowed) for name in sorted(servers)]
    if options.json:
        print(json.dumps(entries, indent=2))
        return 0
    print(f"Project: {options.root}")
    print_section("Found", (_row(entry, entry["program"]) for entry in entries if entry["found"]))
    print_section("Not found", (_row(entry, _advice(entry)) for entry in entries if not entry["found"]))
    print("\n`passive-lsp doctor` shows which of them this project uses.")
    return 0


def _entry(server: ServerConfig, catalog: Catalog, permissions: Permissions, *, is_allowed: bool) -> dict[str, Any]:
    located = Locator(server, catalog.root, Search(catalog), permissions.untrusted_folder).locate(chosen=False)
    resolved = located.resolved if is_allowed else None
    return {
        "name": server.name,
        "languages": list(dict.fromkeys(server.languages.values())),
        "files": list(server.languages),
        "found": resolved is not None,
        "program": resolved.server.command[0] if resolved else None,
        "needs_trust": bool(located.withheld) or not is_allowed,
        "install": install_hint(server),
    }


def _advice(entry: dict[str, Any]) -> str:
    return "waits for your trust: see `passive-lsp trust`" if entry["needs_trust"] else str(entry["install"])


def _row(entry: dict[str, Any], remark: str) -> list[str]:
    shown, rest = entry["languages"][:_LANGUAGES_SHOWN], entry["languages"][_LANGUAGES_SHOWN:]
    return [entry["name"], ", ".join(shown) + (f" +{len(rest)}" if rest else ""), remark]
