"""Python projects, from their source releases."""

import os
import shutil
import sys

from tests.benchmarks.common import downloads
from tests.benchmarks.common.shell import run
from tests.benchmarks.field.project import Check, Project, matching

# The options change only how the findings are printed, and keep ruff from rewriting the files.
MYPY = Check(
    ".venv/bin/mypy --no-pretty",
    matching(r"^(?P<path>\S+?):(?P<line>\d+):(?:\d+:)? error: (?P<message>.*?)(?:  \[(?P<code>[\w-]+)\])?$"),
)
PYRIGHT = Check(
    ". .venv/bin/activate && PYRIGHT_PYTHON_IGNORE_WARNINGS=1 pyright",
    matching(r"^  (?P<path>\S+):(?P<line>\d+):\d+ - (?P<severity>error|warning): (?P<message>.*)$"),
)
_IGNORED = (".venv", "__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache")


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


PROJECTS = [
    Project(
        name="flask",
        checked_by="mypy, pyright, ruff",
        prepare=flask,
        checks=(MYPY, PYRIGHT, ruff()),
        sources=("src/**/*.py", "tests/**/*.py"),
        edited=("src/**/*.py",),
        ignored=_IGNORED,
    ),
    Project(
        name="poetry",
        checked_by="mypy, ruff",
        prepare=poetry,
        checks=(MYPY, ruff()),
        sources=("src/**/*.py", "tests/**/*.py"),
        edited=("src/**/*.py",),
        ignored=_IGNORED,
    ),
    Project(
        name="mcp",
        checked_by="pyright, ruff",
        prepare=mcp,
        checks=(PYRIGHT, ruff()),
        sources=("src/**/*.py", "tests/**/*.py", "examples/**/*.py"),
        edited=("src/mcp/**/*.py",),
    ),
    Project(
        name="sqlparse",
        checked_by="ruff, its tests",
        prepare=sqlparse,
        checks=(ruff("sqlparse/"), Check(".venv/bin/pytest -x tests/")),
        sources=("sqlparse/**/*.py", "tests/**/*.py"),
        edited=("sqlparse/**/*.py",),
    ),
]
