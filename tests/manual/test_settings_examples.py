"""The manual's settings and plugins do what it says of them."""

import json
import os
import sys
import tomllib
from pathlib import Path

import pytest

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.settings import user_file
from passive_lsp.languages import LANGUAGES
from tests.manual.examples import blocks, example, languages
from tests.support.agent import places

SETTINGS = [text for text in blocks("toml") if "entry-points" not in text]


def test_every_kind_of_example_has_tests():
    assert languages() == {"toml", "json", "python", "sh", "console"}
    assert len(blocks("json")) == len([example("json", "gleam"), example("json", "dirty")])


@pytest.mark.parametrize("text", SETTINGS)
def test_each_changes_the_settings(tmp_path, text):
    default = Catalog(tmp_path, LANGUAGES)
    user_file().parent.mkdir(parents=True)
    user_file().write_text(text)
    assert not Catalog(tmp_path, LANGUAGES).is_like(default)


def test_the_ignore_rule_mutes_a_real_error_in_the_tests_only(project):
    agent = project({"ty.toml": "", "passive-lsp.toml": example("toml", "ignore = ")}).start().warmed()
    for path in ("zoo.py", "tests/test_zoo.py", "generated/zoo.py"):
        agent.write(path, "class Cage: ...\n\n\nCage().lion\n")
    assert places(agent.turn()) == ["zoo.py:4"]


def test_the_command_is_read(project):
    agent = project(
        {"a.x": "fine\n", "scripts/lint": '#!/bin/sh\n! grep -q bad a.x || { echo "a.x(2): bad"; false; }\n'}
    )
    (agent.root / "scripts/lint").chmod(0o755)
    agent.start(**tomllib.loads(example("toml", "servers.lint"))).warmed().append("a.x", "bad\n")
    assert agent.sees() == ["a.x:2"]


def test_the_stop_checks_hold_a_stop(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    files = {"test_zoo.py": "def test_zoo():\n    assert 1 < 2\n", "Makefile": "check:\n\ttrue\n"}
    agent = project(files).start(**tomllib.loads(example("toml", "stop_checks"))).warmed()
    agent.replace("test_zoo.py", "<", ">")
    assert "`pytest -x -q` fails" in agent.stop().text


def test_the_trusted_folder_covers_its_projects(tmp_path, monkeypatch, untrusted):
    monkeypatch.setenv("HOME", str(tmp_path))
    (root := tmp_path / "work/zoo").mkdir(parents=True)
    assert Catalog(root, LANGUAGES, tomllib.loads(example("toml", "trusted = "))).trust.is_trusted


@pytest.mark.parametrize("form", ["folder", "package"])
def test_the_plugin_defines_its_server(tmp_path, monkeypatch, form):
    (home := tmp_path / "plugin").mkdir()
    if form == "folder":
        (home / ".lsp.json").write_text(example("json", "gleam"))
    else:
        [(group, points)] = tomllib.loads(example("toml", "entry-points"))["project"]["entry-points"].items()
        (home / "gleam_lsp.py").write_text(f"SERVERS = {json.loads(example('json', 'gleam'))}")
        (about := home / "gleam_lsp-1.dist-info").mkdir()
        (about / "METADATA").write_text("Name: gleam-lsp\nVersion: 1\n")
        (about / "entry_points.txt").write_text(f"[{group}]\ngleam = {points['gleam']}\n")
        monkeypatch.syspath_prepend(home)
    (root := tmp_path / "zoo").mkdir()
    catalog = Catalog(root, LANGUAGES, plugins=[home] * (form == "folder"))
    [server] = [one for one in catalog.servers(catalog.permissions()) if one.origin]
    assert (server.command, catalog.skipped) == (("gleam", "lsp"), [])
