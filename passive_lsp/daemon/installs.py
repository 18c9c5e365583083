"""Decides whether a client from another install replaces this daemon, or is served by it."""

from pathlib import Path
from typing import Any

from packaging.version import Version

from passive_lsp import __version__
from passive_lsp.daemon.protocol import build


def why_outdated(own_build: str, request: dict[str, Any]) -> str | None:
    """Return why the daemon must make way for the client's, if it must. A client that states no version is older."""
    if request["build"] == own_build:
        return None
    if "version" in request and Version(str(request["version"])) > Version(__version__):
        return f"version {request['version']} is newer"
    try:
        # The disk is asked, not the client, because a daemon whose code has changed cannot import the rest of it.
        return None if build() == own_build else "a new build is installed at its path"
    except OSError:
        return "its code was removed"


def location(own_build: str) -> str:
    return str(Path(own_build.rpartition(" ")[0]).parent)


def unsupported(what: str, own_build: str) -> str:
    """Return the error for a request that only another build of the same version would understand."""
    return (
        f"The daemon, version {__version__} from {location(own_build)}, has no {what}. "
        "Run `passive-lsp stop`, or bring both installs to the same release."
    )


def hook_fields(request: dict[str, Any]) -> dict[str, Any]:
    """Return a hook's fields in today's terms. Version 0.1 had another name for one moment."""
    fields: dict[str, Any] = request["hook"]
    return fields | {"moment": "scan_only"} if fields.get("moment") == "unheard" else fields
