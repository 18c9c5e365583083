"""The rule for a client from another install. Only one of the same version is served."""

from pathlib import Path
from typing import Any

from packaging.version import Version

from passive_lsp import __version__
from passive_lsp.daemon.protocol import build


def why_outdated(own_build: str, request: dict[str, Any]) -> str | None:
    """Return why the daemon must make way for the client's, if it must. Raise `ValueError` if the client is older."""
    if request["build"] == own_build:
        return None
    try:
        # The disk is asked, not the client, because a daemon whose code has changed cannot import the rest of it.
        if build() != own_build:
            return "a new build is installed at its path"
    except OSError:
        return "its code was removed"
    version = Version(str(request.get("version", 0)))
    if version < Version(__version__):
        raise ValueError(
            f"Upgrade the passive-lsp in {location(request['build'])} to version {__version__}. "
            f"This workspace's daemon has that version, from {location(own_build)}, and serves no older one."
        )
    return f"version {version} is newer" if version > Version(__version__) else None


def location(build: str) -> str:
    return str(Path(build.rpartition(" ")[0]).parent)
