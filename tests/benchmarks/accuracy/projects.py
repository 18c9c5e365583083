"""The projects that are replayed."""

import json
from collections.abc import Callable

from attrs import field, frozen

from tests.benchmarks.common import downloads

_STRICT = {"target": "esnext", "module": "esnext", "moduleResolution": "bundler", "types": []}
_STRICT |= {"strict": True, "noEmit": True, "skipLibCheck": True}


@frozen(kw_only=True)
class Project:
    name: str
    servers: tuple[str, ...]
    download: Callable
    releases: tuple[str, ...]
    base: str = ""
    """A glob for the folder of the download that becomes the project's root."""
    sources: tuple[str, ...]
    leave_out: tuple[str, ...] = ()
    config: dict[str, str] = field(factory=dict)
    requirements: tuple[str, ...] = ()
    node_packages: tuple[str, ...] = ()
    scripted_edits: int = 0
    """How many follow the difference between the releases."""
    old_error: tuple[str, str] | None = None
    """A file and what to append to it, so that a clean project too has a problem from before."""

    def files(self, release):
        root = self.download(release)
        root = next(root.glob(self.base)) if self.base else root
        found = {file.relative_to(root).as_posix(): file for glob in self.sources for file in root.glob(glob)}
        files = {path: found[path].read_text() for path in sorted(found) if not path.startswith(self.leave_out)}
        if self.old_error:
            files[self.old_error[0]] += self.old_error[1]
        return files | self.config


def python(name, old, new, *, servers, requirements):
    return Project(
        name=name,
        servers=servers,
        download=downloads.wheel,
        releases=(f"{name}=={old}", f"{name}=={new}"),
        sources=(f"{name}/**/*.py",),
        requirements=tuple(requirements.split()),
        config={
            "pyproject.toml": f'[project]\nname = "{name}"\nversion = "0"\nrequires-python = ">=3.11"\n',
            "pyrightconfig.json": '{"typeCheckingMode": "standard"}\n',
            "pyrefly.toml": f'project-includes = ["{name}"]\n',
        },
    )


def under_mypy(name, old, new, *sources, requirements=""):
    """The source release, with its own settings."""
    return Project(
        name=name,
        servers=("mypy",),
        download=downloads.sdist,
        releases=(f"{name}=={old}", f"{name}=={new}"),
        sources=("pyproject.toml", "src/**/*.py", "src/**/py.typed", *sources),
        requirements=("mypy==2.5.0", *requirements.split()),
    )


def typescript(name, package, old, new, **options):
    options |= _STRICT
    return Project(
        name=name,
        servers=("tsc", "typescript-language-server"),
        download=downloads.npm,
        releases=(f"{package}@{old}", f"{package}@{new}"),
        sources=("src/**/*.ts",),
        leave_out=("src/__tests__/", "src/tests/"),
        scripted_edits=12,
        config={
            "package.json": json.dumps({"name": name, "private": True}),
            "tsconfig.json": json.dumps({"compilerOptions": options, "include": ["src"]}),
        },
    )


PROJECTS = [
    python(
        *("flask", "2.2.5", "3.0.3"),
        servers=("ty", "pyright", "pyrefly", "basedpyright"),
        requirements="werkzeug==3.0.6 jinja2==3.1.6 itsdangerous==2.2.0 click==8.1.8 blinker==1.9.0 "
        "asgiref==3.8.1 python-dotenv==1.0.1",
    ),
    python(
        *("httpx", "0.26.0", "0.28.1"),
        servers=("ty", "pyright", "pyrefly"),
        requirements="anyio==4.6.2.post1 certifi==2024.8.30 httpcore==1.0.7 idna==3.10 sniffio==1.3.1 h2==4.1.0 "
        "click==8.1.8 rich==13.9.4",
    ),
    python(
        *("rich", "12.0.0", "13.9.4"),
        servers=("ty", "pyrefly"),
        requirements="pygments==2.18.0 commonmark==0.9.1 markdown-it-py==3.0.0 typing-extensions==4.12.2 attrs==24.2.0",
    ),
    under_mypy("click", "8.1.8", "8.3.0", "tests/typing/*.py", requirements="typing-extensions==4.15.0"),
    under_mypy("packaging", "23.0", "25.0"),
    typescript("mobx", "mobx", "6.10.0", "6.13.7", noImplicitAny=False, noImplicitThis=False),
    typescript("query-core", "@tanstack/query-core", "5.40.0", "5.62.0", noUnusedLocals=True),
    Project(
        name="vue-theme",
        servers=("vue-language-server",),
        download=downloads.npm,
        releases=("@vue/theme@2.2.5", "@vue/theme@2.3.0"),
        sources=("src/**/*.ts", "src/**/*.vue"),
        node_packages=(
            *("typescript@6.0.3", "vue-tsc@3.4.4", "@vue/language-server@3.3.14", "vue@3.5.48", "vitepress@1.6.4"),
            *("@vueuse/core@10.11.1", "tiny-decode@0.1.3", "@types/body-scroll-lock@3.1.2"),
        ),
        scripted_edits=12,
        config={
            "package.json": '{"name": "vue-theme", "private": true, "type": "module"}',
            "tsconfig.json": json.dumps({"compilerOptions": _STRICT | {"types": ["vite/client"]}, "include": ["src"]}),
        },
    ),
    Project(
        name="go-cmp",
        servers=("gopls",),
        download=downloads.debian,
        releases=("golang-github-google-go-cmp-dev",),
        base="usr/share/gocode/src/*/google/go-cmp",
        sources=("go.mod", "cmp/**/*.go"),
        scripted_edits=60,
        old_error=("cmp/cmpopts/util_test.go", '\nvar oldError int = "text"\n'),
    ),
    Project(
        name="semver",
        servers=("rust-analyzer",),
        download=downloads.debian,
        releases=("librust-semver-dev",),
        base="usr/share/cargo/registry/semver-*",
        sources=("src/*.rs",),
        leave_out=("src/serde.rs",),
        scripted_edits=60,
        old_error=("src/display.rs", '\npub fn old_error() -> u8 {\n    "text"\n}\n'),
        config={
            "Cargo.toml": '[package]\nname = "semver"\nversion = "1.0.0"\nedition = "2018"\n'
            '[features]\ndefault = ["std"]\nstd = []\n[lints.rust]\nunexpected_cfgs = "allow"\n[workspace]\n'
        },
    ),
    Project(
        name="jpype",
        servers=("jdtls",),
        download=downloads.sdist,
        releases=("jpype1==1.4.1", "jpype1==1.5.0"),
        base="native",
        sources=("java/**/*.java",),
        scripted_edits=20,
        old_error=("java/org/jpype/JPypeSignal.java", '\nclass OldError {\n  int size = "text";\n}\n'),
        config={
            "pom.xml": "<project><modelVersion>4.0.0</modelVersion>"
            "<groupId>org.jpype</groupId><artifactId>jpype</artifactId><version>1</version><properties>"
            "<maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target>"
            "</properties><build><sourceDirectory>java</sourceDirectory></build></project>\n"
        },
    ),
    Project(
        name="hiredis",
        servers=("clangd",),
        download=downloads.sdist,
        releases=("hiredis==2.0.0", "hiredis==3.0.0"),
        base="vendor/hiredis",
        sources=("*.c", "*.h"),
        leave_out=("ssl.c", "test.c"),
        scripted_edits=40,
        old_error=("net.c", "\nint old_error(void) { return undeclared; }\n"),
        config={"compile_flags.txt": "-xc\n-std=c99\n"},
    ),
]
