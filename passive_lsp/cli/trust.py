"""`passive-lsp trust`: trusts the project's folder, and approves the programs that its settings name."""

import argparse
import sys
import textwrap
from pathlib import Path

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.schema import SettingsError
from passive_lsp.catalog.settings import user_file
from passive_lsp.catalog.trust.record import VARIABLE, Trust
from passive_lsp.catalog.trust.requests import ApprovalRequest
from passive_lsp.cli.terminal import has_person, is_confirmed
from passive_lsp.core.render import escaped
from passive_lsp.languages import LANGUAGES

_QUESTION = "Allow this?"
_ITS_CODE = "its programs, its build scripts and its linters' configuration"


def run(options: argparse.Namespace) -> int:
    if options.revoke:
        return _revoke(options.root)
    catalog = Catalog(options.root, LANGUAGES)
    trust, requests = catalog.trust, catalog.requests()
    is_answered = trust.is_recorded and all(map(trust.approves, requests))
    _show(trust, requests, is_trusted=trust.is_recorded)
    if is_answered:
        print("You have approved this already." if requests else "Its settings name no program of their own.")
        return 0
    if not (options.yes or sys.stdin.isatty()):
        print("Nothing is approved, since there is no terminal to ask at. A person's own script can pass --yes.")
        return 1
    if not (options.yes or is_confirmed(_QUESTION)):
        print("Not approved.")
        return 1
    _approve(trust, requests)
    return 0


def trust_folder(root: Path) -> None:
    if not (trust := Trust(root)).is_recorded:
        print(f"{_name(trust)} is now trusted, so {_ITS_CODE} may run. `passive-lsp trust --revoke` undoes that.")
    trust.trust_folder()


def offer(root: Path) -> None:
    """Ask for the trust and the approvals that the project lacks. With nobody to ask, only say that it lacks them."""
    catalog = Catalog(root, LANGUAGES)
    trust, requests = catalog.trust, catalog.requests()
    if trust.is_trusted and all(map(trust.approves, requests)):
        return
    _show(trust, requests, is_trusted=trust.is_trusted)
    if has_person() and is_confirmed(_QUESTION):
        _approve(trust, requests)
    else:
        print("Not approved, so none of this runs. A person can allow it with `passive-lsp trust`.")


def _revoke(root: Path) -> int:
    try:
        trust = Catalog(root, LANGUAGES).trust
    except SettingsError:  # A project must not keep its trust by breaking its settings.
        trust = Trust(root)
    trust.revoke()
    if folder := trust.listed_folder():
        print(f"The approvals are withdrawn, but {_name(trust)} is still trusted, since it lies in {folder}.")
        print(f"Take that folder out of {VARIABLE}, or out of `trusted` in {user_file()}.")
        return 1
    print(f"{_name(trust)} is no longer trusted.")
    return 0


def _show(trust: Trust, requests: list[ApprovalRequest], *, is_trusted: bool) -> None:
    if is_trusted:
        print(f"{_name(trust)} is trusted.")
    else:
        print(f"If you trust {_name(trust)}, checkers run its code with your rights: {_ITS_CODE}.")
    if requests:
        print("Its settings ask to run:")
    for request in requests:
        print(textwrap.indent(request.description, "  "))


def _approve(trust: Trust, requests: list[ApprovalRequest]) -> None:
    trust.approve(requests)
    print("Trusted. Approved too, until those settings change." if requests else "Trusted.")


def _name(trust: Trust) -> str:
    return escaped(str(trust.folder))
