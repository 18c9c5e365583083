"""Python projects, from their source releases."""

import os
import shutil
import sys
from functools import partial

from tests.benchmarks.common import downloads
from tests.benchmarks.common.shell import run
from tests.benchmarks.field.project import Check, Project, matching

# The options change only how the findings are printed, and keep ruff from rewriting the files.
_COMPILER_LIKE = matching(
    r"^(?P<path>\S+?):(?P<line>\d+):(?:\d+:)? error: (?P<message>.*?)(?:  \[(?P<code>[\w-]+)\])?$"
)
_PYRIGHT = matching(r"^  (?P<path>\S+):(?P<line>\d+):\d+ - (?P<severity>error|warning): (?P<message>.*)$")
_TY = matching(r"^(?P<path>\S+):(?P<line>\d+):\d+: (?:error|warning)\[(?P<code>[\w-]+)\]:? (?P<message>.*)$")
_PYREFLY = matching(r"^ERROR (?P<path>\S+?):(?P<line>\d+):[-\d:]+ (?P<message>.*)$")
RUFF_FORMAT = Check(".venv/bin/ruff format --diff", matching(r"^--- (?P<path>\S+)$"))
_IGNORED = (".venv", "__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache")


def mypy(targets=""):
    return Check(f".venv/bin/mypy --no-pretty {targets}", _COMPILER_LIKE, checks_types=True)


def pyright(targets=""):
    return in_environment(f"PYRIGHT_PYTHON_IGNORE_WARNINGS=1 pyright {targets}", _PYRIGHT, checks_types=True)


def in_environment(command, *arguments, **options):
    return Check(f". .venv/bin/activate && {command}", *arguments, **options)


def releases(name, tuning, published):
    versions = {"tuning": tuning, "published": published}
    return {key: partial(downloads.sdist, f"{name}=={version}") for key, version in versions.items()}


def ruff(targets=""):
    return Check(
        f".venv/bin/ruff check --no-fix --output-format=concise {targets}",
        matching(r"^(?P<path>\S+):(?P<line>\d+):\d+: (?P<code>[\w-]+):? (?P<message>.*)$"),
    )


def unpack(release, root):
    shutil.copytree(downloads.sdist(release), root, dirs_exist_ok=True, symlinks=True)
    run(sys.executable, "-m", "venv", "--without-pip", root / ".venv")


def install(root, *requirements):
    # Some take their version from git, which a release lacks.
    variables = os.environ | {"UV_DYNAMIC_VERSIONING_BYPASS": "0"}
    run(*downloads.PIP, "--python", root / ".venv/bin/python", "install", *requirements, cwd=root, env=variables)


def install_locked(root, *options):
    """The lock file names the registry's own addresses, so pip installs its versions from wherever it is told to."""
    uv = next(downloads.wheel("uv==0.13.15").glob("*.data/scripts/uv"))
    uv.chmod(0o755)
    locked = root.parent / "requirements.txt"
    run(uv, "export", "--frozen", "--offline", "--no-hashes", "--output-file", locked, *options, cwd=root)
    install(root, "--no-deps", "--requirement", locked)


def flask(root):
    unpack("flask==3.1.3", root)
    install_locked(root, "--no-group=pre-commit")


def mcp(root):
    unpack("mcp==2.4.1", root)
    # The first comes from a git host, and the locked release of the second is not on every mirror.
    left_out = (f"--no-emit-package={name}" for name in ("strict-no-cover", "certifi"))
    install_locked(root, "--all-extras", "--no-group=docs", *left_out)


def poetry(root):
    unpack("poetry==2.5.3", root)
    tests = ("responses", "jaraco-classes", "pytest", "pytest-mock", "pytest-xdist[psutil]")
    install(root, "--editable", ".", *tests, "mypy==2.5.0", "types-requests", "ruff==0.17.8")


def sqlparse(root):
    unpack("sqlparse==0.6.1", root)
    install_locked(root)


def structlog(root):
    unpack("structlog==26.1.0", root)
    # pre-commit fetches its hooks from a git host, so the releases that it pins come from the registry instead.
    hooks = ("ruff==0.15.16", "interrogate==1.7.0", "codespell==2.4.2", "pre-commit-hooks==6.0.0")
    checkers = ("mypy==2.5.0", "pyright==1.1.414", "ty", "pyrefly==1.5.3")
    install(root, "--editable", ".", "rich", "twisted", *hooks, *checkers)


PROJECTS = [
    Project(
        name="structlog",
        checked_by="pre-commit, mypy, pyright, ty, pyrefly",
        prepare=structlog,
        checks=(
            ruff(),
            RUFF_FORMAT,
            in_environment("interrogate tests $(git ls-files '*.py')"),
            in_environment(
                "codespell -L alog -L abl '--skip=*.svg' $(git ls-files)",
                matching(r"^(?P<path>\S+):(?P<line>\d+): (?P<message>.* ==> .*)$"),
            ),
            in_environment("trailing-whitespace-fixer $(git ls-files '*.py')"),
            in_environment("end-of-file-fixer $(git ls-files '*.py')"),
            mypy("src"),
            mypy("tests/typing"),
            pyright("tests/typing"),
            in_environment("ty check --output-format=concise", _TY, checks_types=True),
            in_environment("pyrefly check --output-format=min-text", _PYREFLY, checks_types=True),
        ),
        releases=releases("structlog", "25.5.0", "25.1.0"),
        sources=("src/**/*.py", "tests/**/*.py"),
        edited=("src/**/*.py",),
        ignored=_IGNORED,
    ),
    Project(
        name="flask",
        checked_by="mypy, pyright, ruff",
        prepare=flask,
        checks=(mypy(), pyright(), ruff()),
        releases=releases("flask", "3.1.0", "3.0.3"),
        sources=("src/**/*.py", "tests/**/*.py"),
        edited=("src/**/*.py",),
        ignored=_IGNORED,
    ),
    Project(
        name="poetry",
        checked_by="mypy, ruff",
        prepare=poetry,
        checks=(mypy(), ruff()),
        releases=releases("poetry", "2.4.3", "2.3.4"),
        sources=("src/**/*.py", "tests/**/*.py"),
        edited=("src/**/*.py",),
        ignored=_IGNORED,
    ),
    Project(
        name="mcp",
        checked_by="pyright, ruff",
        prepare=mcp,
        checks=(pyright(), ruff()),
        releases=releases("mcp", "2.3.0", "2.2.0"),
        sources=("src/**/*.py", "tests/**/*.py", "examples/**/*.py"),
        edited=("src/mcp/**/*.py",),
    ),
    Project(
        name="sqlparse",
        checked_by="ruff, its tests",
        prepare=sqlparse,
        checks=(ruff("sqlparse/"), Check(".venv/bin/pytest -x tests/", is_static=False)),
        releases=releases("sqlparse", "0.5.5", "0.5.3"),
        sources=("sqlparse/**/*.py", "tests/**/*.py"),
        edited=("sqlparse/**/*.py",),
    ),
]
