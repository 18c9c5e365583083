"""`passive-lsp trust`: shows what a project asks to run, and records the approval."""

import argparse
import sys
import textwrap
from pathlib import Path

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.router import Router
from passive_lsp.catalog.trust.approvals import Trust, TrustRequest
from passive_lsp.files.listing import Listing

_APPROVED = "Approved, until any of it changes."


def run(options: argparse.Namespace) -> int:
    trust = Trust(options.root)
    if options.revoke:
        trust.approve_only([])
        print(f"{options.root} is no longer trusted.")
        return 0
    requests = requests_of(options.root)
    if not requests:
        print(f"{options.root} asks to run nothing of its own, so it needs no trust.")
        return 0
    _show(options.root, requests)
    if all(map(trust.approves, requests)):
        print("You have approved this already.")
        return 0
    # Without a terminal there is nobody to ask, and running the command is the approval.
    if sys.stdin.isatty() and not options.yes and not _is_confirmed():
        print("Not approved.")
        return 1
    trust.approve_only(requests)
    print(_APPROVED)
    return 0


def offer(root: Path) -> None:
    """Ask for the approvals that the project lacks. With nobody to ask, only say that it lacks them."""
    trust, requests = Trust(root), requests_of(root)
    if all(map(trust.approves, requests)):
        return
    _show(root, requests)
    if all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)) and _is_confirmed():
        trust.approve_only(requests)
        print(_APPROVED)
    else:
        print("Not approved, so none of this runs. A person can allow it with `passive-lsp trust`.")


def requests_of(root: Path) -> list[TrustRequest]:
    catalog = Catalog(root)
    router = Router(catalog, trusted=True)
    for path in Listing(root, catalog.settings.exclude).files():
        router.route(path)
    return [*catalog.requests(), *router.requests()]


def _show(root: Path, requests: list[TrustRequest]) -> None:
    print(f"{root} asks to run, with your rights:")
    for request in requests:
        print(textwrap.indent(request.description, "  "))


def _is_confirmed() -> bool:
    try:
        return input("Allow this? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
