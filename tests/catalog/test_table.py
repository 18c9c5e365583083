"""The built-in table as a whole."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from attrs import evolve

from passive_lsp import SettingsError
from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.router import Router
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.settings import Layer, read_toml
from passive_lsp.catalog.table import assemble, built_in
from passive_lsp.languages import LANGUAGES, PythonFields
from tests.conformance.cases import CASES, entry_of
from tests.conformance.page import page

REPOSITORY = Path(__file__).parents[2]
EVERYWHERE = ("a.json", "a.yaml", "a.toml", "a.md", "a.css", "a.html", "a.sh", "Dockerfile")


def test_there_are_sixty_servers_and_none_is_defined_twice():
    names = Counter(name for file in REPOSITORY.glob("config/servers/*.toml") for name in read_toml(file)["servers"])
    assert len(names) >= 60
    assert names == Counter(built_in().keys())


def test_every_entry_passes_the_checks_of_a_user_s_own():
    for file in REPOSITORY.glob("config/servers/*.toml"):
        assert assemble([], [Layer(values=read_toml(file), origin=str(file), folder=file.parent)], LANGUAGES)


def test_every_entry_is_coherent():
    for name, server in built_in().items():
        assert server.install and server.languages, name
        missing_module = server.fields_of(PythonFields).missing_module
        assert not missing_module or re.compile(missing_module).groups, name
        assert server.reach == "project" or server.sweep == "none", name
        assert server.toolchain or not re.search(r"\$\{(python|venv|tsserver|tsdk)\}", repr(server)), name


def test_a_language_s_own_key_is_laid_over_the_built_in_ones(machine):
    fields = machine.resolved("a.py", servers={"ty": {"undefined_name": "mine"}}).server.fields_of(PythonFields)
    assert fields == evolve(built_in()["ty"].fields_of(PythonFields), undefined_name="mine")
    assert fields.missing_module


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"undefined_name": "("}, "undefined_name must be a regular expression"),
        ({"undefined_names": ""}, "Did you mean 'undefined_name'"),
        ({"unseen_inputs": "gradle"}, "unseen_inputs must be one of 'any', 'maven'"),
        ({"proof": "guess"}, "proof must be one of 'auto', .*'tsserver'"),
    ],
)
def test_what_a_language_adds_to_an_entry_is_validated(machine, fields, complaint):
    with pytest.raises(SettingsError, match=complaint):
        machine.catalog(servers={"ty": fields})


def test_servers_that_run_unasked_on_the_same_files_are_rivals():
    roles = {}
    for server in built_in().values():
        for key in server.languages if server.fallback else ():
            roles.setdefault(key, set()).add(server.role or server.name)
    assert {key: found for key, found in roles.items() if len(found) > 1} == {}


def test_no_project_is_rooted_for_data_and_markup(tmp_path):
    for name in ("pyproject.toml", "package.json", "Cargo.toml", "go.mod", "Makefile", *EVERYWHERE):
        (tmp_path / name).touch()
    router = Router(Catalog(tmp_path, LANGUAGES))
    covering = [server for server in router.servers() if any(map(server.language_of, EVERYWHERE))]
    assert [server.name for server in covering if router.is_rooted(server, tmp_path)] == []


def inherited(command, suffix=".x"):
    """Every entry has an install command, which therefore tells what a plugin inherited from."""
    plugin = ServerConfig(name="mine", command=tuple(command), languages={suffix: "x"}, origin="plugin")
    return assemble([plugin], [], LANGUAGES)["mine"].install


def test_a_plugin_with_an_entry_s_own_command_inherits_from_that_entry():
    for name, server in built_in().items():
        assert inherited(server.command) == ("" if server.output else server.install), name


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["dart", "language-server"], "dart"),
        (["dart", "run", "other", "language-server"], None),
        (["deno", "--quiet", "lsp"], "deno"),
        (["deno", "run", "-A", "server.ts"], None),
        (["julia", "--project=tools", "-e", "using LanguageServer; runserver()"], "julia-languageserver"),
        (["julia", "-e", "using JETLS; runserver()"], None),
        (["R", "--slave", "-e", "languageserver::run()"], "r-languageserver"),
        (["R", "--file=server.R"], None),
        (["uvx", "--from", "ruff", "ruff", "server"], "ruff"),
        (["uv", "run", "--with", "ruff", "mine"], None),
        (["clangd", "--compile-commands-dir", "out"], "clangd"),
    ],
)
def test_a_plugin_inherits_only_if_its_program_runs_the_same_server(command, name):
    assert inherited(command) == (built_in()[name].install if name else "")


def test_entries_that_share_a_program_are_told_apart(monkeypatch):
    entries = {"a": ("lint", ".a"), "b": ("check", ".b"), "c": ("check", ".c")}
    table = {
        name: ServerConfig(name=name, command=("tool", subcommand), languages={suffix: name}, install=name)
        for name, (subcommand, suffix) in entries.items()
    }
    monkeypatch.setattr("passive_lsp.catalog.table.built_in", lambda: table)
    assert {name: inherited(["tool", word], suffix) for name, (word, suffix) in entries.items()} == {
        name: name for name in entries
    }


@pytest.mark.parametrize("name", CASES)
def test_a_conformance_case_edits_a_file_of_its_server(name):
    assert built_in()[entry_of(name)].language_of(CASES[name].path)


def test_the_conformance_page_covers_the_table():
    results = json.loads((REPOSITORY / "tests/conformance/results.json").read_text())
    listed = re.compile(r"^\| (\S+) \|", re.MULTILINE).findall
    written = (REPOSITORY / "docs/benchmarks/conformance.md").read_text()
    assert listed(written) == listed(page(results)), "run `make conformance ONLY=ty`"
