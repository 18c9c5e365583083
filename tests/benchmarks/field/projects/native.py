"""Go, Rust, C++ and Java projects, from the releases that Debian keeps, without its patches.

Their dependencies come from Debian too, so they are near the versions that the projects name, and not always the same.
"""

import os
import re
import shutil
from functools import cache, partial
from pathlib import Path

from tests.benchmarks.common import downloads
from tests.benchmarks.common.shell import run
from tests.benchmarks.field.project import Check, Project, matching
from tests.benchmarks.field.projects import dependencies
from tests.support.install_servers import BIN, CACHE

# The options keep the commands going after an error, and change how the findings are printed.
_GO_FINDING = r"^(?:vet: )?(?P<path>\S+\.go):(?P<line>\d+):\d+: (?P<message>.*)$"
_RUST_FINDING = r"^(?P<path>\S+):(?P<line>\d+):\d+: (?P<severity>error|warning)(?:\[(?P<code>\w+)\])?: (?P<message>.*)$"
_GCC_FINDING = r"^(?P<path>\S+):(?P<line>\d+):\d+: (?:fatal )?(?P<severity>error|warning): (?P<message>.*)$"
_JAVA_FINDING = r"^\[(?P<severity>ERROR|WARNING)\] (?P<path>\S+\.java):\[(?P<line>\d+),\d+\] (?P<message>.*)$"
_GO_TOOLS = ("go/env/bin", "native_checks/env/bin", "python_checks/bin")
_SEMVER_FEATURES = ("--no-default-features", "--features serde", "--no-default-features --features serde")
_MAVEN = "MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn --offline --batch-mode --fail-at-end"
_MAVEN_COMPILER = "org.apache.maven.plugins:maven-compiler-plugin:3.8.1"


def unpack(package, suite, folder):
    shutil.copytree(downloads.debian_source(package, suite), folder, dirs_exist_ok=True, symlinks=True)


def x_tools(root):
    unpack("golang-golang-x-tools", "bookworm", root)
    names = ("github-yuin-goldmark", "golang-x-mod", "golang-x-net", "golang-x-sync", "golang-x-sys")
    debian = downloads.debian_libraries("bookworm", *(f"golang-{name}-dev" for name in names), "libjs-jquery")
    dependencies.vendor_go_modules(root, debian / "usr/share/gocode/src")
    # Debian leaves out a minified script, and the source file that is generated from it.
    shutil.copy(debian / "usr/share/javascript/jquery/jquery.min.js", root / "godoc/static/jquery.js")
    run(BIN / "go", "run", "makestatic.go", cwd=root / "godoc/static")


def _unreached_by_go(output, root):
    """A package that does not compile keeps its tests and importers from being compiled. Vet stops at one error."""
    compiled = "\n".join(re.findall(r"^# [^\[\n]+\n(?:(?!vet: )\S+\.go:.*\n)+", output, re.MULTILINE))
    failing = {Path(found.path).parent.as_posix() for found in matching(_GO_FINDING)(compiled, root)}
    cut_short = {Path(path).parent.as_posix() for path in re.findall(r"^vet: (\S+\.go):", output, re.MULTILINE)}
    files = []
    for folder, needed in _go_imports(root).items():
        pattern = "*.go" if needed & failing else "*_test.go" if folder in failing | cut_short else None
        files += [file.relative_to(root).as_posix() for file in (root / folder).glob(pattern)] if pattern else []
    return files


@cache
def _go_imports(root):
    """Maps each package's folder to those that it needs, with its tests."""
    module = run(BIN / "go", "list", "-m", cwd=root).stdout.strip()
    listing = run(BIN / "go", "list", "-e", "-test", "-f", "{{.Dir}}|{{.ImportPath}} {{.Deps}}", "./...", cwd=root)
    imports = {}
    for place, _, names in (line.partition("|") for line in listing.stdout.splitlines()):
        folder = os.path.relpath(place, root)
        needed = {name or "." for name in re.findall(rf"{re.escape(module)}/?([^\s\]]*)", names)}
        imports.setdefault(folder, set()).update(needed - {folder})
    return imports


_GO = Check(
    "go build -gcflags=-e ./... && go vet -gcflags=-e ./...", matching(_GO_FINDING), _unreached_by_go, checks_types=True
)


def jwt(root):
    unpack("golang-github-golang-jwt-jwt-v5", "forky", root)


def cargo(command):
    words = command.split(" -- ")
    words[0] += " --offline --keep-going --message-format=short"
    return Check(" -- ".join(words), matching(_RUST_FINDING), checks_types="clippy" not in command)


def _crate(name, suite):
    return max(downloads.debian_libraries(suite, f"librust-{name}-dev").glob(f"usr/share/cargo/registry/{name}-[0-9]*"))


def semver(root):
    shutil.copytree(crate := _crate("semver", "forky"), root, dirs_exist_ok=True)
    (root / "Cargo.lock").write_text("")
    dependencies.fill_cargo_home(root, root.parent / "cargo", set(crate.parent.iterdir()) - {crate}, {})
    run(BIN / "cargo", "metadata", "--offline", cwd=root, env=os.environ | {"CARGO_HOME": str(root.parent / "cargo")})


def fish(root):
    unpack("fish", "trixie", root)
    names = "bitflags cc errno lazy-static libc log lru nix num-traits once-cell pkg-config portable-atomic rand rsconf"
    names += " rust-embed serial-test terminfo widestring"
    debian = downloads.debian_libraries("trixie", *(f"librust-{name}-dev" for name in names.split()))
    fork = downloads.debian_source("fish", "trixie", part="diff") / "missing-sources/rust-pcre2"
    crates = [*(debian / "usr/share/cargo/registry").iterdir(), fork, fork / "pcre2-sys"]
    dependencies.fill_cargo_home(root, root.parent / "cargo", crates, {"serial_test": "1.0.0"})
    run(BIN / "cargo", "metadata", "--offline", cwd=root, env=os.environ | _fish_environment(root))


def _cargo_environment(root):
    """A session has a home of its own, where rustup would find no toolchain."""
    toolchains = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
    return {"CARGO_HOME": str(root.parent / "cargo"), "RUSTUP_HOME": toolchains}


def _fish_environment(root):
    # Without Sphinx, its instructions say to leave the manual out.
    pcre2 = downloads.conda("pcre2", "pkg-config")
    return {
        **_cargo_environment(root),
        "PKG_CONFIG": str(pcre2 / "bin/pkg-config"),
        "FISH_BUILD_DOCS": "0",
    }


def leveldb(root):
    unpack("leveldb", "bookworm", root)
    for submodule in ("googletest", "benchmark"):
        unpack(submodule, "bookworm", root / "third_party" / submodule)
    # The last option is the one step that clangd's own instructions add.
    options = ("-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    run(_cmake() / "cmake", "-B", "build", f"-DCMAKE_MAKE_PROGRAM={_cmake() / 'ninja'}", *options, cwd=root)


def _cmake():
    return downloads.conda("cmake=3", "ninja") / "bin"


def jts(root):
    unpack("jts", "trixie", root)
    names = ("maven-compiler-plugin", "maven-resources-plugin", "maven-bundle-plugin")
    names += ("jdom2", "json-simple", "commons-lang3", "commons-csv")
    debian = downloads.debian_libraries(
        "trixie", "bnd", "junit4", "junit5", "velocity", *(f"lib{n}-java" for n in names)
    )
    named = (
        *(_MAVEN_COMPILER, "org.apache.maven.plugins:maven-resources-plugin:3.3.1"),
        *("org.apache.felix:maven-bundle-plugin:3.3.0", "com.googlecode.json-simple:json-simple:1.1.1"),
        *("junit:junit:4.13.1", "org.jdom:jdom2:2.0.6"),
        *("org.apache.commons:commons-lang3:3.7", "org.apache.commons:commons-csv:1.7"),
    )
    dependencies.fill_maven_repository(repository := root.parent / "user/.m2/repository", debian, named)
    later = ("javadoc 3.3.0 package jar", "source 2.2.1 package jar-no-fork", "pmd 3.14.0 verify check")
    for plugin in (*later, "install 3.1.4 install install"):
        dependencies.describe_maven_plugin(repository, *plugin.split())


def _jts_environment(root):
    jdtls, maven = downloads.jdtls(), downloads.conda("maven=3.9.16")
    return {
        "PATH": os.pathsep.join(map(str, (jdtls / "libexec/jdtls/bin", maven / "opt/maven/bin"))),
        "JAVA_HOME": str(jdtls / "lib/jvm"),
        "JAVA_TOOL_OPTIONS": f"-Duser.home={root.parent / 'user'}",  # Java does not look at HOME.
    }


def _unreached_by_maven(output, root):
    """After an error it skips the modules that need the failing one, and the core's tests."""
    skipped = re.findall(r"^\[INFO\] (?:\S+:)?jts-(\S+) .*SKIPPED", output, re.MULTILINE)
    folders = [*(f"modules/{name.replace('-', '/')}" for name in skipped), "modules/io/ora", "modules/io/sde"]
    files = [file.relative_to(root).as_posix() for file in root.glob("modules/**/*.java")]
    compiled_tests = "modules/core/" if ":testCompile " in output else ()
    tests = [path for path in files if "/src/test/" in path and not path.startswith(compiled_tests)]
    return tests + [path for path in files if path.startswith(tuple(f"{folder}/" for folder in folders))]


PROJECTS = [
    Project(
        name="x-tools",
        checked_by="go build, go vet",
        prepare=x_tools,
        checks=(_GO,),
        releases={"published": partial(downloads.debian_source, "golang-golang-x-tools", "trixie")},
        sources=tuple(f"{top}/**/*.go" for top in ("cmd", "go", "godoc", "internal", "present", "refactor")),
        edited=("go/ssa/*.go", "go/loader/*.go", "go/pointer/*.go", "godoc/*.go", "internal/imports/*.go"),
        ignored=("/vendor",),
    ),
    Project(
        name="jwt",
        checked_by="go build, go vet, gofmt, golangci-lint, typos",
        prepare=jwt,
        checks=(
            Check('files=$(gofmt -s -l . 2>&1); echo "$files"; test -z "$files"', matching(r"^(?P<path>[^:\s]+\.go)")),
            _GO,
            Check("golangci-lint run --max-same-issues=0 --max-issues-per-linter=0", matching(_GO_FINDING)),
            Check(
                "typos --config .github/spell-check.toml --format=brief",
                matching(r"^(?P<path>\S+?):(?P<line>\d+):\d+: (?P<message>.*)$"),
            ),
        ),
        releases={
            "tuning": partial(downloads.debian_source, "golang-github-golang-jwt-jwt", "bookworm"),
            "published": partial(downloads.debian_source, "golang-github-golang-jwt-jwt-v5", "trixie"),
        },
        sources=("**/*.go",),
        edited=("*.go", "request/*.go"),
        environment=lambda root: {"PATH": os.pathsep.join(str(CACHE / folder) for folder in _GO_TOOLS)},
    ),
    Project(
        name="semver",
        checked_by="cargo check, Clippy",
        prepare=semver,
        checks=(
            *(cargo(f"RUSTFLAGS=-Dwarnings cargo check {features}") for features in _SEMVER_FEATURES),
            cargo("RUSTFLAGS=-Dwarnings cargo clippy --tests --benches -- -Dclippy::all -Dclippy::pedantic"),
        ),
        releases={"tuning": partial(_crate, "semver", "bookworm"), "published": partial(_crate, "semver", "trixie")},
        sources=("src/*.rs", "tests/**/*.rs"),
        edited=("src/*.rs",),
        environment=_cargo_environment,
        ignored=("/target",),
    ),
    Project(
        name="fish",
        checked_by="cargo check, Clippy",
        prepare=fish,
        checks=(cargo("cargo check --workspace --all-targets"), cargo("cargo clippy --workspace")),
        sources=("src/**/*.rs", "printf/**/*.rs"),
        edited=("src/**/*.rs",),
        environment=_fish_environment,
        ignored=("/target",),
    ),
    Project(
        name="leveldb",
        checked_by="CMake, g++",
        prepare=leveldb,
        checks=(Check("cmake --build build -- -k 0", matching(_GCC_FINDING, folder="build"), checks_types=True),),
        sources=tuple(
            f"{top}/**/*.{end}"
            for top in ("benchmarks", "db", "helpers", "include", "issues", "table", "util")
            for end in ("cc", "h")
        ),
        edited=("db/*.cc", "db/*.h", "table/*.cc", "table/*.h"),
        environment=lambda root: {"PATH": str(_cmake())},
        ignored=("/build", "/third_party"),
        line_slack=2,
    ),
    Project(
        name="jts",
        checked_by="Maven, javac",
        prepare=jts,
        checks=(
            # This is the part of `mvn clean install` that compiles. Debian lacks the plugins for Checkstyle and PMD, so
            # the goals are named. The tests of the other modules need a jar that a later phase builds.
            Check(
                f"rm -rf modules/*/target modules/io/*/target && {_MAVEN} {_MAVEN_COMPILER}:compile"
                f" && {_MAVEN} --projects modules/core {_MAVEN_COMPILER}:testCompile",
                matching(_JAVA_FINDING),
                _unreached_by_maven,
                checks_types=True,
            ),
        ),
        releases={"published": partial(downloads.debian_source, "jts", "bookworm")},
        sources=("modules/**/*.java",),
        edited=("modules/core/src/main/**/*.java",),
        environment=_jts_environment,
        line_slack=2,
    ),
]
