"""The built-in table as a whole."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.router import Router
from passive_lsp.catalog.settings import read_toml
from passive_lsp.catalog.table import built_in
from tests.conformance.cases import CASES
from tests.conformance.page import page

REPOSITORY = Path(__file__).parents[2]
EVERYWHERE = ("a.json", "a.yaml", "a.toml", "a.md", "a.css", "a.html", "a.sh", "Dockerfile")


def test_there_are_sixty_servers_and_none_is_defined_twice():
    names = Counter(name for file in REPOSITORY.glob("config/servers/*.toml") for name in read_toml(file)["servers"])
    assert len(names) >= 60
    assert names == Counter(built_in().keys())


def test_every_entry_is_coherent():
    for name, server in built_in().items():
        assert server.install and server.languages, name
        assert not server.missing_module or re.compile(server.missing_module).groups, name
        assert server.reach == "project" or server.sweep == "none", name
        assert server.toolchain or not re.search(r"\$\{(python|venv|tsserver|tsdk)\}", repr(server)), name


def test_servers_that_run_unasked_on_the_same_files_are_rivals():
    roles = {}
    for server in built_in().values():
        for key in server.languages if server.fallback else ():
            roles.setdefault(key, set()).add(server.role or server.name)
    assert {key: found for key, found in roles.items() if len(found) > 1} == {}


def test_no_project_is_rooted_for_data_and_markup(tmp_path):
    for name in ("pyproject.toml", "package.json", "Cargo.toml", "go.mod", "Makefile", *EVERYWHERE):
        (tmp_path / name).touch()
    router = Router(Catalog(tmp_path))
    covering = [server for server in router.servers() if any(map(server.language_of, EVERYWHERE))]
    assert [server.name for server in covering if router.is_rooted(server, tmp_path)] == []


@pytest.mark.parametrize("name", CASES)
def test_a_conformance_case_edits_a_file_of_its_server(name):
    assert built_in()[name].language_of(CASES[name].path)


def test_the_conformance_page_covers_the_table():
    results = json.loads((REPOSITORY / "tests/conformance/results.json").read_text())
    listed = re.compile(r"^\| (\S+) \|", re.MULTILINE).findall
    written = (REPOSITORY / "docs/conformance.md").read_text()
    assert listed(written) == listed(page(results)), "run `make conformance ONLY=ty`"
