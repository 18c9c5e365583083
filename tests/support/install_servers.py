"""Installs the real language servers and agent hosts that the tests run, without root. `make servers` runs this.

Each part has a folder in the cache, and a server puts its programs in the cache's `bin`. To add a part, write a
function that installs into the folder it is given and runs what it installed, and list it in PARTS.
A part is installed again when the text of its function changes, so keep its versions in there.

Only the standard library is used: this runs before any environment exists.
"""

import fcntl
import inspect
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
CACHE = Path(os.environ.get("PASSIVE_LSP_TEST_CACHE") or USER_CACHE / "passive-lsp-tests").expanduser()
CACHE = CACHE.absolute()
BIN = CACHE / "bin"


class InstallError(Exception):
    pass


def python(folder):
    run(sys.executable, "-m", "venv", folder)
    run(
        *(folder / "bin/pip", "install", "--disable-pip-version-check"),
        *("ruff==0.17.8", "python-lsp-server[pyflakes]==1.15.0", "basedpyright==1.40.2", "pyrefly==1.5.3"),
    )
    for name in ("ruff", "pylsp", "basedpyright", "pyrefly"):
        run(link(folder / "bin" / name), "--version")
    link(folder / "bin/basedpyright-langserver")
    run(folder / "bin/pyflakes", "--version")


def pyright(folder):
    programs = npm_install(folder, "pyright@1.1.414")
    run(link(programs / "pyright"), "--version")
    link(programs / "pyright-langserver")


def ts5(folder):
    programs = npm_install(folder, "typescript@5.9.3", "typescript-language-server@5.3.0")
    run(programs / "tsc", "--version")
    run(programs / "typescript-language-server", "--version")


def ts7(folder):
    run(npm_install(folder, "typescript@7.1.2") / "tsc", "--version")


def components(folder):
    programs = npm_install(
        folder,
        *("typescript@6.0.3", "typescript-language-server@5.3.0"),
        *("vue@3.5.48", "@vue/language-server@3.3.14"),
        *("svelte@5.63.0", "svelte-language-server@0.18.4", "typescript-svelte-plugin@0.3.53"),
    )
    run(programs / "vue-language-server", "--version")


def linters(folder):
    programs = npm_install(
        folder,
        *("eslint@9.39.1", "vscode-langservers-extracted@4.10.0", "oxlint@1.82.0"),
        *("typescript@5.9.3", "typescript-eslint@8.60.1", "eslint-plugin-vue@10.11.0", "vue-eslint-parser@10.4.1"),
    )
    run(programs / "eslint", "--version")
    run(programs / "oxlint", "--version")


def go(folder):
    if shutil.which("micromamba"):
        programs = conda_install(folder, "go-nocgo=1.26.3", "gopls=0.20.0")
        link(programs / "go")
    else:
        link(require("go", fix="Install micromamba or Go"))
        programs = folder / "bin"
        run("env", f"GOBIN={programs}", "go", "install", "golang.org/x/tools/gopls@v0.20.0")
    run(BIN / "go", "list", "fmt")
    run(link(programs / "gopls"), "version")


def clangd(folder):
    if shutil.which("apt-cache") and debian_offers("clangd-22"):
        debian_unpack(folder, "clangd-22", "libclang-common-22-dev")
        wrap(folder / "usr/lib/llvm-22/bin/clangd", LD_LIBRARY_PATH=debian_libraries(folder))
    else:
        link(require("clangd", fix="Install clangd"))
    run(BIN / "clangd", "--version")
    # A clangd that cannot find the standard headers still starts, and then faults every file.
    for name, header in {"probe.c": "stdio.h", "probe.cpp": "vector"}.items():
        (folder / name).write_text(f"#include <{header}>\n")
        run(BIN / "clangd", f"--check={folder / name}")


def rust(folder):
    # Being on PATH proves nothing: rustup has a shim there even when the component is missing.
    if works("rust-analyzer", "--version") and works("cargo", "--version"):
        # The shims also depend on HOME, which tests replace, so prefer the programs behind them.
        toolchain = Path(output("rustc", "--print", "sysroot"), "bin")
        libraries = {}
    else:
        require("apt-get", fix="Run `rustup component add rust-analyzer rust-src`")
        if debian_offers("rust-web-analyzer"):  # Debian 12 has it only in its newer, "web" toolchain
            packages = "rust-web-analyzer rustc-web cargo-web rust-web-src libstd-rust-web-dev"
        else:
            packages = "rust-analyzer rustc cargo rust-src libstd-rust-dev"
        debian_unpack(folder, *packages.split())
        toolchain = folder / "usr/bin"
        libraries = {"LD_LIBRARY_PATH": debian_libraries(folder)}
    analyzer, cargo, rustc = (
        Path(shutil.which(name, path=toolchain) or require(name, fix="Install Rust"))
        for name in ("rust-analyzer", "cargo", "rustc")
    )
    # Both must use this toolchain, whichever other one is on PATH.
    for program in (analyzer, cargo):
        wrap(program, PATH=toolchain, CARGO=cargo, RUSTC=rustc, **libraries)
    run(BIN / "rust-analyzer", "--version")
    (folder / "lib.rs").write_text("pub fn probe() -> String { String::new() }\n")
    (folder / "Cargo.toml").write_text(
        '[package]\nname = "probe"\nversion = "0.1.0"\nedition = "2021"\n[lib]\npath = "lib.rs"\n'
    )
    run(BIN / "cargo", "check", "--offline", "--manifest-path", folder / "Cargo.toml")


# The tools that projects declare stay out of `bin`, so that only their own tests see them.


def python_checks(folder):
    run(sys.executable, "-m", "venv", folder)
    run(
        *(folder / "bin/pip", "install", "--disable-pip-version-check"),
        *("black==26.12.0", "isort==9.0.2", "flake8==7.5.0", "pylint==4.2.1", "codespell==2.4.3"),
        *("typos==1.53.0", "zizmor==1.34.0", "clang-format==23.1.8"),
    )
    run(folder / "bin/clang-format", "--version")


def old_ty(folder):
    """Projects lock releases that answer only for open files, and pass with warnings."""
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--disable-pip-version-check", "ty==0.0.51")


def old_node_tools(folder):
    """This tsserver watches the files itself, and this ESLint reads `.eslintrc` by default."""
    run(npm_install(folder, "typescript@4.9.5", "eslint@8.57.1") / "eslint", "--version")


def node_checks(folder):
    programs = npm_install(
        folder,
        *("prettier@3.10.3", "@biomejs/biome@2.6.12", "oxfmt@0.83.0", "knip@6.56.0", "typescript@5.9.3"),
        *("markdownlint-cli@0.45.0", "markdownlint-cli2@0.18.1", "eslint@9.39.1", "typescript-eslint@8.60.1"),
        *("vue@3.5.48", "vue-tsc@3.4.5", "svelte@5.63.0", "svelte-check@4.8.2", "@sveltejs/kit@2", "vite@7"),
        *("@sveltejs/vite-plugin-svelte@6", "rxjs@7", "@angular/core@20.3.34", "@angular/compiler-cli@20.3.34"),
        "cspell@8.19.4",
    )
    run(programs / "biome", "--version")


def native_checks(folder):
    require("micromamba", fix="Install micromamba")
    programs = conda_install(
        folder,
        *("--no-deps", "golangci-lint=2.12.2", "staticcheck=2026.1", "gofumpt=0.10.0", "go-tools=0.43.0"),
        "actionlint=1.7.12",
    )
    (programs / "shellcheck").symlink_to(conda_install(folder / "shell", "shellcheck=0.11.0") / "shellcheck")
    for name in ("golangci-lint", "staticcheck", "gofumpt", "actionlint", "shellcheck"):
        run(programs / name, "--version")
    require(programs / "goimports", fix="Install go-tools")


def shells(folder):
    """What people use beside their checkers. These stay out of `bin` too."""
    require("micromamba", fix="Install micromamba")
    programs = conda_install(folder, "jujutsu=0.40.0", "direnv", "mise", "zsh", "fish")
    for name in ("jj", "direnv", "mise", "zsh", "fish"):
        run(programs / name, "--version")


def rustup(folder):
    # It stays out of `bin`: its test runs it as a shim with no toolchain behind it.
    program = folder / "bin/rustup"
    program.parent.mkdir()
    if found := shutil.which("rustup"):
        shutil.copy(found, program)
    else:  # neither Debian 12 nor conda-forge has it
        program.write_text("#!/bin/sh\necho \"error: Unknown binary 'rust-analyzer' in toolchain\" >&2; exit 1\n")
        program.chmod(0o755)


def bash(folder):
    # It stays out of `bin`: its test runs it with no shellcheck in sight.
    run(npm_install(folder, "bash-language-server@5.8.1") / "bash-language-server", "--version")


# The agent hosts stay out of `bin`, and are first run by their tests, which give them a home of their own.


def claude(folder):
    npm_install(folder, "@anthropic-ai/claude-code@2.1.358")


def codex(folder):
    npm_install(folder, "@openai/codex@0.177.3")


def gemini(folder):
    npm_install(folder, "@google/gemini-cli@0.72.0")


def opencode(folder):
    npm_install(folder, "opencode-ai@1.19.5")


def node22(folder):
    # Only the hosts that need it get it, so the servers are still tested on the machine's own Node.js.
    if shutil.which("micromamba"):
        program = conda_install(folder, "nodejs=22") / "node"
    else:
        program = require("node", fix="Install micromamba, or Node.js 22.19 or newer")
    if tuple(map(int, output(program, "--print", "process.versions.node").split("."))) < (22, 19):
        raise InstallError("Install micromamba, or Node.js 22.19 or newer, then run `make servers` again.")
    (folder / "node").symlink_to(program)


def copilot(folder):
    npm_install(folder, "@github/copilot@1.0.102")


def qwen(folder):
    npm_install(folder, "@qwen-code/qwen-code@0.24.4")


def pi(folder):
    npm_install(folder, "@earendil-works/pi-coding-agent@1.10.0")


def droid(folder):
    npm_install(folder, "droid@0.215.0")


def cline(folder):
    npm_install(folder, "cline@3.0.76")


def powershell(folder):
    # It runs the hook commands for Windows. Without micromamba, their tests take one from PATH or are skipped.
    if shutil.which("micromamba"):
        program = conda_install(folder, "powershell=7.6") / "pwsh"
        wrap(program, POWERSHELL_TELEMETRY_OPTOUT=1, POWERSHELL_UPDATECHECK="Off")
        run(BIN / "pwsh", "--version")


def oldest_python(folder):
    supported_python(folder, "3.11")


def newest_python(folder):
    supported_python(folder, "3.15")


PARTS = [oldest_python, newest_python, python, pyright, ts5, ts7, components, linters, go, clangd, rust, rustup, bash]
PARTS += [python_checks, old_ty, old_node_tools, node_checks, native_checks, shells]
PARTS += [claude, codex, gemini, opencode, node22, copilot, qwen, pi, droid, cline, powershell]


def supported_python(folder, version):
    if shutil.which("micromamba"):
        program = conda_install(folder, f"python={version}") / "python"
    else:
        program = require(f"python{version}", fix=f"Install micromamba, or Python {version}")
    run(program, "-m", "ensurepip", "--version")
    (folder / "python").symlink_to(program)


def npm_install(folder, *packages):
    require("npm", fix="Install Node.js 20 or newer, with npm")
    run("npm", "install", "--prefix", folder, "--save-exact", "--no-audit", "--no-fund", *packages)
    return folder / "node_modules/.bin"


def conda_install(folder, *packages):
    run(
        *("micromamba", "create", "--yes", "--root-prefix", folder / "mamba", "--prefix", folder / "env"),
        *("--override-channels", "--channel", "conda-forge", *packages),
    )
    return folder / "env/bin"


def apt_options():
    """Return the options that keep apt in folders of our own, fetching the lists on first use."""
    state = CACHE / "apt"
    options = ("--config-file", state / "apt.conf")
    if not state.exists():
        for name in ("lists", "archives"):
            (state / name / "partial").mkdir(parents=True)
        (state / "apt.conf").write_text(
            f'Dir::State::Lists "{state}/lists"; Dir::Cache "{state}"; Debug::NoLocking "true";\n'
            # The system's hooks act on the system's folders.
            "#clear APT::Update::Pre-Invoke;\n"
            "#clear APT::Update::Post-Invoke;\n"
            "#clear APT::Update::Post-Invoke-Success;\n"
        )
        run("apt-get", *options, "update", "--error-on=any")
    return options


def debian_offers(package):
    return works("apt-cache", *apt_options(), "show", package)


def debian_unpack(folder, *packages):
    """Unpack *packages* into *folder*, with whatever they need that the system lacks."""
    run(
        *("apt-get", *apt_options(), "install", "--download-only", "--yes"),
        *("--reinstall", "--no-install-recommends", *packages),
    )
    for archive in CACHE.glob("apt/archives/*.deb"):
        run("dpkg-deb", "--extract", archive, folder)
        archive.unlink()


def debian_libraries(folder):
    found = [*folder.glob("usr/lib/*-linux-gnu*"), *folder.glob("lib/*-linux-gnu*"), folder / "usr/lib"]
    return os.pathsep.join(map(str, found))


def link(program):
    entry = BIN / program.name
    entry.unlink(missing_ok=True)
    entry.symlink_to(program)
    return entry


def wrap(program, **variables):
    """Like `link`, but sets *variables* first. A search path is extended, not replaced."""
    lines = ["#!/bin/sh"]
    for name, value in variables.items():
        inherited = f'"${{{name}:+:${name}}}"' if name.endswith("PATH") else ""
        lines.append(f"export {name}={shlex.quote(str(value))}{inherited}")
    lines.append(f'exec {shlex.quote(str(program))} "$@"\n')
    entry = BIN / program.name
    entry.unlink(missing_ok=True)  # writing through an old link would overwrite its target
    entry.write_text("\n".join(lines))
    entry.chmod(0o755)


def require(name, *, fix):
    if found := shutil.which(name):
        return Path(found).absolute()
    raise InstallError(f"{name} is not on PATH. {fix}, then run `make servers` again.")


def run(*command):
    """Run *command* with its output in the current part's log."""
    line = shlex.join(map(str, command))
    with (CACHE / "install.log").open("a") as log:
        print("$", line, file=log, flush=True)
        status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    if status:
        raise InstallError(f"`{line}` ended with status {status}.")


def works(*command):
    try:
        run(*command)
    except (InstallError, OSError):
        return False
    return True


def output(*command):
    return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True).strip()


def description(part):
    """The part's recipe, and where its Node programs lead. A project that links to the part could change those."""
    links = sorted((CACHE / part.__name__).glob("node_modules/.bin/*"))
    return inspect.getsource(part) + "".join(f"{link.name} -> {link.resolve()}\n" for link in links)


def install(part):
    """Install *part* unless it is there and unchanged. Return whether it is ready."""
    name = part.__name__
    folder = CACHE / name
    stamp = folder / "recipe"
    if stamp.exists() and stamp.read_text() == description(part):
        return True
    print(f"Installing {name} into {folder}", flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    log = CACHE / "install.log"
    log.write_text("")
    try:
        part(folder)
    except (InstallError, OSError, subprocess.CalledProcessError) as error:
        ending = log.read_text(errors="replace").splitlines()[-25:]
        print(*ending, f"FAILED to install {name}: {error}", sep="\n", file=sys.stderr)
        print(f"The whole log is {CACHE / name}.log\n", file=sys.stderr)
        return False
    finally:
        log.replace(CACHE / f"{name}.log")
    stamp.write_text(description(part))
    return True


def main():
    BIN.mkdir(parents=True, exist_ok=True)
    # An earlier install must not be mistaken for the machine's own programs.
    os.environ["PATH"] = os.pathsep.join(p for p in os.get_exec_path() if Path(p).resolve() != BIN.resolve())
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # checkouts share the cache
        shutil.rmtree(CACHE / "apt", ignore_errors=True)  # old lists name packages that are gone
        failed = [part.__name__ for part in PARTS if not install(part)]
        shutil.rmtree(CACHE / "apt", ignore_errors=True)
    if failed:
        sys.exit(f"Not installed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
