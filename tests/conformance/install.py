"""Installs the servers that only the conformance run needs, without root, into the cache that it is given.

A part that fails to install prints why and costs only its own servers. The run then names them, and fails.
"""

import sys

from tests.support import install_servers
from tests.support.install_servers import conda_install, link, npm_install, run, wrap


def npm_servers(folder):
    programs = npm_install(
        folder,
        *("vscode-langservers-extracted@4.10.0", "yaml-language-server@1.25.0", "bash-language-server@5.8.1"),
        *("dockerfile-language-server-nodejs@0.15.0", "intelephense@1.18.5", "@prisma/language-server@31.12.10"),
    )
    for language in ("json", "css", "html", "eslint"):
        link(programs / f"vscode-{language}-language-server")
    link(programs / "bash-language-server")
    for name in ("yaml-language-server", "docker-langserver", "intelephense", "prisma-language-server"):
        link(programs / name)


def web_project(folder):
    """Becomes the `node_modules` of the web samples."""
    npm_install(
        folder,
        *("typescript@5.9.3", "eslint@9.9.1", "@biomejs/biome@2.6.11", "oxlint@1.99.0"),
        *("svelte@5.63.0", "svelte-language-server@0.18.4", "@astrojs/language-server@2.17.3"),
        *("vue@3.5.13", "@vue/language-server@2.2.8"),
    )


def pypi_servers(folder):
    run(sys.executable, "-m", "venv", folder)
    pins = ("zuban==0.11.1", "tombi==1.11.3", "fortls==3.2.2", "deno==2.9.8", "rumdl==0.3.5")
    run(folder / "bin/pip", "install", "--disable-pip-version-check", *pins)
    for pin in pins:
        link(folder / "bin" / pin.partition("=")[0])


def conda_servers(folder):
    programs = conda_install(
        folder,
        *("lua-language-server=3.17.1", "marksman=2025_11_30", "gleam=1.14.0"),
        *("taplo=0.10.0", "jdtls=1.57.0", "shellcheck=0.11.0"),
    )
    for name in ("lua-language-server", "gleam", "taplo", "shellcheck"):
        link(programs / name)
    wrap(programs / "marksman", CONDA_PREFIX=programs.parent, DOTNET_ROOT=programs.parent / "lib/dotnet")
    wrap(programs / "jdtls", PATH=programs, CONDA_PREFIX=programs.parent, JAVA_HOME=programs.parent / "lib/jvm")


def kotlin(folder):
    programs = conda_install(folder, "kotlin-language-server=1.3.13", "openjdk=21")  # It dies on Java 17 and 25.
    wrap(programs / "kotlin-language-server", CONDA_PREFIX=programs.parent, JAVA_HOME=programs.parent / "lib/jvm")


def dart(folder):
    programs = conda_install(folder, "dart-sdk=3.12.1")
    (programs.parent / "version").write_text("3.12.1\n")  # the package leaves it out, and the analyzer needs it
    link(programs / "dart")


def r(folder):
    programs = conda_install(folder, "r-languageserver=0.3.17")
    wrap(programs / "R", PATH=programs)


def schema_servers(folder):
    programs = npm_install(folder, "@bufbuild/buf@1.75.0", "graphql-language-service-cli@3.5.0", "graphql@16")
    for name in ("buf", "graphql-lsp"):
        link(programs / name)


def sqruff(folder):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--disable-pip-version-check", "sqruff==0.44.0")
    link(folder / "bin/sqruff")


def _older(folder, *, pyright, ruff, typescript, server):
    """These stay out of `bin`. A case puts the folder's programs first on PATH."""
    npm_install(folder, pyright, typescript, server)
    run(sys.executable, "-m", "pip", "install", "--disable-pip-version-check", "--target", folder, ruff)


def one_year_old(folder):
    _older(
        folder,
        pyright="pyright@1.1.407",
        ruff="ruff==0.14.10",
        typescript="typescript@5.9.2",
        server="typescript-language-server@5.1.3",
    )


def two_years_old(folder):
    _older(
        folder,
        pyright="pyright@1.1.391",
        ruff="ruff==0.8.4",
        typescript="typescript@5.7.2",
        server="typescript-language-server@4.3.3",
    )


def dotnet(folder):
    link(conda_install(folder, "dotnet-sdk=10.0.401").parent / "lib/dotnet/dotnet")


if __name__ == "__main__":
    install_servers.BIN.mkdir(parents=True, exist_ok=True)
    for part in (npm_servers, web_project, pypi_servers, conda_servers, dart, r, schema_servers, sqruff, dotnet):
        install_servers.install(part)
    for part in (kotlin, one_year_old, two_years_old):
        install_servers.install(part)
