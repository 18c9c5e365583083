"""Installs the real editors that `make editors` runs, without root, into the cache that it is given."""

import os
import shlex
import shutil

from tests.support import install_servers
from tests.support.install_servers import (
    BIN,
    InstallError,
    conda_install,
    debian_libraries,
    debian_unpack,
    link,
    run,
    wrap,
)


def code_server(folder):
    programs = _conda_install(folder, "code-server=4.114.0")
    # conda-forge's own launcher splits arguments at spaces, and keeps extensions outside the home folder.
    launcher = folder / "code-server"
    command = shlex.join([str(programs / "node"), str(programs.parent / "share/code-server/out/node/entry.js")])
    launcher.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    launcher.chmod(0o755)
    link(launcher)


def neovim(folder):
    link(_conda_install(folder, "nvim=0.12.2") / "nvim")


def chromium(folder):
    # code-server starts an extension only for a browser that has the window open.
    if not shutil.which("apt-get"):
        raise InstallError("Chromium comes from Debian's packages, so `make editors` needs Debian.")
    debian_unpack(folder, "chromium-headless-shell", "fonts-dejavu-core")
    # libpulse looks for its private library at a fixed place in the system.
    libraries = os.pathsep.join([debian_libraries(folder), *map(str, folder.glob("usr/lib/*/pulseaudio"))])
    wrap(folder / "usr/lib/chromium/chromium-headless-shell", LD_LIBRARY_PATH=libraries)
    run(BIN / "chromium-headless-shell", "--version")


def _conda_install(folder, package):
    if not shutil.which("micromamba"):
        raise InstallError("Install micromamba, then run `make editors` again.")
    return conda_install(folder, package)


if __name__ == "__main__":
    BIN.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(install_servers.CACHE / "apt", ignore_errors=True)  # Old lists name packages that are gone.
    ready = [install_servers.install(part) for part in (code_server, neovim, chromium)]
    raise SystemExit(not all(ready))
