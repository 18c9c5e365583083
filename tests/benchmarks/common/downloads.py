"""Fetches a package with its registry's own client, and returns the folder that it was unpacked into."""

import re
import shutil
import sys

from tests.benchmarks.common.shell import made_once, run
from tests.support.install_servers import apt_options, conda_install

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")


def wheel(release):
    def fetch(folder):
        run(*PIP, "download", "--no-deps", "--only-binary", ":all:", release, cwd=folder)
        shutil.unpack_archive(next(folder.glob("*.whl")), folder / "files", "zip")

    return _download("wheel", release, fetch)


def sdist(release):
    def fetch(folder):
        run(*PIP, "download", "--no-deps", "--no-binary", release.partition("=")[0], release, cwd=folder)
        _untar(folder)

    return _download("sdist", release, fetch)


def npm(release):
    def fetch(folder):
        run("npm", "pack", release, cwd=folder)
        _untar(folder)

    return _download("npm", release, fetch)


def debian(package):
    def fetch(folder):
        run("apt-get", *apt_options(), "download", package, cwd=folder)
        run("dpkg-deb", "--extract", next(folder.glob("*.deb")), folder / "files")

    return _download("debian", package, fetch)


def jdtls():
    """Returns the conda environment that holds the server and its JDK."""
    return made_once("downloads/conda-jdtls-1.57.0", lambda folder: conda_install(folder, "jdtls=1.57.0")) / "env"


def _download(kind, release, fetch):
    return made_once(f"downloads/{kind}-{re.sub(r'[^a-z0-9.]+', '-', release)}", fetch) / "files"


def _untar(folder):
    (folder / "files").mkdir()
    run("tar", "-xf", next(folder.glob("*gz")), "-C", folder / "files", "--strip-components=1")
