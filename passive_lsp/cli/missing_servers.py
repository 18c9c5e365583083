"""The offer to install the servers that would add something in this project, by `doctor --fix` and `install`."""

import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from passive_lsp.catalog import downloads
from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.router import Router
from passive_lsp.cli.terminal import has_person, is_confirmed
from passive_lsp.files.listing import Listing
from passive_lsp.languages import LANGUAGES

FIX = "passive-lsp doctor --fix"


def installable(router: Router, paths: Iterable[str]) -> list[str]:
    """The programs that these files lack, among those that we can install."""
    missing = (server.command[0] for path in paths for server in router.route(path).missing)
    return list(filter(downloads.packages_of, dict.fromkeys(missing)))


def offer(root: Path, *, is_agreed: bool = False) -> bool:
    """Returns whether none is missing any more. With nobody to ask, it only says what it would install."""
    catalog = Catalog(root, LANGUAGES)
    paths = Listing(root, LANGUAGES.places, catalog.settings.exclude).files()
    if not (programs := installable(Router(catalog), paths)):
        return True
    print(f"These servers would check more, or sooner. They go into {downloads.folder_of('')}:")
    for program in programs:
        print(f"  {program}: {downloads.packages_of(program)}")
    if not (is_agreed or (has_person() and is_confirmed("Download them?"))):
        print(f"Nothing was downloaded. `{FIX} --yes` does it without asking.")
        return False
    installed = [_install(program) for program in programs]
    return all(installed)


def _install(program: str) -> bool:
    try:
        downloads.install(program, lambda command: print(f"Running {shlex.join(command)}", flush=True))
    except downloads.DownloadError as error:
        print(f"passive-lsp: {program} was not installed: {error}.", file=sys.stderr)
        return False
    print(f"Installed {program}.")
    return True
