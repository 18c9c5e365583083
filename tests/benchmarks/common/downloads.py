"""Fetches a package with its registry's own client, and returns the folder that it was unpacked into."""

import re
import shutil
import sys
from functools import cache

from tests.benchmarks.common.shell import HOME, digest, made_once, run
from tests.support.install_servers import apt_options, conda_install

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")
_DEBIAN_KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg"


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


def debian_source(package, suite, *, part="tar"):
    """The authors' release without Debian's patches, or with *part* `diff`, what Debian adds to it."""

    def fetch(folder):
        run("apt-get", *_suite_options(suite), "source", "--download-only", f"--{part}-only", package, cwd=folder)
        _untar(folder)

    return _download(f"debian-{suite}-{part}", package, fetch)


def debian_libraries(suite, *packages):
    """Unpacks *packages* with all the libraries that they need, whatever the system has."""

    def fetch(folder):
        options = _suite_options(suite)
        plan = run("apt-get", *options, "install", "--simulate", "--no-install-recommends", *packages).stdout
        libraries = re.findall(r"^Inst (librust-\S+|golang-\S+-dev|lib\S+-java) ", plan, re.MULTILINE)
        run("apt-get", *options, "download", *{*packages, *libraries}, cwd=folder)
        for archive in list(folder.glob("*.deb")):
            run("dpkg-deb", "--extract", archive, folder / "files")
            archive.unlink()

    return _download(f"debian-{suite}", digest(packages), fetch)


def conda(*releases):
    """Returns an environment that holds them."""
    name = re.sub(r"[^a-z0-9.]+", "-", " ".join(releases))
    return made_once(f"downloads/conda-{name}", lambda folder: conda_install(folder, *releases)) / "env"


def jdtls():
    """Returns the conda environment that holds the server and its JDK."""
    return conda("jdtls=1.57.0")


@cache
def _suite_options(suite):
    """Makes apt see one release of Debian, on the system's own mirror, and nothing as installed."""
    known = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)").stdout.split()
    mirror = next(uri for uri in known if uri.endswith(("/debian/", "/debian.list/")))
    state = HOME / "apt" / suite
    for name in ("lists/partial", "archives/partial", "parts"):
        (state / name).mkdir(parents=True, exist_ok=True)
    lines = (f"{kind} [signed-by={_DEBIAN_KEYS}] {mirror} {suite} main\n" for kind in ("deb", "deb-src"))
    (state / "sources.list").write_text("".join(lines))
    (state / "apt.conf").write_text(
        f'Dir::State::Lists "{state}/lists"; Dir::State::status "/dev/null"; Dir::Cache "{state}";\n'
        f'Dir::Etc::SourceList "{state}/sources.list"; Dir::Etc::SourceParts "{state}/parts";\n'
        # The system's hooks act on the system's folders.
        '#clear APT::Update;\nDebug::NoLocking "true";\n'
    )
    options = ("--config-file", state / "apt.conf")
    run("apt-get", *options, "update", "--error-on=any")
    return options


def _download(kind, release, fetch):
    return made_once(f"downloads/{kind}-{re.sub(r'[^a-z0-9.]+', '-', release)}", fetch) / "files"


def _untar(folder):
    (folder / "files").mkdir()
    run("tar", "-xf", next(folder.glob("*[gx]z")), "-C", folder / "files", "--strip-components=1")
