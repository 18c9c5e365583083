"""A project as its developer has it: the release's source under git, with a virtualenv."""

import shutil
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.common.downloads import PIP, sdist
from tests.benchmarks.common.git import commit_all
from tests.benchmarks.common.shell import run
from tests.benchmarks.features.script import Feature


@contextmanager
def checkout(feature: Feature) -> Iterator[Path]:
    with TemporaryDirectory(prefix="passive-lsp-feature-") as scratch:
        root = Path(scratch).resolve() / feature.package
        shutil.copytree(sdist(f"{feature.package}=={feature.version}"), root)
        with (root / ".gitignore").open("a") as ignored:
            ignored.write("\n.venv/\n__pycache__/\n")
        commit_all(root)
        venv.create(root / ".venv", symlinks=True)
        run(*PIP, "--python", root / ".venv/bin/python", "install", "--no-compile", *feature.requirements)
        yield root
