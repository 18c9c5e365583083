import json
from pathlib import Path

import pytest
from attrs import evolve

from passive_lsp.catalog.install_hints import install_advice, install_hint, was_never_run
from passive_lsp.catalog.table import built_in
from passive_lsp.cli.doctor import examine


@pytest.fixture
def system(tmp_path, monkeypatch):
    """system(*programs) leaves only those on PATH."""
    (folder := tmp_path / "programs").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    return lambda *programs: [(folder / program).touch(0o755) for program in programs]


@pytest.mark.parametrize(
    ("programs", "server", "advice"),
    [
        (["brew"], "zls", "with `brew install zls`"),
        (["apt"], "zls", "from https://github.com/zigtools/zls"),
        (["brew"], "clangd", "with `brew install llvm`"),
        (["apt", "conda"], "gleam", "with `conda install -c conda-forge gleam`"),
        (["pip", "pipx"], "ruff", "with `pipx install ruff`"),
        ([], "gopls", "with `go install golang.org/x/tools/gopls@latest`"),
    ],
)
def test_the_install_hint_fits_the_system(system, programs, server, advice):
    system(*programs)
    assert install_advice(built_in()[server]) == f"Install it {advice}"


def test_no_hint_needs_a_system_s_package_manager_that_is_not_there(system):
    system("npm")
    assert [name for name, server in built_in().items() if {"brew", "apt"} & set(install_hint(server).split())] == []
    assert install_hint(evolve(built_in()["zls"], install="brew install mine")) == "brew install mine"


def test_the_package_knows_which_entries_the_conformance_checks_ran():
    results = json.loads((Path(__file__).parents[1] / "conformance/results.json").read_text())
    assert {name for name, server in built_in().items() if not was_never_run(server)} == results.keys() & built_in()


def test_doctor_names_what_it_cannot_vouch_for(system, tmp_path):
    system("sourcekit-lsp", "gleam")
    (root := tmp_path / "shop").mkdir()
    for name in ("a.swift", "a.gleam", "main.tf"):
        (root / name).touch()
    report = examine(root)
    assert [entry["server"] for entry in report["languages"] if "never run" in entry["why"]] == ["sourcekit-lsp"]
    swift, terraform = sorted(report["problems"])
    assert "sourcekit-lsp checks only syntax without Package.swift" in swift
    assert terraform.startswith("terraform-ls is not installed")
    (root / "Package.swift").touch()
    assert examine(root)["problems"] == [terraform]
